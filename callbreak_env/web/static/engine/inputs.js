// The network's inputs: the twin of observations/options.py, with its names for the columns.

import {
  above,
  below,
  bit,
  has,
  highest,
  lowest,
  members,
  SPADE,
  SPADES,
  size,
  stronger,
  suitCards,
  suitOf,
} from "./cards.js";
import { expectedTricks } from "./careful.js";
import { COLUMNS } from "./constants.js";
import { mayHold, ruffersBehind, seatsBehind } from "./moves.js";
import { CALLS, legalCards, mustBeat, mustRuff, needsFace, needsSpade, SEATS, seatAfter, unseen } from "./table.js";

const { holder: HOLDER, suit: SUIT, seat: SEAT, table: TABLE, rule: RULE, card: CARD } = COLUMNS;
const SEATS_START = 4 * SUIT.size;
const TABLE_START = SEATS_START + 4 * SEAT.size;
export const RULES_START = TABLE_START + TABLE.size;

/** @import { Table } from "./table.js" */
/** @typedef {(column: number, value?: number | boolean) => void} Put */
/** @typedef {ReturnType<typeof readThePlay>} Reading */

/** Writes to `out`, counting columns from `start`. @param {Float32Array} out @returns {Put} */
const writer =
  (out, start = 0) =>
  (column, value = 1) => {
    out[start + column] = Number(value);
  };

/** Spades, then the side suits from the longest and highest holding down. @param {bigint} hand */
function suitOrder(hand) {
  const keys = [0, 1, 2].map((suit) => {
    const held = hand & suitCards(suit);
    return (size(held) << 15) | (Number(held >> BigInt(13 * suit)) << 2) | suit;
  });
  return [SPADE, ...keys.sort((a, b) => b - a).map((key) => key & 3)];
}

/** By seat: the cards that it probably lacks, as it would have played them, and those it led. @param {Table} table */
function readThePlay({ plays }) {
  const [unlikely, led] = [SEATS.map(() => 0n), SEATS.map(() => 0n)];
  let best = 0;
  plays.forEach(({ seat, card }, n) => {
    const suit = suitOf(plays[n & ~3].card);
    if (n % 4 === 0) {
      best = card;
      led[seat] |= bit(card);
    } else if (has(stronger(best), card)) {
      if (n % 4 === 3 || suitOf(card) !== suit) unlikely[seat] |= stronger(best) & below(card);
      best = card;
    } else {
      unlikely[seat] |= below(card) | (stronger(best) & (suitOf(card) === suit ? suitCards(suit) : SPADES));
    }
  });
  return { unlikely, led };
}

/** @param {Table} table @param {Reading} reading @param {number} suit @param {Put} put */
function writeSuit(table, { unlikely, led }, suit, put) {
  const cards = suitCards(suit);
  const [mine, others] = [table.hand[table.turn] & cards, unseen(table) & cards];
  for (const card of members(mine)) put(SUIT.held + size((mine | others) & above(card)));
  put(SUIT.length, size(mine) / 4);
  put(SUIT.unseen, size(others) / 6);
  if (size(mine) < 4) put(SUIT.short + size(mine));
  put(SUIT.none_unseen, !others);
  put(SUIT.few_unseen, size(others) < 3);
  put(SUIT.led, table.trick?.led === suit);
  for (const places of [1, 2, 3]) {
    const seat = seatAfter(table, table.turn, places);
    const possible = mayHold(table, seat) & cards;
    const [likely, column] = [possible & ~unlikely[seat], SUIT.holders + HOLDER.size * (places - 1)];
    put(column + HOLDER.void, !possible);
    put(column + HOLDER.likely, size(likely) / Math.max(size(others), 1));
    put(column + HOLDER.likely_top, others !== 0n && has(likely, highest(others)));
    put(column + HOLDER.played, size(table.played[seat] & cards) / 3);
    put(column + HOLDER.led, size(led[seat] & cards) / 2);
    put(column + HOLDER.possible, size(possible) / Math.max(size(others), 1));
  }
}

/** @param {Table} table @param {Float32Array} out */
function writeStanding(table, out) {
  const { rules, turn: me, calls, won, totals, step, trick } = table;
  const [left, rounds] = [size(table.hand[me]), Math.max(rules.rounds - table.round, 1)];
  const spread = 40 * Math.sqrt(rounds);
  let [called, needed, rival] = [0, 0, -100_000];
  for (const places of SEATS) {
    const [put, seat] = [writer(out, SEATS_START + places * SEAT.size), seatAfter(table, me, places)];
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
    put(SEAT.winning, trick?.winner === seat);
    if (places) {
      const lead = totals[me] - totals[seat];
      const ifMade = lead + (step >= CALLS ? 10 * (calls[me] - call) : 0);
      put(SEAT.lead, Math.tanh(lead / spread));
      put(SEAT.final_lead, rounds === 1 && Math.tanh(ifMade / 10));
      rival = Math.max(rival, totals[seat] + 10 * (call || 3));
    }
  }

  const put = writer(out, TABLE_START);
  put(TABLE.calling, step < CALLS);
  put(TABLE.place + (step % 4));
  put(TABLE.cards, left / 8);
  put(TABLE.stage + Math.min((left - 1) >> 1, 6));
  put(TABLE.called, called / 3);
  put(TABLE.spare, step >= CALLS && (left - needed) / 3);
  put(TABLE.rules, mustBeat(rules));
  put(TABLE.rules + 1, mustBeat(rules) && mustRuff(rules));
  put(TABLE.rules + 2, rules.must_trump);
  put(TABLE.rules + 3, rules.hidden_calls);
  if (trick) {
    put(TABLE.trumped, suitOf(trick.best) !== trick.led);
    put(TABLE.higher, Math.min(size(above(trick.best) & unseen(table)), 6) / 3);
    put(TABLE.can_win, (stronger(trick.best) & legalCards(table)) !== 0n);
    put(TABLE.void_in_led, !(table.hand[me] & suitCards(trick.led)));
  }
  put(TABLE.round_weight, 1 / rounds);
  put(TABLE.last_round, rounds === 1);
  const gap = rival - totals[me];
  put(TABLE.gap, Math.tanh((gap - 30) / spread));
  for (let call = 1; rounds === 1 && call <= 10; call++)
    put(TABLE.gap_by_call + call - 1, Math.tanh(Math.max(gap - 10 * call, 0) / 3));
}

/** @param {Table} table @param {Put} put */
function writeRules({ rules, step, hand, turn }, put) {
  put(RULE.worth, step < CALLS && (expectedTricks(hand[turn]) - 3) / 2);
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

/** The chance that one of three hands has none of these cards. @param {bigint} cards */
const noneOf = (cards) => (2 / 3) ** size(cards);

/** @param {Table} table @param {Reading} reading @param {number} card */
function chanceToHold(table, { unlikely }, card) {
  const suit = table.trick?.led ?? suitOf(card);
  return seatsBehind(table).reduce((chance, seat) => {
    const possible = mayHold(table, seat);
    const threats = possible & ~unlikely[seat] & stronger(card);
    const ruff = suit === SPADE ? 0 : noneOf(possible & suitCards(suit)) * (1 - noneOf(threats & SPADES));
    return chance * (noneOf(threats & suitCards(suit)) - ruff);
  }, 1);
}

/** @param {Table} table @param {Reading} reading @param {number} card */
function moveInputs(table, reading, card) {
  const out = new Float32Array(CARD.size);
  const [put, hand, suit, trick] = [writer(out), table.hand[table.turn], suitOf(card), table.trick];
  const [mine, others] = [hand & suitCards(suit), unseen(table) & suitCards(suit)];
  const higher = others & above(card);
  const run = mine & above(card) & (higher ? below(lowest(higher)) : mine);
  put(CARD.suit + suitOrder(hand).indexOf(suit));
  put(CARD.standing + Math.min(size(higher), 4));
  put(CARD.unseen_above, size(higher) / 5);
  put(CARD.unseen_below, size(others & below(card)) / 5);
  put(CARD.held_above, size(mine & above(card)) / 2);
  put(CARD.held_below, size(mine & below(card)) / 2);
  put(CARD.lowest, !(mine & below(card)));
  put(CARD.in_run, run !== 0n);
  put(CARD.highest, (mine & above(card)) === run);
  put(CARD.lengths + Math.min(size(mine), 5) - 1);
  put(CARD.length, size(mine) / 4);
  put(CARD.unseen, size(others) / 6);
  put(CARD.few_unseen, size(others) < 3);
  put(CARD.leads, !trick);
  if (!trick || has(stronger(trick.best), card)) {
    put(CARD.beats, trick !== null);
    put(CARD.cheapest, trick !== null && !(mine & below(card) & stronger(trick.best)));
    put(CARD.holds, chanceToHold(table, reading, card));
  }
  if (trick && suit !== trick.led) put(suit === SPADE ? CARD.ruff : CARD.discard);
  put(CARD.ruffers, ruffersBehind(table, trick?.led ?? suit));
  const kept = members(mine ^ bit(card)).reverse();
  kept.slice(0, 3).forEach((top, n) => {
    const over = size(others & above(top));
    put(CARD.kept + 3 * n, 1 / (1 + over));
    put(CARD.kept + 1 + 3 * n, over === 0);
    put(CARD.kept + 2 + 3 * n, over > 0 && over < kept.length - n);
  });
  for (const places of [1, 2, 3]) {
    const seat = seatAfter(table, table.turn, places);
    const possible = mayHold(table, seat) & others;
    put(CARD.threats + 2 * (places - 1), !possible);
    put(CARD.threats + 1 + 2 * (places - 1), Math.min(size(possible & ~reading.unlikely[seat] & higher), 3) / 3);
  }
  put(CARD.shortens, size(mine) < 3 && suit !== SPADE && size(hand & SPADES) / 4);
  put(CARD.rank, ((card % 13) - 6) / 6);
  return out;
}

/**
 * A vector for the position, and one for each of `cards`.
 * @param {Table} view The table as the mover sees it.
 * @param {number[]} cards
 */
export function inputsOf(view, cards) {
  const [reading, position] = [readThePlay(view), new Float32Array(RULES_START + RULE.size)];
  for (const [slot, suit] of suitOrder(view.hand[view.turn]).entries()) {
    writeSuit(view, reading, suit, writer(position, slot * SUIT.size));
  }
  writeStanding(view, position);
  writeRules(view, writer(position, RULES_START));
  return { position, moves: cards.map((card) => moveInputs(view, reading, card)) };
}
