// The coach's reviews of your rounds. Each is worked out once, and their costs go into the history.

import { reviewRound } from "./engine/coach.js";
import { Match } from "./engine/match.js";
import { keptMatches, noteLoss } from "./history.js";
import { NAMES, YOU } from "./view/words.js";

/** @import { Mistake } from "./engine/coach.js" */
/** @import { Round } from "./engine/match.js" */
/** @import { Network } from "./engine/network.js" */

/** @param {Mistake[]} mistakes */
export const totalCost = (mistakes) => mistakes.reduce((sum, { cost }) => sum + Math.round(100 * cost), 0) / 100;

export class Reviews {
  /** @type {Map<string, Promise<Mistake[]>>} */
  #known = new Map();

  /** @param {Network} network */
  constructor(network) {
    this.network = network;
  }

  /** @param {Round} round */
  of(round) {
    const key = `${round.tables[0].hand} ${round.actions}`;
    const review = this.#known.get(key) ?? reviewRound(this.network, round, YOU, NAMES);
    this.#known.set(key, review);
    return review;
  }

  /** Review the kept matches that lack one, newest first. @param {() => void} [noted] Called after each. */
  async catchUp(noted) {
    const waiting = keptMatches().filter(({ lost }) => lost === null);
    for (const { id, match } of waiting.reverse()) {
      try {
        const mistakes = [];
        for (const round of Match.fromRecord(match).rounds) mistakes.push(...(await this.of(round)));
        noteLoss(id, totalCost(mistakes));
        noted?.();
      } catch {
        // A damaged record says what is wrong with it when it is opened.
      }
    }
  }
}
