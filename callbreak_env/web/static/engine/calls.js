// What a call is worth: the twin of policy/calls.py.

import { CALL_TEMPERATURE, LAST_CALL_WEIGHT, RIVAL, WIN } from "./constants.js";
import { SEATS, score } from "./table.js";

/** @import { Table } from "./table.js" */

/** The largest lead, in tenths, that Python can read from the network's inputs. */
const FARTHEST = 290;

/**
 * The mover's chance of ending a last round ahead of all three rivals.
 * @param {Table} view @param {number} call @param {number} won
 */
export function chanceToWin({ rules, turn, totals, calls }, call, won) {
  return SEATS.filter((seat) => seat !== turn).reduce((chance, seat) => {
    const theirs = calls[seat] || Math.max(RIVAL.call, rules.min_call);
    const lead = Math.min(Math.max(totals[turn] - totals[seat], -FARTHEST), FARTHEST) + score(rules, call, won);
    const [ifMade, ifMissed] = [Math.min(theirs + 1, 13), 0].map((tricks) =>
      Math.tanh((lead - score(rules, theirs, tricks)) / RIVAL.spreads[calls[seat] ? 0 : 1]),
    );
    const makes = Math.tanh(Math.max(13 - won - theirs, 0) / RIVAL.room);
    return (chance * (1 + makes * ifMade + (1 - makes) * ifMissed)) / 2;
  }, 1);
}

/** The share of the mover's logits that the match decides. @param {Table} view */
export const matchShare = ({ calling, round, rules }) => (calling && round >= rules.rounds - 1 ? LAST_CALL_WEIGHT : 0);

/**
 * The call's expected score and its correction, blended in the last round with its chance of winning the match.
 * @param {Table} view @param {number} call @param {number[]} forecast @param {number} correction
 */
export function callLogit(view, call, forecast, correction) {
  /** @param {(won: number) => number} value */
  const expected = (value) => forecast.reduce((sum, chance, won) => sum + chance * value(won), 0);
  const usual = expected((won) => score(view.rules, call, won)) / 10 / CALL_TEMPERATURE + correction;
  if (!matchShare(view)) return usual;
  const winning = (WIN * expected((won) => chanceToWin(view, call, won))) / CALL_TEMPERATURE;
  return usual + matchShare(view) * (winning - usual);
}
