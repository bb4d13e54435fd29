// The network's inputs: the twin of observations/options.py, with its names for the columns.

import {
  above,
  beats,
  below,
  bySuit,
  has,
  highest,
  lowest,
  members,
  rankOf,
  SPADE,
  size,
  stronger,
  suitOf,
} from "./cards.js";
import { expectedTricks } from "./careful.js";
import { COLUMNS } from "./constants.js";
import { mustBeat, mustRuff, needsFace, needsSpade, SEATS } from "./table.js";

/** @import { Table } from "./table.js" */

const { holder: HOLDER, suit: SUIT, seat: SEAT, table: TABLE, rule: RULE, card: CARD } = COLUMNS;
const SEATS_START = 4 * SUIT.size;
const TABLE_START = SEATS_START + 4 * SEAT.size;
export const RULES_START = TABLE_START + TABLE.size;

/** @typedef {(column: number, value?: number | boolean) => void} Put */
/** @typedef {ReturnType<typeof readThePlay>} Reading */

/** Writes to `out`, counting columns from `start`. @param {Float32Array} out @returns {Put} */
const writer =
  (out, start = 0) =>
  (column, value = 1) => {
    out[start + column] = Number(value);
  };

/** Spades, then the side suits from the longest and highest holding down. @param {Table} table */
function suitOrder(table) {
  const keys = [0, 1, 2].map((suit) => (size(table.held(suit)) << 15) | (table.held(suit) << 2) | suit);
  return [SPADE, ...keys.sort((a, b) => b - a).map((key) => key & 3)];
}

/**
 * By seat and suit: the ranks that it probably lacks, as it would have played them, and how many it has
 * played and led.
 * @param {Table} table
 */
function readThePlay({ plays }) {
  const [unlikely, played, led] = [0, 1, 2].map(() => SEATS.map(() => [0, 0, 0, 0]));
  let best = 0;
  plays.forEach(({ seat, card }, n) => {
    const [suit, lower, follows] = [suitOf(card), below(rankOf(card)), suitOf(card) === suitOf(plays[n & ~3].card)];
    played[seat][suit] += 1;
    if (n % 4 === 0) {
      best = card;
      led[seat][suit] += 1;
    } else if (beats(card, best)) {
      if (n % 4 === 3 || !follows) unlikely[seat][suit] |= stronger(best, suit) & lower;
      best = card;
    } else {
      const winning = follows ? suit : SPADE;
      unlikely[seat][suit] |= lower;
      unlikely[seat][winning] |= stronger(best, winning);
    }
  });
  return { unlikely, played, led };
}

/** @param {Table} table @param {Reading} reading @param {number} suit @param {Put} put */
function writeSuit(table, { unlikely, played, led }, suit, put) {
  const [mine, others] = [table.held(suit), table.unseen(suit)];
  for (const rank of members(mine)) put(SUIT.held + size((mine | others) & above(rank)));
  put(SUIT.length, size(mine) / 4);
  put(SUIT.unseen, size(others) / 6);
  if (size(mine) < 4) put(SUIT.short + size(mine));
  put(SUIT.none_unseen, !others);
  put(SUIT.few_unseen, size(others) < 3);
  put(SUIT.led, table.led === suit);
  for (const places of [1, 2, 3]) {
    const seat = table.seatAfter(table.turn, places);
    const possible = table.mayHold(seat, suit);
    const [likely, column] = [possible & ~unlikely[seat][suit], SUIT.holders + HOLDER.size * (places - 1)];
    put(column + HOLDER.void, !possible);
    put(column + HOLDER.likely, size(likely) / Math.max(size(others), 1));
    put(column + HOLDER.likely_top, others !== 0 && has(likely, highest(others)));
    put(column + HOLDER.played, played[seat][suit] / 3);
    put(column + HOLDER.led, led[seat][suit] / 2);
    put(column + HOLDER.possible, size(possible) / Math.max(size(others), 1));
  }
}

/** @param {Table} table @param {Float32Array} out */
function writeStanding(table, out) {
  const { rules, turn: me, calls, won, totals, step, calling, led, best } = table;
  const [left, rounds] = [table.tricksLeft, Math.max(rules.rounds - table.round, 1)];
  const spread = 40 * Math.sqrt(rounds);
  let [called, needed, rival] = [0, 0, -100_000];
  for (const places of SEATS) {
    const [put, seat] = [writer(out, SEATS_START + places * SEAT.size), table.seatAfter(me, places)];
    const [call, need] = [calls[seat], Math.max(calls[seat] - won[seat], 0)];
    if (call) {
      put(SEAT.call, (call - 3) / 2);
      put(SEAT.called_one, call === 1);
      put(SEAT.needed, need / 3);
      put(SEAT.needs + (need > left ? 5 : Math.min(need, 4)));
      put(SEAT.needed_share, need <= left ? need / left : 0);
      called += call - 3;
      needed += need <= left ? need : 0;
    }
    put(SEAT.no_call, call === 0);
    put(SEAT.won, won[seat] / 4);
    put(SEAT.winning, table.winner === seat);
    if (places) {
      const lead = totals[me] - totals[seat];
      const ifMade = lead + (calling ? 0 : 10 * (calls[me] - call));
      put(SEAT.lead, Math.tanh(lead / spread));
      put(SEAT.final_lead, rounds === 1 && Math.tanh(ifMade / 10));
      rival = Math.max(rival, totals[seat] + 10 * (call || 3));
    }
  }

  const put = writer(out, TABLE_START);
  put(TABLE.calling, calling);
  put(TABLE.place + (step % 4));
  put(TABLE.cards, left / 8);
  put(TABLE.stage + Math.min((left - 1) >> 1, 6));
  put(TABLE.called, called / 3);
  put(TABLE.spare, !calling && (left - needed) / 3);
  put(TABLE.rules, mustBeat(rules));
  put(TABLE.rules + 1, mustBeat(rules) && mustRuff(rules));
  put(TABLE.rules + 2, rules.must_trump);
  put(TABLE.rules + 3, rules.hidden_calls);
  if (!table.leading) {
    put(TABLE.trumped, suitOf(best) !== led);
    put(TABLE.higher, Math.min(size(above(rankOf(best)) & table.unseen(suitOf(best))), 6) / 3);
    put(
      TABLE.can_win,
      table.legalActions().some((card) => beats(card, best)),
    );
    put(TABLE.void_in_led, !table.held(led));
  }
  put(TABLE.round_weight, 1 / rounds);
  put(TABLE.last_round, rounds === 1);
  const gap = rival - totals[me];
  put(TABLE.gap, Math.tanh((gap - 30) / spread));
  for (let call = 1; rounds === 1 && call <= 10; call++)
    put(TABLE.gap_by_call + call - 1, Math.tanh(Math.max(gap - 10 * call, 0) / 3));
}

/** @param {Table} table @param {Put} put */
function writeRules(table, put) {
  const { rules } = table;
  put(RULE.worth, table.calling && (expectedTricks(bySuit(table.cardsOf())) - 3) / 2);
  put(RULE.min_call, (rules.min_call - 1) / 4);
  put(RULE.max_call, (13 - rules.max_call) / 8);
  put(RULE.switches, rules.trump_to_win);
  put(RULE.switches + 1, rules.no_spade_opening);
  put(RULE.switches + 2, rules.overtricks === "nothing");
  put(RULE.switches + 3, rules.tiebreak === "extra_round");
  put(RULE.big_call_score, rules.big_call_score / 16);
  put(RULE.redeal, needsSpade(rules));
  put(RULE.redeal + 1, needsFace(rules));
}

/** The chance that one of three hands has none of these cards. @param {number} ranks */
const noneOf = (ranks) => (2 / 3) ** size(ranks);

/** @param {Table} table @param {Reading} reading @param {number} card @param {number} led */
function chanceToHold(table, { unlikely }, card, led) {
  return table.seatsBehind.reduce((chance, seat) => {
    /** @param {number} suit */
    const threats = (suit) => table.mayHold(seat, suit) & ~unlikely[seat][suit] & stronger(card, suit);
    const ruff = led === SPADE ? 0 : noneOf(table.mayHold(seat, led)) * (1 - noneOf(threats(SPADE)));
    return chance * (noneOf(threats(led)) - ruff);
  }, 1);
}

/** @param {Table} table @param {Reading} reading @param {number} card */
function moveInputs(table, reading, card) {
  const out = new Float32Array(CARD.size);
  const [put, suit, rank, { leading, best }] = [writer(out), suitOf(card), rankOf(card), table];
  const [mine, others, led] = [table.held(suit), table.unseen(suit), leading ? suit : table.led];
  const higher = others & above(rank);
  const run = mine & above(rank) & (higher ? below(lowest(higher)) : mine);
  put(CARD.suit + suitOrder(table).indexOf(suit));
  put(CARD.standing + Math.min(size(higher), 4));
  put(CARD.unseen_above, size(higher) / 5);
  put(CARD.unseen_below, size(others & below(rank)) / 5);
  put(CARD.held_above, size(mine & above(rank)) / 2);
  put(CARD.held_below, size(mine & below(rank)) / 2);
  put(CARD.lowest, !(mine & below(rank)));
  put(CARD.in_run, run !== 0);
  put(CARD.highest, (mine & above(rank)) === run);
  put(CARD.lengths + Math.min(size(mine), 5) - 1);
  put(CARD.length, size(mine) / 4);
  put(CARD.unseen, size(others) / 6);
  put(CARD.few_unseen, size(others) < 3);
  put(CARD.leads, leading);
  if (leading || beats(card, best)) {
    put(CARD.beats, !leading);
    put(CARD.cheapest, !leading && !(mine & below(rank) & stronger(best, suit)));
    put(CARD.holds, chanceToHold(table, reading, card, led));
  }
  if (suit !== led) put(suit === SPADE ? CARD.ruff : CARD.discard);
  put(CARD.ruffers, table.ruffersBehind(led));
  const kept = members(mine ^ (1 << rank)).reverse();
  kept.slice(0, 3).forEach((top, n) => {
    const over = size(others & above(top));
    put(CARD.kept + 3 * n, 1 / (1 + over));
    put(CARD.kept + 1 + 3 * n, over === 0);
    put(CARD.kept + 2 + 3 * n, over > 0 && over < kept.length - n);
  });
  for (const places of [1, 2, 3]) {
    const seat = table.seatAfter(table.turn, places);
    const possible = table.mayHold(seat, suit);
    put(CARD.threats + 2 * (places - 1), !possible);
    put(CARD.threats + 1 + 2 * (places - 1), Math.min(size(possible & ~reading.unlikely[seat][suit] & higher), 3) / 3);
  }
  put(CARD.shortens, size(mine) < 3 && suit !== SPADE && size(table.held(SPADE)) / 4);
  put(CARD.rank, (rank - 6) / 6);
  return out;
}

/**
 * A vector for the position, and one for each of `cards`.
 * @param {Table} view The table as the mover sees it.
 * @param {number[]} cards
 */
export function inputsOf(view, cards) {
  const [reading, position] = [readThePlay(view), new Float32Array(RULES_START + RULE.size)];
  for (const [slot, suit] of suitOrder(view).entries()) {
    writeSuit(view, reading, suit, writer(position, slot * SUIT.size));
  }
  writeStanding(view, position);
  writeRules(view, writer(position, RULES_START));
  return { position, moves: cards.map((card) => moveInputs(view, reading, card)) };
}
