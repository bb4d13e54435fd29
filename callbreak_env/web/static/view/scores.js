// Scores: a seat's tricks against its call, the score sheet, and the finish of a match.

import { latest } from "../engine/match.js";
import { SEATS } from "../engine/table.js";
import { counted, NAMES, ordinal, points, result, scoringWords, YOU } from "../engine/words.js";
import { levelName } from "../opponents.js";
import { animate, byId, fill, h, place } from "./dom.js";
import { rulesSummary } from "./house-rules.js";
import { open } from "./screens.js";

/** @import { Match } from "../engine/match.js" */
/** @import { Table } from "../engine/table.js" */

/** Tricks against the call, such as 2/3, marked once it is made or out of reach. @param {Table} table @param {number} seat */
export function tally(table, seat) {
  const [call, won, left] = [table.calls[seat], table.won[seat], table.tricksLeft];
  const called = table.step > table.seatAfter(0, seat - table.opener);
  if (!call)
    return h(
      "span",
      { className: "tally", role: "img", ariaLabel: called ? "call hidden" : "no call yet" },
      called ? "?" : "–",
    );
  const [state, mark] = won >= call ? ["made", "✓"] : won + left < call ? ["missed", "✗"] : ["", ""];
  const words = `called ${call}, won ${counted(won, "trick")}`;
  const text = table.calling ? `Call ${call}` : `${won}/${call}${mark && ` ${mark}`}`;
  return h("span", { className: `tally ${state}`, role: "img", ariaLabel: words }, text);
}

/** @param {Table | undefined} table @param {number} seat */
export function scoreCell(table, seat) {
  if (!table) return h("td");
  if (!table.over) return h("td", {}, tally(table, seat));
  const [call, won] = [table.calls[seat], table.won[seat]];
  const tricks = h("small", { role: "img", ariaLabel: `called ${call}, won ${won}` }, `${won}/${call}`);
  return h("td", won < call ? "missed" : "", h("b", {}, points(table.scoreOf(seat), table.rules)), tricks);
}

/** @param {string} label @param {(seat: number) => Node} cell */
export const seatsRow = (label, cell) => h("tr", {}, h("th", { scope: "row" }, label), ...SEATS.map(cell));

/** @param {Table[]} rounds The latest position of each round so far. @param {(string | Node)[]} names */
export function scoreTable(rounds, names) {
  const table = rounds[rounds.length - 1];
  const first = table.round || table.over ? table.leaders : [];
  const lead = (/** @type {number} */ seat) => (first.includes(seat) ? "leader" : "");
  const rows = Array.from({ length: Math.max(rounds.length, Math.min(table.rules.rounds, 5)) }, (_, n) =>
    seatsRow(String(n + 1), (seat) => scoreCell(rounds[n], seat)),
  );
  const heads = SEATS.map((seat) => h("th", { scope: "col", className: lead(seat) }, names[seat]));
  const totals = SEATS.map((seat) => h("td", lead(seat), h("b", {}, points(table.totals[seat], table.rules))));
  return h(
    "table",
    "scores",
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Round"), ...heads)),
    h("tbody", {}, ...rows),
    h(
      "tfoot",
      {},
      seatsRow("Total", (seat) => totals[seat]),
    ),
  );
}

const CONFETTI = 60;

/** @param {Table} table */
function podium(table) {
  const steps = [...SEATS]
    .sort((a, b) => table.totals[b] - table.totals[a])
    .map((seat) => {
      const rank = table.placeOf(seat);
      const step = h("li", seat === YOU ? "yours" : "", h("span", {}, NAMES[seat]), h("b", {}, ordinal(rank)));
      return place(step, { place: rank });
    });
  return h("ol", { className: "podium", ariaLabel: "Places" }, ...steps);
}

/** The steps rise, last place first, and confetti falls on a win of yours. @param {boolean} won */
export function celebrate(won) {
  byId("sheet")
    .querySelectorAll(".podium li")
    .forEach((step, n) => {
      const frames = [{ translate: "0 100%", opacity: 0 }, {}];
      animate(step, frames, { duration: 400, delay: 220 * (3 - n), fill: "backwards" });
    });
  if (!won) return;
  const pieces = Array.from({ length: CONFETTI }, (_, n) => place(h("i"), { x: (n + 0.5) / CONFETTI, hue: 47 * n }));
  byId("confetti").replaceChildren(...pieces);
  for (const piece of pieces) {
    const [drift, turns] = [120 * Math.random() - 60, 4 * Math.random() - 2];
    const frames = [{}, { transform: `translate(${drift}px, 105vh) rotate3d(1, 1, 1, ${turns}turn)` }];
    animate(piece, frames, { duration: 1800 + 1400 * Math.random(), delay: 900 * Math.random(), easing: "ease-in" });
  }
}

/** @param {Match} match @param {string} level @param {{ coached: boolean, unasked: boolean, lasting: boolean }} how */
export function showSheet({ table, rounds, rules, over }, level, { coached, unasked, lasting }) {
  const [ended, body] = [table.over, byId("sheet-body")];
  const tied = ended && table.round + 1 >= rules.rounds;
  const title = tied ? "A tie for first" : ended ? `After round ${table.round + 1}` : "Scores";
  byId("sheet-title").textContent = over ? result(table, NAMES) : title;
  byId("next").textContent = over ? "Play again" : tied ? "Extra round" : ended ? "Next round" : "Play on";
  byId("open-review").hidden = !coached || !(ended || table.round);
  byId("download").hidden = !(ended || table.round);
  const seen = rounds.map((round) => latest(round).view(YOU));
  const notes = [`3/2 means won 3, called 2. ${scoringWords(rules)}`, `${levelName(level)} · ${rulesSummary(rules)}`];
  if (over && !lasting) notes.push("This browser may erase your matches. Download a copy from Progress.");
  fill(body, over && podium(table), scoreTable(seen, NAMES), h("p", "aside", notes.join("\n")));
  byId("sheet").classList.toggle("final", over);
  open("sheet", unasked);
  if (over) body.scrollTop = 0;
  else body.querySelectorAll("tbody tr")[table.round].scrollIntoView({ block: "center" });
  byId(over ? "sheet-title" : "next").focus(); // one Enter too many must not start another match
}
