// The coach's judgement of a position: the twin of search/judgement.py, and of the search in search/lookahead.py.
// The hint, the call pad and the review all read it, and nothing else.

import { opinion } from "./bots.js";
import { chanceToWin } from "./calls.js";
import { beats, CALL_ZERO, SPADE, suitOf } from "./cards.js";
import { JUDGEMENT, SEARCH, WIN } from "./constants.js";
import { Playouts } from "./playouts.js";
import { forcedTricks } from "./proofs.js";
import { upTo } from "./rules.js";
import { atStake } from "./standings.js";
import { score } from "./table.js";

/** @import { Network } from "./network.js" */
/** @import { Outcome, Player } from "./playouts.js" */
/** @import { Table } from "./table.js" */

/**
 * Two moves, and the points that the first gains on the other, before the rules' `score_scale`. The gain is `clear`
 * if it is worth a word, and luck cannot account for it.
 * @template T @typedef {{ advised: T, other: T, gain: number, clear: boolean }} Comparison
 */

/**
 * What a call promises: the chance to make it, its mean score in tenths, the chance of winning the match if this is
 * the last round, and its worth in points.
 * @typedef {{ action: number, call: number, made: number, score: number, wins: number, worth: number }} Prospect
 */

/** What the other move is charged: nothing, unless it is a mistake. @param {Comparison<unknown>} comparison */
export const costOf = ({ gain, clear }) => (clear && gain >= JUDGEMENT.leastCost ? gain : 0);
/** So a move that is close is never charged. @param {Comparison<unknown>} comparison */
export const isClose = ({ gain, clear }) => !clear && Math.abs(gain) < JUDGEMENT.leastCost;

/** @param {number} points */
const inHundredths = (points) => Math.floor(100 * points + 0.500001) / 100;
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export class CallJudgement {
  /** @param {Table} view @param {Network} network */
  constructor(view, network) {
    const [{ actions, forecast }, forced, share] = [network.judge(view), forcedTricks(view.held(SPADE)), atStake(view)];
    /** @param {(won: number) => number} value */
    const expected = (value) => sum(forecast.map((chance, won) => chance * value(Math.max(won, forced))));
    this.view = view;
    /** The chances of winning at least each number of tricks. */
    this.chances = [0, ...upTo(13)].map((tricks) => expected((won) => Number(won >= tricks)));
    /** From best to worst. @type {Prospect[]} */
    this.prospects = actions
      .map((action) => {
        const call = action - CALL_ZERO;
        const tenths = expected((won) => score(view.rules, call, won));
        const wins = share && expected((won) => chanceToWin(view, call, won));
        const worth = ((1 - share) * tenths) / 10 + share * WIN * wins;
        return { action, call, made: this.chances[call], score: tenths, wins, worth };
      })
      .sort((a, b) => b.worth - a.worth);
    this.best = this.prospects[0].action;
  }

  /** @param {number} action @returns {Comparison<Prospect>} */
  compare(action) {
    const [advised] = this.prospects;
    const other = this.prospects.find((prospect) => prospect.action === action) ?? advised;
    const gain = inHundredths(advised.worth - other.worth);
    return { advised, other, gain, clear: gain >= JUDGEMENT.leastCost };
  }
}

/**
 * The sum of one card's gains on another over the first deals, and their variance. That is taken as though one
 * more deal had swung a point.
 * @param {Outcome} one @param {Outcome} other @param {number} deals
 */
function gaps(one, other, deals) {
  const each = one.values.slice(0, deals).map((value, deal) => value - other.values[deal]);
  const total = sum(each);
  return { total, variance: (sum(each.map((gap) => gap * gap)) - (total * total) / deals + 1) / deals };
}

/** The lowest card of its suit that does the same to the trick. @param {Table} view @param {number} card */
export function naturalCard(view, card) {
  const takes = view.leading || beats(card, view.best);
  if (takes && view.behind) return card;
  const alike = view.distinctActions().filter((one) => suitOf(one) === suitOf(card) && beats(one, view.best) === takes);
  return alike[0];
}

export class CardJudgement {
  #playouts;
  #deals;
  #logits;

  /** It is not ready until it has made its `search`. @param {Table} view @param {Network} network @param {Player} player */
  constructor(view, network, player) {
    const { actions, logits } = opinion(network, view);
    this.#playouts = new Playouts(view, player);
    this.#deals = JUDGEMENT.deals[view.tricksLeft];
    this.#logits = new Map(actions.map((card, n) => [card, JUDGEMENT.trust * (logits[n] - Math.max(...logits))]));
    this.view = view;
    /** The distinct cards, in the network's order. */
    this.ranked = [...this.#logits].sort((a, b) => b[1] - a[1] || 0).map(([card]) => card);
    this.best = this.ranked[0];
  }

  async search() {
    let tried = this.ranked.slice(0, SEARCH.candidates);
    const [fewest, most] = SEARCH.stages;
    for (let deals = 0; deals < this.#deals && tried.length > 1; ) {
      deals = Math.min(deals + Math.min(Math.max(deals, fewest), most), this.#deals);
      for (const card of tried) await this.#playouts.after(card, deals);
      const gains = tried.map((card) => this.#estimate(card, deals).gain);
      this.best = tried[gains.indexOf(Math.max(...gains))];
      tried = tried.filter((card) => {
        const { gain, error } = this.#estimate(card, deals);
        return card === this.best || gain + SEARCH.upperBound * error > SEARCH.minGain * this.view.tricksLeft;
      });
    }
    const natural = naturalCard(this.view, this.best);
    if (natural !== this.best && !(await this.compare(natural)).clear) this.best = natural;
    return this;
  }

  /** A card's gain on the best so far, with the network's logits as the prior. @param {number} card @param {number} deals */
  #estimate(card, deals) {
    const [mine, best] = [card, this.best].map((one) => ({
      outcome: this.#playouts.outcome(one),
      prior: SEARCH.pointsALogit * this.view.tricksLeft * Math.max(Number(this.#logits.get(one)), -SEARCH.window),
    }));
    const [{ total, variance }, weight] = [gaps(mine.outcome, best.outcome, deals), deals + SEARCH.priorDeals];
    return {
      gain: total / weight + (mine.prior - best.prior),
      error: Math.sqrt(variance / weight),
    };
  }

  /** The best card against another, on all the deals. @param {number} card @returns {Promise<Comparison<Outcome>>} */
  async compare(card) {
    const deals = this.#deals;
    const [advised, other] = [
      await this.#playouts.after(this.best, deals),
      await this.#playouts.after(this.view.standIn(card), deals),
    ];
    const { total, variance } = gaps(advised, other, deals);
    const gain = inHundredths(total / deals);
    const clear = gain >= JUDGEMENT.leastGain && gain > JUDGEMENT.errors * Math.sqrt(variance / deals);
    return { advised, other, gain, clear };
  }
}
