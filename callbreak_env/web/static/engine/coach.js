// The coach: a hint with its reason, and what a round's other choices cost. See docs/coach.md.

import { ruleAction, ruleCard } from "./bots.js";
import { callHint, callReview, obviousCall } from "./call-reasons.js";
import { suitOf } from "./cards.js";
import { CallJudgement, CardJudgement, costOf, naturalCard } from "./judgement.js";
import { breathe } from "./playouts.js";
import { cardHint, cardReview, noChoice } from "./reasons.js";

/** @import { Round } from "./match.js" */
/** @import { Network } from "./network.js" */
/** @import { Rollout } from "./rollout.js" */
/** @import { Table } from "./table.js" */

/**
 * @typedef {object} Mistake
 * @property {number} step The choice was made at `round.tables[step]`.
 * @property {number} played An action: a card, or CALL_ZERO plus a call.
 * @property {number} better The action that a hint would have given.
 * @property {number} cost In points, above 0 and before the rules' `score_scale`.
 * @property {string} reason In the present tense. It calls the mover "you".
 */

/**
 * The card that a person would weigh against the advised one. If a lower card of its suit would do otherwise,
 * they ask why not that. If not, they think of the rules of thumb, or else of the network's choice.
 * @param {CardJudgement} judgement
 */
function obviousCard({ view, best, ranked }) {
  const rest = ranked.filter((card) => card !== best);
  const lower = rest.filter((card) => suitOf(card) === suitOf(best) && card < best);
  const habits = [ruleAction("normal", view, 0), ruleAction("easy", view, 0)].map((card) => view.standIn(card));
  const others = [naturalCard(view, best), ...(lower.length ? [Math.max(...lower)] : habits)];
  return others.find((card) => card !== best) ?? rest[0];
}

/** In its methods, `level` is the opponents'. Any but easy and normal are taken for hard. */
export class Coach {
  /** A position is judged once, for as long as its match is held. @type {WeakMap<Table, Promise<CallJudgement | CardJudgement>>} */
  #judged = new WeakMap();

  /** @param {Network} network @param {Rollout} rollout @param {string[]} names By seat. */
  constructor(network, rollout, names) {
    this.network = network;
    this.rollout = rollout;
    this.names = names;
  }

  /** It knows only what the mover knows. @param {Table} table @param {string} level */
  judge(table, level) {
    const judgement = this.#judged.get(table) ?? this.#judgeAnew(table.view(), level);
    this.#judged.set(table, judgement);
    return judgement;
  }

  /** @param {Table} view @param {string} level */
  async #judgeAnew(view, level) {
    await breathe();
    if (view.calling) return new CallJudgement(view, this.network);
    /** @param {Table} table */
    const player = (table) =>
      table.turn !== view.turn && (level === "easy" || level === "normal")
        ? ruleCard(level, table)
        : this.rollout.card(table);
    return new CardJudgement(view, this.network, player).search();
  }

  /**
   * The best move for the seat in turn, and why it is not the `other`. A call's hint has the `chances` for the pad.
   * @param {Table} table @param {string} level
   * @returns {Promise<{ action: number, other?: number, reason: string, chances?: number[] }>}
   */
  async hint(table, level) {
    const judgement = await this.judge(table, level);
    const { view, best: action } = judgement;
    const chances = judgement instanceof CallJudgement ? judgement.chances : undefined;
    if (view.distinctActions().length === 1) return { action, chances, reason: noChoice(view) };
    if (judgement instanceof CallJudgement) {
      const other = obviousCall(judgement);
      return { action, other, chances, reason: callHint(view, this.names, judgement.compare(other)) };
    }
    const other = obviousCard(judgement);
    return { action, other, reason: cardHint(view, this.names, await judgement.compare(other)) };
  }

  /**
   * The choices of `seat` that clearly lost points, costliest first. The round need not be finished, and the
   * same round always gets the same review.
   * @param {Round} round @param {number} seat @param {string} level @returns {Promise<Mistake[]>}
   */
  async review({ tables, actions }, seat, level) {
    const mistakes = [];
    for (const [step, played] of [...actions.entries()]) {
      const table = tables[step];
      if (table.turn !== seat || table.distinctActions().length === 1) continue;
      const judgement = await this.judge(table, level);
      if (judgement.best === table.standIn(played)) continue;
      const { cost, reason } = await this.#charge(judgement, played);
      if (cost) mistakes.push({ step, played, better: judgement.best, cost, reason });
    }
    return mistakes.sort((a, b) => b.cost - a.cost);
  }

  /** @param {CallJudgement | CardJudgement} judgement @param {number} played */
  async #charge(judgement, played) {
    if (judgement instanceof CallJudgement) {
      const found = judgement.compare(played);
      return { cost: costOf(found), reason: callReview(judgement.view, this.names, found) };
    }
    const found = await judgement.compare(played);
    return { cost: costOf(found), reason: cardReview(judgement.view, this.names, found, played) };
  }
}
