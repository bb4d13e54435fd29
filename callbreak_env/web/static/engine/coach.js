// The coach: the hard bot's move with a reason, and what a round's other choices cost. See docs/coach.md.

import { opinion, ruleAction } from "./bots.js";
import { suitOf } from "./cards.js";
import { compare } from "./playouts.js";
import { callHint, cardHint, LEAST_COST, noChoice, reviewReason } from "./reasons.js";

/** @import { Round } from "./match.js" */
/** @import { Network } from "./network.js" */
/** @import { Table } from "./table.js" */

/**
 * @typedef {object} Mistake
 * @property {number} step The choice was made at `round.tables[step]`.
 * @property {number} played An action: a card, or CALL_ZERO plus a call.
 * @property {number} better The action that a hint would have given.
 * @property {number} cost In points, above 0 and before the rules' `score_scale`.
 * @property {string} reason In the present tense. It calls the mover "you".
 */

/** A move that the network gives this much probability is not questioned, whatever the playouts say. */
const PLAUSIBLE = 0.05;

/**
 * What the network would do, knowing only what the mover knows, its moves from best to worst, those that it finds
 * `plausible`, and `chances[n]`, the mover's chance of ending the round with at least n tricks.
 * @param {Network} network @param {Table} table
 */
export function advise(network, table) {
  const { actions, logits, forecast } = opinion(network, table);
  const best = logits.indexOf(Math.max(...logits));
  const weights = logits.map((logit) => Math.exp(logit - logits[best]));
  const total = weights.reduce((sum, weight) => sum + weight);
  const plausible = actions.filter((_, n) => weights[n] / total >= PLAUSIBLE);
  const possible = forecast.slice(0, table.tricksLeft + 1);
  /** @param {number} more */
  const atLeast = (more) => possible.slice(Math.max(more, 0)).reduce((sum, chance) => sum + chance, 0);
  const chances = forecast.map((_, tricks) => atLeast(tricks - table.won[table.turn]) / (atLeast(0) || 1));
  const ranked = [...actions].sort((a, b) => weights[actions.indexOf(b)] - weights[actions.indexOf(a)]);
  return { action: actions[best], ranked, plausible, chances };
}

/**
 * The card that a person would weigh against the advised one. If a lower card of its suit would do otherwise,
 * they ask why not that. If not, they think of the rules of thumb, or else of the network's second choice.
 * @param {Table} table @param {number[]} ranked
 */
function obviousOther(table, [advised, ...rest]) {
  const habits = [ruleAction("normal", table, 0), ruleAction("easy", table, 0)].map((card) => table.standIn(card));
  const lower = rest.filter((card) => suitOf(card) === suitOf(advised) && card < advised);
  return lower.length ? Math.max(...lower) : (habits.find((card) => card !== advised) ?? rest[0]);
}

/**
 * The advice for the seat in turn, and why it is not the `other` move.
 * @param {Network} network @param {Table} table @param {string[]} names By seat.
 * @returns {Promise<{ action: number, other?: number, reason: string, chances: number[] }>}
 */
export async function hint(network, table, names) {
  const [view, { action, ranked, chances }] = [table.view(), advise(network, table)];
  if (ranked.length === 1) return { action, chances, reason: noChoice(view) };
  if (view.calling) return { action, chances, ...callHint(view, chances, action) };
  const other = obviousOther(view, ranked);
  return { action, other, chances, reason: cardHint(view, names, await compare(view, [action, other])) };
}

/**
 * The choices of `seat` that clearly lost points, costliest first. The round need not be finished, and the
 * same round always gets the same review.
 * @param {Network} network @param {Round} round @param {number} seat @param {string[]} names By seat.
 * @returns {Promise<Mistake[]>}
 */
export async function reviewRound(network, { tables, actions }, seat, names) {
  const mistakes = [];
  for (const [step, played] of [...actions.entries()]) {
    const table = tables[step];
    if (table.turn !== seat || table.distinctActions().length === 1) continue;
    await new Promise((resolve) => setTimeout(resolve));
    const [view, { action: better, plausible }] = [table.view(), advise(network, table)];
    if (plausible.includes(table.standIn(played))) continue;
    const found = await compare(view, [better, played]);
    if (!found.clear || found.gain < LEAST_COST) continue;
    mistakes.push({ step, played, better, cost: found.gain, reason: reviewReason(view, names, found) });
  }
  return mistakes.sort((a, b) => b.cost - a.cost);
}
