// The coach: the hard bot's move with a reason, and what a round's other choices cost. See docs/coach.md.

import { opinion } from "./bots.js";
import { costOf } from "./coach-costs.js";
import { distinctActions, standIn } from "./moves.js";
import { callReason, cardReason } from "./reasons.js";
import { CALLS } from "./table.js";

/** @import { Round } from "./match.js" */
/** @import { Network } from "./network.js" */
/** @import { Table } from "./table.js" */
/**
 * @typedef {object} Mistake
 * @property {number} step The choice was made at `round.tables[step]`.
 * @property {number} played An action: a card, or CALL_ZERO plus a call.
 * @property {number} better The action that a hint would have given.
 * @property {number} cost In points, above 0 and before the rules' `score_scale`.
 * @property {string} reason One sentence in the present tense, which calls the mover "you".
 */

/** A move that the network gives this much probability is not questioned, whatever the playouts say. */
const PLAUSIBLE = 0.05;

/**
 * What the network would do, knowing only what the mover knows, the moves that it finds `plausible`,
 * and `chances[n]`, the mover's chance of ending the round with at least n tricks.
 * @param {Network} network @param {Table} table
 */
export function advise(network, table) {
  const { actions, logits, forecast } = opinion(network, table);
  const best = logits.indexOf(Math.max(...logits));
  const weights = logits.map((logit) => Math.exp(logit - logits[best]));
  const total = weights.reduce((sum, weight) => sum + weight);
  const plausible = actions.filter((_, n) => weights[n] / total >= PLAUSIBLE);
  const possible = forecast.slice(0, 14 - (table.plays.length >> 2));
  /** @param {number} more */
  const atLeast = (more) => possible.slice(Math.max(more, 0)).reduce((sum, chance) => sum + chance, 0);
  const chances = forecast.map((_, tricks) => atLeast(tricks - table.won[table.turn]) / (atLeast(0) || 1));
  return { action: actions[best], plausible, chances };
}

/**
 * The advice for the seat in turn, with one sentence that says why. It is as quick as a bot's move.
 * @param {Network} network @param {Table} table @param {string[]} names By seat.
 * @returns {{ action: number, reason: string, chances: number[] }}
 */
export function hint(network, table, names) {
  const { action, chances } = advise(network, table);
  const reason = table.step < CALLS ? callReason(table, chances, [action]) : cardReason(table, names, action);
  return { action, reason, chances };
}

/**
 * The choices of `seat` that clearly lost points, costliest first. The round need not be finished, and the
 * same round always gets the same review. The work is done in short slices, so the page stays live.
 * @param {Network} network @param {Round} round @param {number} seat @param {string[]} names By seat.
 * @returns {Promise<Mistake[]>}
 */
export async function reviewRound(network, { tables, actions }, seat, names) {
  const mistakes = [];
  for (const [step, played] of [...actions.entries()]) {
    const table = tables[step];
    if (table.turn !== seat || distinctActions(table).length === 1) continue;
    await new Promise((resolve) => setTimeout(resolve));
    const [{ action: better, plausible, chances }, move] = [advise(network, table), standIn(table, played)];
    const cost = plausible.includes(move) ? 0 : await costOf(table, move, better);
    if (!cost) continue;
    const reason =
      step < CALLS ? callReason(table, chances, [played, better]) : cardReason(table, names, better, played);
    mistakes.push({ step, played, better, cost, reason });
  }
  return mistakes.sort((a, b) => b.cost - a.cost);
}
