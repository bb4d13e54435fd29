// A match's scores, a round to a row.

import { leaders, SEATS, STEPS, score } from "../engine/table.js";
import { h } from "./dom.js";
import { tally } from "./seat.js";
import { points } from "./words.js";

/** @import { Table } from "../engine/table.js" */

/** @param {Table | undefined} table @param {number} seat */
function cell(table, seat) {
  if (!table) return h("td");
  if (table.step < STEPS) return h("td", {}, tally(table, seat));
  const [call, won] = [table.calls[seat], table.won[seat]];
  const tricks = h("small", { role: "img", ariaLabel: `called ${call}, won ${won}` }, `${won}/${call}`);
  return h("td", won < call ? "missed" : "", h("b", {}, points(score(table.rules, call, won), table.rules)), tricks);
}

/** @param {Table[]} rounds The latest position of each round so far. @param {string[]} names */
export function scoreTable(rounds, names) {
  const table = rounds[rounds.length - 1];
  const first = table.round || table.step === STEPS ? leaders(table) : [];
  const lead = (/** @type {number} */ seat) => (first.includes(seat) ? "leader" : "");
  const rows = Array.from({ length: Math.max(rounds.length, Math.min(table.rules.rounds, 5)) }, (_, n) =>
    h("tr", {}, h("th", { scope: "row" }, String(n + 1)), ...SEATS.map((seat) => cell(rounds[n], seat))),
  );
  const heads = SEATS.map((seat) => h("th", { scope: "col", className: lead(seat) }, names[seat]));
  const totals = SEATS.map((seat) => h("td", lead(seat), h("b", {}, points(table.totals[seat], table.rules))));
  return h(
    "table",
    "scores",
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Round"), ...heads)),
    h("tbody", {}, ...rows),
    h("tfoot", {}, h("tr", {}, h("th", { scope: "row" }, "Total"), ...totals)),
  );
}
