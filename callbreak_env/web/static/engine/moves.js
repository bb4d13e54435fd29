// What a player can work out about its own moves: the twin of kernel/moves.py.

import { below, bit, has, highest, SPADE, SPADES, suitCards } from "./cards.js";
import { upTo } from "./rules.js";
import { CALLS, legalActions, legalCards, seatAfter, unseen } from "./table.js";

/** @import { Table } from "./table.js" */

/**
 * The action that stands for a legal one: the lowest of a run of cards that no live card separates.
 * @param {Table} table @param {number} action @returns {number}
 */
export function standIn(table, action) {
  if (table.step < CALLS) return action;
  const under = (unseen(table) | table.hand[table.turn] | (table.trick ? bit(table.trick.best) : 0n)) & below(action);
  return under && has(legalCards(table), highest(under)) ? standIn(table, highest(under)) : action;
}

/** @param {Table} table */
export const distinctActions = (table) => legalActions(table).filter((action) => standIn(table, action) === action);

/** The seats that play after the mover in this trick. @param {Table} table */
export const seatsBehind = (table) => upTo(3 - (table.step % 4)).map((places) => seatAfter(table, table.turn, places));

/** The cards that `seat` may hold, as far as the mover knows. @param {Table} table @param {number} seat */
export const mayHold = (table, seat) => unseen(table) & ~table.lacks[seat];

/**
 * How many seats still to play are known to be out of `suit`, and may hold a spade.
 * @param {Table} table @param {number} suit
 */
export function ruffersBehind(table, suit) {
  const holdings = seatsBehind(table).map((seat) => mayHold(table, seat));
  return holdings.filter((cards) => suit !== SPADE && !(cards & suitCards(suit)) && cards & SPADES).length;
}
