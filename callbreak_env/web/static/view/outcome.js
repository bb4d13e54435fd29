// How a round of practice came out, beside the round as it was played.

import { score } from "../engine/table.js";
import { byId, fill, h } from "./dom.js";
import { open } from "./screens.js";
import { points, YOU } from "./words.js";

/** @import { Table } from "../engine/table.js" */

/** @param {Table} table */
const yourScore = ({ rules, calls, won }) => score(rules, calls[YOU], won[YOU]);

/** @param {string} label @param {Table} table */
const row = (label, table) =>
  h(
    "div",
    "setting",
    h("dt", {}, label, h("small", {}, `You called ${table.calls[YOU]} and won ${table.won[YOU]}.`)),
    h("dd", {}, h("b", {}, points(yourScore(table), table.rules))),
  );

/** @param {Table} practice @param {Table} real @param {boolean} unasked */
export function showOutcome(practice, real, unasked) {
  const gain = Math.sign(yourScore(practice) - yourScore(real));
  byId("outcome-title").textContent = ["Worse this time", "The same score", "Better this time"][gain + 1];
  fill(byId("outcome-rows"), row("This time", practice), row("In the match", real));
  open("outcome", unasked);
}
