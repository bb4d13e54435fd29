// Moves that can be proved foolish: the twin of policy/proofs.py.

import {
  above,
  bit,
  CALL_ZERO,
  has,
  highest,
  members,
  SPADE,
  SPADES,
  size,
  stronger,
  suitCards,
  suitOf,
} from "./cards.js";
import { mayHold, seatsBehind } from "./moves.js";
import { CALLS, unseen } from "./table.js";

/** @import { Table } from "./table.js" */

/** The tricks that the hand's spades win in any play. @param {bigint} hand @param {bigint} others */
function sureSpades(hand, others) {
  let [sure, threats] = [0, 0];
  for (const card of members((hand | others) & SPADES).reverse()) {
    if (!has(hand, card)) threats++;
    else if (threats) threats--;
    else sure++;
  }
  return sure;
}

/** The tricks that a whole hand wins by force. @param {bigint} hand */
function forcedTricks(hand) {
  const missing = SPADES & ~hand;
  const top = missing ? size(hand & above(highest(missing))) : 0;
  const byDrawing = top ? size(hand & SPADES) - Math.max(size(missing) - top + 1, 0) : 0;
  return Math.max(sureSpades(hand, missing), byDrawing);
}

/** The tricks that the mover is sure of if it plays `card`. @param {Table} view @param {number} card */
function sureTricks(view, card) {
  const [hand, hidden] = [view.hand[view.turn], unseen(view)];
  const later = sureSpades(hand ^ bit(card), hidden);
  if (view.trick && !has(stronger(view.trick.best), card)) return later;
  const suits = (hidden & above(card) ? suitCards(suitOf(card)) : 0n) | (suitOf(card) === SPADE ? 0n : SPADES);
  if (!seatsBehind(view).some((seat) => mayHold(view, seat) & suits)) return later + 1;
  return suitOf(card) === SPADE ? sureSpades(hand, hidden) : later;
}

/** Those of `actions` that no proof rules out. @param {Table} view @param {number[]} actions */
export function soundActions(view, actions) {
  if (view.step < CALLS) {
    const floor = CALL_ZERO + Math.min(forcedTricks(view.hand[view.turn]), view.rules.max_call);
    return actions.filter((action) => action >= floor);
  }
  const need = view.calls[view.turn] - view.won[view.turn];
  const safe = actions.filter((card) => sureTricks(view, card) >= need);
  return safe.length ? safe : actions;
}
