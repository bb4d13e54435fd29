// The score sheet, and the match as a file.

import { latest } from "../engine/match.js";
import { leaders, SEATS, STEPS, score } from "../engine/table.js";
import { byId, fill, h } from "./dom.js";
import { rulesSummary } from "./settings.js";
import { bigCallWords, NAMES, points, result } from "./words.js";

/** @import { Match } from "../engine/match.js" */
/** @import { Table } from "../engine/table.js" */

/** @param {Table | undefined} table The round's last position, if it has begun. @param {number} seat */
function cell(table, seat) {
  if (table?.step !== STEPS) return h("td");
  const [call, won] = [table.calls[seat], table.won[seat]];
  const tricks = h("small", { role: "img", ariaLabel: `called ${call}, won ${won}` }, `${won}/${call}`);
  return h("td", won < call ? "missed" : "", h("b", {}, points(score(table.rules, call, won), table.rules)), tricks);
}

/** @param {Match} match */
function scoreTable({ rounds, rules, table }) {
  const first = table.round || table.step === STEPS ? leaders(table) : [];
  const lead = (/** @type {number} */ seat) => (first.includes(seat) ? "leader" : "");
  const rows = Array.from({ length: Math.max(rounds.length, Math.min(rules.rounds, 5)) }, (_, n) => {
    const cells = SEATS.map((seat) => cell(rounds[n] && latest(rounds[n]), seat));
    return h("tr", {}, h("th", { scope: "row" }, String(n + 1)), ...cells);
  });
  const names = SEATS.map((seat) => h("th", { scope: "col", className: lead(seat) }, NAMES[seat]));
  const totals = SEATS.map((seat) => h("td", lead(seat), h("b", {}, points(table.totals[seat], rules))));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Round"), ...names)),
    h("tbody", {}, ...rows),
    h("tfoot", {}, h("tr", {}, h("th", { scope: "row" }, "Total"), ...totals)),
  );
}

/** @param {Match} match @param {boolean} coached Whether a review can be had. */
export function showSheet(match, coached) {
  const { table, rules, over } = match;
  const [ended, dialog, body] = [table.step === STEPS, byId("sheet", HTMLDialogElement), byId("sheet-body")];
  const tied = ended && table.round + 1 >= rules.rounds;
  const title = tied ? "A tie for first" : ended ? `After round ${table.round + 1}` : "Scores";
  byId("sheet-title").textContent = over ? result(table, NAMES) : title;
  byId("next").textContent = over ? "Play again" : tied ? "Extra round" : ended ? "Next round" : "Play on";
  byId("open-review").hidden = !coached || !(ended || table.round);
  const notes = [
    "Small figures are tricks won / called.",
    rulesSummary(rules),
    rules.overtricks === "nothing" && "Extra tricks score nothing.",
    bigCallWords(rules),
  ];
  fill(body, scoreTable(match), h("p", "aside", notes.filter(Boolean).join(" ")));
  dialog.classList.toggle("final", over);
  dialog.showModal();
  body.querySelectorAll("tbody tr")[table.round].scrollIntoView({ block: "center" });
  byId("next").focus();
}

/** @param {Match} match */
export function download(match) {
  const file = new Blob([`${JSON.stringify(match.toRecord())}\n`], { type: "application/jsonl" });
  const link = h("a", {
    href: URL.createObjectURL(file),
    download: `callbreak-${new Date().toISOString().slice(0, 10)}.jsonl`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
