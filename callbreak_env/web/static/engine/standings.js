// Where a last round leaves the match, if the calls are made. Totals are in tenths.

import { JUDGEMENT, RIVAL } from "./constants.js";
import { legalCalls, SEATS, score } from "./table.js";
import { points, pronouns } from "./words.js";

/** @import { Table } from "./table.js" */

/** The share of a move's worth that the match decides for the coach. @param {Table} view */
export const atStake = ({ round, rules }) => (round + 1 >= rules.rounds ? JUDGEMENT.matchShare : 0);

/** A seat's total if it makes a call that it still can, and no more tricks. @param {Table} view @param {number} seat */
function reachOf({ rules, calls, won, totals, tricksLeft }, seat) {
  const call = calls[seat] || Math.min(Math.max(RIVAL.call, rules.min_call), rules.max_call);
  const tricks = won[seat] + tricksLeft < call ? won[seat] : Math.max(call, won[seat]);
  return { seat, call, total: totals[seat] + score(rules, call, tricks) };
}

/** The one to beat. @param {Table} view */
const leaderOf = (view) =>
  SEATS.filter((seat) => seat !== view.turn)
    .map((seat) => reachOf(view, seat))
    .reduce((best, next) => (next.total > best.total ? next : best));

/** The lowest call that passes the leader with no extra trick, if any does. @param {Table} view */
export const passingCall = (view) =>
  legalCalls(view.rules).find((call) => view.totals[view.turn] + score(view.rules, call, call) > leaderOf(view).total);

/** @param {number} theirs @param {number} mine @param {Table} view */
function gapWords(theirs, mine, { rules }) {
  const gap = `${points(Math.abs(theirs - mine), rules)} ${theirs > mine ? "above" : "below"}`;
  return `${points(theirs, rules)}, ${theirs === mine ? "level with" : gap} your ${points(mine, rules)}`;
}

/** The leader, the gap and, before your call, the call that passes them. @param {Table} view @param {string[]} names */
export function standing(view, names) {
  const { seat, call, total } = leaderOf(view);
  const [name, { them }, mine] = [names[seat], pronouns(names[seat]), view.totals[view.turn]];
  if (!view.calling) return `${name} is on course for ${gapWords(total, reachOf(view, view.turn).total, view)}.`;
  const reach = view.calls[seat] ? `${name}’s call would put ${them}` : `A call of ${call} would put ${name}`;
  const passing = passingCall(view);
  const way = total < mine ? "" : `: ${passing ? `it takes ${passing} to pass` : "no call passes"} ${them}`;
  return `${reach} on ${gapWords(total, mine, view)}${way}.`;
}
