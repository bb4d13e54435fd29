// Why one call and not another, by the forecast that the call pad shows. tests/web/coaching.py reads each sentence back.

import { CALL_ZERO, has, SPADE, SUITS, size } from "./cards.js";
import { WIN } from "./constants.js";
import { isClose } from "./judgement.js";
import { atStake, passingCall, standing } from "./standings.js";
import { capital, fitted, percent, points, some } from "./words.js";

/** @import { CallJudgement, Comparison, Prospect } from "./judgement.js" */
/** @import { Table } from "./table.js" */

const [KING, ACE] = [11, 12];

/** One who trails in the last round asks why not the call that passes the leader. @param {CallJudgement} judgement */
export function obviousCall({ view, prospects: [best, second] }) {
  const passing = (atStake(view) && passingCall(view)) || 0;
  return passing > best.call ? CALL_ZERO + passing : second.action;
}

/** @param {Table} view @param {string[]} names @param {Comparison<Prospect>} comparison */
function reasonFor(view, names, { advised: a, other: b }) {
  const [mine, theirs] = [a, b].map((one) => points(Math.round(one.score), view.rules));
  const scores = `a call of ${a.call} scores about ${mine} on average, and ${b.call} about ${theirs}.`;
  if (!atStake(view)) {
    const [aces, kings] = [ACE, KING].map((rank) => SUITS.filter((suit) => has(view.held(suit), rank)).length);
    return `With ${some(aces, "ace")}, ${some(kings, "king")} and ${some(size(view.held(SPADE)), "spade")}, ${scores}`;
  }
  const forTheMatch = 2 * atStake(view) * WIN * (a.wins - b.wins) > a.worth - b.worth;
  const [often, otherwise] = [a, b].map((one) => percent(one.wins));
  const instead = forTheMatch
    ? often !== otherwise && `wins more matches: ${often} to ${otherwise}`
    : mine !== theirs && `scores more: ${mine} to ${theirs}`;
  if (b.call === passingCall(view) && b.call > a.call && instead) {
    return `${standing(view, names)} But you make ${b.call} about ${percent(b.made)} of the time, and ${a.call} ${instead}.`;
  }
  const wins = `you win the match about ${often} of the time with ${a.call}, and ${otherwise} with ${b.call}.`;
  return `${standing(view, names)} ${capital(forTheMatch ? wins : scores)}`;
}

/** @param {Table} view @param {string[]} names @param {Comparison<Prospect>} comparison */
export const callHint = (view, names, comparison) =>
  fitted(
    reasonFor(view, names, comparison),
    isClose(comparison) && `A call of ${comparison.other.call} is about as good.`,
  );

/** @param {Table} view @param {string[]} names @param {Comparison<Prospect>} comparison */
export function callReview(view, names, comparison) {
  const [reason, { advised, other }] = [reasonFor(view, names, comparison), comparison];
  const { call, made } = advised.call > other.call ? advised : other;
  const chance = `make ${call} about ${percent(made)} of the time`;
  return reason.includes(chance) ? reason : `${reason} You ${chance}.`;
}
