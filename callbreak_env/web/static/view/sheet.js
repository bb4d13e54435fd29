// The score sheet of the match in play.

import { latest } from "../engine/match.js";
import { seatView } from "../engine/observation.js";
import { STEPS } from "../engine/table.js";
import { byId, fill, h } from "./dom.js";
import { podium } from "./finish.js";
import { rulesSummary } from "./rule-words.js";
import { scoreTable } from "./score-table.js";
import { open } from "./screens.js";
import { capital, NAMES, result, YOU } from "./words.js";

/** @import { Match } from "../engine/match.js" */

/** @param {Match} match @param {string} level @param {{ coached: boolean, unasked: boolean }} how */
export function showSheet({ table, rounds, rules, over }, level, { coached, unasked }) {
  const [ended, body] = [table.step === STEPS, byId("sheet-body")];
  const tied = ended && table.round + 1 >= rules.rounds;
  const title = tied ? "A tie for first" : ended ? `After round ${table.round + 1}` : "Scores";
  byId("sheet-title").textContent = over ? result(table, NAMES) : title;
  byId("next").textContent = over ? "Play again" : tied ? "Extra round" : ended ? "Next round" : "Play on";
  byId("open-review").hidden = !coached || !(ended || table.round);
  const seen = rounds.map((round) => seatView(latest(round), YOU));
  const notes = `3/2 means won 3, called 2.\n${capital(level)} · ${rulesSummary(rules)}`;
  fill(body, over && podium(table), scoreTable(seen, NAMES), h("p", "aside", notes));
  byId("sheet").classList.toggle("final", over);
  open("sheet", unasked);
  if (over) body.scrollTop = 0;
  else body.querySelectorAll("tbody tr")[table.round].scrollIntoView({ block: "center" });
  byId(over ? "sheet-title" : "next").focus(); // one Enter too many must not start another match
}
