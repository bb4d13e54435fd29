// What one move costs against another: the twin of search/costs.py, which gives the very same numbers.

import { CALL_ZERO } from "./cards.js";
import { Dealer } from "./coach-deals.js";
import { Playout } from "./coach-playout.js";
import { seatView } from "./observation.js";
import { CALLS, score } from "./table.js";

/** @import { Table } from "./table.js" */

const [DEALS, LEAST_COST, ERRORS] = [1000, 0.15, 3];
const SLICE = 25; // milliseconds of work, after which the page has its turn

/** The mover's margin in thirtieths of a point. @param {Table} view @param {number} action @param {Int32Array} won */
function margin({ rules, step, turn, calls }, action, won) {
  let total = 0;
  for (let seat = 0; seat < 4; seat++) {
    const call = seat === turn && step < CALLS ? action - CALL_ZERO : calls[seat];
    total += (seat === turn ? 3 : -1) * score(rules, call, won[seat]);
  }
  return total;
}

/**
 * The points that `played` loses against `better`, or 0 if they are too close to call.
 * @param {Table} table @param {number} played @param {number} better
 */
export async function costOf(table, played, better) {
  const view = seatView(table, table.turn);
  const [dealer, playout, hands] = [new Dealer(view), new Playout(view), new Int32Array(16)];
  /** @param {number} action */
  const after = (action) => margin(view, action, playout.tricksAfter(hands, action));
  let [sum, squares, due] = [0, 0, 0];
  for (let n = 0; n < DEALS; n++) {
    if (performance.now() >= due) {
      await new Promise((resolve) => setTimeout(resolve));
      due = performance.now() + SLICE;
    }
    dealer.deal(hands);
    const loss = after(better) - after(played);
    sum += loss;
    squares += loss * loss;
  }
  const cost = Math.floor((10 * sum) / (3 * DEALS) + 0.5) / 100;
  return cost >= LEAST_COST && sum > ERRORS * Math.sqrt(squares - (sum * sum) / DEALS) ? cost : 0;
}
