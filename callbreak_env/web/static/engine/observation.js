// What one seat knows: as a table for the bots and the screen, and as the environments' observation.

import { CARDS, members, SUITS, suitCards, suitOf } from "./cards.js";
import { CALLS, currentTrick, legalActions, mustBeat, SEATS, STEPS, seatAfter } from "./table.js";

/** @import { Table } from "./table.js" */

/**
 * The table without the other hands, and without any calls that are still hidden.
 * @param {Table} table @param {number} viewer @returns {Table}
 */
export function seatView(table, viewer) {
  const secret = table.rules.hidden_calls && table.step < CALLS;
  return {
    ...table,
    hand: table.hand.map((cards, seat) => (seat === viewer ? cards : 0n)),
    calls: table.calls.map((call, seat) => (secret && seat !== viewer ? 0 : call)),
  };
}

/** @param {number} length @param {[number, number][]} entries */
function vector(length, entries) {
  const values = new Array(length).fill(0);
  for (const [index, value] of entries) values[index] = value;
  return values;
}

/**
 * The twin of `observe` in kernel/observation.py, whose LAYOUT explains each line.
 * @param {Table} table @param {number} viewer
 */
export function observe(table, viewer) {
  const view = seatView(table, viewer);
  const { rules, trick, calls, won, step } = view;
  const seats = SEATS.map((places) => seatAfter(view, viewer, places));
  const others = seats.slice(1);
  const onTable = others.map((seat) => currentTrick(view).find((play) => play.seat === seat)?.card ?? -1);
  const fields = [
    vector(
      CARDS,
      members(view.hand[viewer]).map((card) => [card, 1]),
    ),
    vector(
      4 * CARDS,
      view.plays.map(({ seat, card }, n) => [CARDS * seats.indexOf(seat) + card, (20 + (n >> 2)) / 32]),
    ),
    onTable.flatMap((card) => [...SUITS.map((suit) => suit === suitOf(card)), ((card % 13) + 1) / 16]),
    SUITS.map((suit) => suit === trick?.led),
    seats.map((seat) => seat === trick?.winner),
    others.flatMap((seat) => SUITS.map((suit) => !(suitCards(suit) & ~view.lacks[seat]))),
    seats.map((seat) => calls[seat] / 4),
    seats.map((seat) => won[seat] / 4),
    seats.map((seat) => Math.max(calls[seat] - won[seat], 0) / 4),
    seats.map((seat) => seat === view.opener),
    seats.map((seat) => seat === view.turn && step < STEPS),
    [step < CALLS, step / 64],
    seats.map((seat) => view.totals[seat] / 128),
    [(rules.rounds - 1 - view.round) / 8],
    [mustBeat(rules), rules.must_win, rules.must_trump, rules.hidden_calls, rules.tiebreak === "extra_round"],
    [rules.max_call / 16],
  ];
  const legal = viewer === view.turn ? legalActions(view) : [];
  return {
    observation: new Float32Array(/** @type {any[]} */ ([]).concat(...fields)),
    action_mask: new Int8Array(
      vector(
        CARDS + 13,
        legal.map((action) => [action, 1]),
      ),
    ),
  };
}
