// What one seat knows: as a table for the bots and the screen, and as the environments' observation.

import { CARDS, members, SUITS, suitCards, suitOf } from "./cards.js";
import { VERSION_1_RULES } from "./constants.js";
import { isChanged } from "./rules.js";
import {
  CALLS,
  currentTrick,
  legalActions,
  mustBeat,
  needsFace,
  needsSpade,
  SEATS,
  STEPS,
  seatAfter,
} from "./table.js";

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

const SIZES = [328, 344]; // by version

/**
 * The twin of `observe` in observations/vector.py, whose LAYOUTS explain each line.
 * It gives the oldest version that can express the rules.
 * @param {Table} table @param {number} viewer
 */
export function observe(table, viewer) {
  const view = seatView(table, viewer);
  const { rules, trick, calls, won, step } = view;
  const seats = SEATS.map((places) => seatAfter(view, viewer, places));
  const others = seats.slice(1);
  const version = Number(VERSION_1_RULES.some((name) => isChanged(rules, name)));
  const [observation, mask] = [new Float32Array(SIZES[version]), new Int8Array(CARDS + 13)];
  for (const card of members(view.hand[viewer])) observation[card] = 1;
  view.plays.forEach(({ seat, card }, n) => {
    observation[CARDS * (1 + seats.indexOf(seat)) + card] = (20 + (n >> 2)) / 32;
  });
  const onTable = others.map((seat) => currentTrick(view).find((play) => play.seat === seat)?.card ?? -1);
  const fields = [
    ...onTable.map((card) => [...SUITS.map((suit) => suit === suitOf(card)), ((card % 13) + 1) / 16]),
    SUITS.map((suit) => suit === trick?.led),
    seats.map((seat) => seat === trick?.winner),
    ...others.map((seat) => SUITS.map((suit) => !(suitCards(suit) & ~view.lacks[seat]))),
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
  if (version) {
    fields.push(
      [(rules.min_call - 1) / 16],
      [rules.trump_to_win, rules.no_spade_opening, rules.overtricks === "nothing"],
      [rules.big_call_score / 32],
      [needsSpade(rules), needsFace(rules)],
    );
  }
  let column = 5 * CARDS;
  for (const field of fields) for (const value of field) observation[column++] = Number(value);
  if (viewer === view.turn) for (const action of legalActions(view)) mask[action] = 1;
  return { observation, action_mask: mask };
}
