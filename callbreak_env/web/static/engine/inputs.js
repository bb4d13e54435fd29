// The network's inputs: the twin of policy/inputs.py, version 1, with the same column numbers.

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
import { mayHold, ruffersBehind, seatsBehind } from "./moves.js";
import { CALLS, legalCards, mustBeat, SEATS, seatAfter, unseen } from "./table.js";

const [SUIT, SEAT, GENERAL, MOVE] = [40, 15, 36, 48];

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
  const [doubts, led] = [SEATS.map(() => 0n), SEATS.map(() => 0n)];
  let best = 0;
  plays.forEach(({ seat, card }, n) => {
    const suit = suitOf(plays[n & ~3].card);
    if (n % 4 === 0) {
      best = card;
      led[seat] |= bit(card);
    } else if (has(stronger(best), card)) {
      if (n % 4 === 3 || suitOf(card) !== suit) doubts[seat] |= stronger(best) & below(card);
      best = card;
    } else {
      doubts[seat] |= below(card) | (stronger(best) & (suitOf(card) === suit ? suitCards(suit) : SPADES));
    }
  });
  return { doubts, led };
}

/** @param {Table} table @param {Reading} reading @param {number} suit @param {Put} put */
function writeSuit(table, { doubts, led }, suit, put) {
  const cards = suitCards(suit);
  const [mine, others] = [table.hand[table.turn] & cards, unseen(table) & cards];
  for (const card of members(mine)) put(size((mine | others) & above(card)));
  put(13, size(mine) / 4);
  put(14, size(others) / 6);
  if (size(mine) < 4) put(15 + size(mine));
  put(19, !others);
  put(20, size(others) < 3);
  put(21, table.trick?.led === suit);
  for (const places of [1, 2, 3]) {
    const seat = seatAfter(table, table.turn, places);
    const possible = mayHold(table, seat) & cards;
    const [likely, column] = [possible & ~doubts[seat], 16 + 6 * places];
    put(column, !possible);
    put(column + 1, size(likely) / Math.max(size(others), 1));
    put(column + 2, others !== 0n && has(likely, highest(others)));
    put(column + 3, size(table.played[seat] & cards) / 3);
    put(column + 4, size(led[seat] & cards) / 2);
    put(column + 5, size(possible) / Math.max(size(others), 1));
  }
}

/** @param {Table} table @param {Float32Array} out */
function writeStanding(table, out) {
  const { rules, turn: me, calls, won, totals, step, trick } = table;
  const [left, rounds] = [size(table.hand[me]), Math.max(rules.rounds - table.round, 1)];
  const spread = 40 * Math.sqrt(rounds);
  let [called, needed, rival] = [0, 0, -100_000];
  for (const places of SEATS) {
    const [put, seat] = [writer(out, 4 * SUIT + places * SEAT), seatAfter(table, me, places)];
    const [call, need] = [calls[seat], Math.max(calls[seat] - won[seat], 0)];
    if (call) {
      put(0, (call - 3) / 2);
      put(1, call === 1);
      put(2, need / 3);
      put(3 + (need > left ? 5 : Math.min(need, 4)));
      put(9, need <= left ? need / left : 0);
      called += call - 3;
      needed += need <= left ? need : 0;
    }
    put(10, call === 0);
    put(11, won[seat] / 4);
    put(12, trick?.winner === seat);
    if (places) {
      const lead = totals[me] - totals[seat];
      const ifMade = lead + (step >= CALLS ? 10 * (calls[me] - call) : 0);
      put(13, Math.tanh(lead / spread));
      put(14, rounds === 1 && Math.tanh(ifMade / 10));
      rival = Math.max(rival, totals[seat] + 10 * (call || 3));
    }
  }

  const put = writer(out, 4 * SUIT + 4 * SEAT);
  put(0, step < CALLS);
  put(1 + (step % 4));
  put(5, left / 8);
  put(6 + Math.min((left - 1) >> 1, 6));
  put(13, called / 3);
  put(14, step >= CALLS && (left - needed) / 3);
  put(15, mustBeat(rules));
  put(16, rules.must_win);
  put(17, rules.must_trump);
  put(18, rules.hidden_calls);
  if (trick) {
    put(19, suitOf(trick.best) !== trick.led);
    put(20, Math.min(size(above(trick.best) & unseen(table)), 6) / 3);
    put(21, (stronger(trick.best) & legalCards(table)) !== 0n);
    put(22, !(table.hand[me] & suitCards(trick.led)));
  }
  put(23, 1 / rounds);
  put(24, rounds === 1);
  const gap = rival - totals[me];
  put(25, Math.tanh((gap - 30) / spread));
  for (let call = 1; rounds === 1 && call <= 10; call++) put(25 + call, Math.tanh(Math.max(gap - 10 * call, 0) / 3));
}

/** The chance that one of three hands has none of these cards. @param {bigint} cards */
const noneOf = (cards) => (2 / 3) ** size(cards);

/** @param {Table} table @param {Reading} reading @param {number} card */
function chanceToHold(table, { doubts }, card) {
  const suit = table.trick?.led ?? suitOf(card);
  return seatsBehind(table).reduce((chance, seat) => {
    const possible = mayHold(table, seat);
    const threats = possible & ~doubts[seat] & stronger(card);
    const ruff = suit === SPADE ? 0 : noneOf(possible & suitCards(suit)) * (1 - noneOf(threats & SPADES));
    return chance * (noneOf(threats & suitCards(suit)) - ruff);
  }, 1);
}

/** @param {Table} table @param {Reading} reading @param {number} card */
function moveInputs(table, reading, card) {
  const out = new Float32Array(MOVE);
  const [put, hand, suit, trick] = [writer(out), table.hand[table.turn], suitOf(card), table.trick];
  const [mine, others] = [hand & suitCards(suit), unseen(table) & suitCards(suit)];
  const higher = others & above(card);
  const run = mine & above(card) & (higher ? below(lowest(higher)) : mine);
  put(suitOrder(hand).indexOf(suit));
  put(4 + Math.min(size(higher), 4));
  put(9, size(higher) / 5);
  put(10, size(others & below(card)) / 5);
  put(11, size(mine & above(card)) / 2);
  put(12, size(mine & below(card)) / 2);
  put(13, !(mine & below(card)));
  put(14, run !== 0n);
  put(15, (mine & above(card)) === run);
  put(15 + Math.min(size(mine), 5));
  put(21, size(mine) / 4);
  put(22, size(others) / 6);
  put(23, size(others) < 3);
  put(24, !trick);
  if (!trick || has(stronger(trick.best), card)) {
    put(25, trick !== null);
    put(26, trick !== null && !(mine & below(card) & stronger(trick.best)));
    put(27, chanceToHold(table, reading, card));
  }
  if (trick && suit !== trick.led) put(suit === SPADE ? 28 : 29);
  put(30, ruffersBehind(table, trick?.led ?? suit));
  const kept = members(mine ^ bit(card)).reverse();
  kept.slice(0, 3).forEach((top, n) => {
    const over = size(others & above(top));
    put(31 + 3 * n, 1 / (1 + over));
    put(32 + 3 * n, over === 0);
    put(33 + 3 * n, over > 0 && over < kept.length - n);
  });
  for (const places of [1, 2, 3]) {
    const seat = seatAfter(table, table.turn, places);
    const possible = mayHold(table, seat) & others;
    put(38 + 2 * places, !possible);
    put(39 + 2 * places, Math.min(size(possible & ~reading.doubts[seat] & higher), 3) / 3);
  }
  put(46, size(mine) < 3 && suit !== SPADE && size(hand & SPADES) / 4);
  put(47, ((card % 13) - 6) / 6);
  return out;
}

/**
 * A vector for the position, and one for each of `cards`.
 * @param {Table} view The table as the mover sees it.
 * @param {number[]} cards
 */
export function inputsOf(view, cards) {
  const [reading, position] = [readThePlay(view), new Float32Array(4 * SUIT + 4 * SEAT + GENERAL)];
  for (const [slot, suit] of suitOrder(view.hand[view.turn]).entries()) {
    writeSuit(view, reading, suit, writer(position, slot * SUIT));
  }
  writeStanding(view, position);
  return { position, moves: cards.map((card) => moveInputs(view, reading, card)) };
}
