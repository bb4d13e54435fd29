// Moves that can be proved foolish: the twin of policy/proofs.py.

import { ALL_RANKS, above, beats, CALL_ZERO, has, highest, rankOf, SPADE, size, suitOf } from "./cards.js";

/** @import { Table } from "./table.js" */

/** The tricks that these spades win in any play. @param {number} spades @param {number} others */
export function sureSpades(spades, others) {
  let sure = 0;
  let threats = 0;
  for (let rest = spades | others; rest; rest ^= 1 << highest(rest)) {
    if (!has(spades, highest(rest))) threats++;
    else if (threats) threats--;
    else sure++;
  }
  return sure;
}

/** The tricks that a whole hand's spades win by force. @param {number} spades */
export function forcedTricks(spades) {
  const missing = ALL_RANKS ^ spades;
  const top = missing ? size(spades & above(highest(missing))) : 0;
  const byDrawing = top ? size(spades) - Math.max(size(missing) - top + 1, 0) : 0;
  return Math.max(sureSpades(spades, missing), byDrawing);
}

/** The tricks that the mover is sure of if it plays `card`. @param {Table} view @param {number} card */
function sureTricks(view, card) {
  const [suit, rank, spades, others] = [suitOf(card), rankOf(card), view.held(SPADE), view.unseen(SPADE)];
  const later = sureSpades(suit === SPADE ? spades ^ (1 << rank) : spades, others);
  if (!view.leading && !beats(card, view.best)) return later;
  const topped = view.unseen(suit) & above(rank) && view.threats(suit);
  if (suit === SPADE) return topped ? sureSpades(spades, others) : later + 1;
  return topped || view.threats(SPADE) ? later : later + 1;
}

/** Those of `actions` that no proof rules out. @param {Table} view @param {number[]} actions */
export function soundActions(view, actions) {
  if (view.calling) {
    const floor = CALL_ZERO + Math.min(forcedTricks(view.held(SPADE)), view.rules.max_call);
    return actions.filter((action) => action >= floor);
  }
  const need = view.calls[view.turn] - view.won[view.turn];
  const safe = actions.filter((card) => sureTricks(view, card) >= need);
  return safe.length ? safe : actions;
}
