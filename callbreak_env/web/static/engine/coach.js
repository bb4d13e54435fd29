// The coach: the hard bot's move with a reason, and what a round's other choices cost. See docs/coach.md.

import { opinion } from "./bots.js";
import { CALL_ZERO } from "./cards.js";
import { carefulCard } from "./careful.js";
import { Dealer } from "./deals.js";
import { callReason, cardReason } from "./reasons.js";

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
const [DEALS, LEAST_COST, ERRORS] = [1000, 0.15, 3];
const SLICE = 25; // milliseconds of work, after which the page has its turn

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
  const possible = forecast.slice(0, table.tricksLeft + 1);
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
  const reason = table.calling ? callReason(table, chances, [action]) : cardReason(table, names, action);
  return { action, reason, chances };
}

/** Finish the round from `action`, with the careful player in every seat. @param {Table} table @param {number} action */
function playOut(table, action) {
  table.play(action);
  while (table.calling) table.play(CALL_ZERO + table.rules.min_call); // its cards do not depend on the calls
  while (!table.over) table.play(carefulCard(table));
  return table;
}

/** A seat's score less the mean of the others', in thirtieths of a point. @param {Table} end @param {number} seat */
const margin = (end, seat) => 4 * end.scoreOf(seat) - end.scoreOf(0) - end.scoreOf(1) - end.scoreOf(2) - end.scoreOf(3);

/**
 * The points that `played` loses against `better`, or 0 if they are too close to call. Python's coach gives the
 * very same numbers.
 * @param {Table} view @param {number} played @param {number} better
 */
async function costOf(view, played, better) {
  const [dealer, deal, scratch] = [new Dealer(view), view.copy(), view.copy()];
  /** @param {number} action */
  const after = (action) => margin(playOut(deal.copy(scratch), action), view.turn);
  let [sum, squares, due] = [0, 0, 0];
  for (let n = 0; n < DEALS; n++) {
    if (performance.now() >= due) {
      await new Promise((resolve) => setTimeout(resolve));
      due = performance.now() + SLICE;
    }
    dealer.deal(deal.hand);
    const loss = after(better) - after(played);
    sum += loss;
    squares += loss * loss;
  }
  const cost = Math.floor((10 * sum) / (3 * DEALS) + 0.5) / 100;
  return cost >= LEAST_COST && sum > ERRORS * Math.sqrt(squares - (sum * sum) / DEALS) ? cost : 0;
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
    if (table.turn !== seat || table.distinctActions().length === 1) continue;
    await new Promise((resolve) => setTimeout(resolve));
    const [{ action: better, plausible, chances }, move] = [advise(network, table), table.standIn(played)];
    const cost = plausible.includes(move) ? 0 : await costOf(table.view(), move, better);
    if (!cost) continue;
    const reason = table.calling
      ? callReason(table, chances, [played, better])
      : cardReason(table, names, better, played);
    mistakes.push({ step, played, better, cost, reason });
  }
  return mistakes.sort((a, b) => b.cost - a.cost);
}
