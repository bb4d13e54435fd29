// The bar above the table: the round, the level and the rules, or the way out of practice.

import { byId, fill, h } from "./dom.js";
import { houseRules } from "./rule-words.js";
import { capital, roundName } from "./words.js";

/** @param {import("../game.js").Sitting} sitting */
export function drawBar({ match: { table, rules }, level, practice }) {
  byId("round").textContent = practice ? "Practice" : roundName(table);
  const brief = houseRules(rules, 10).replace("Standard rules", "Standard");
  fill(byId("open-terms"), `${capital(level)} · `, h("span", "brief", brief), h("span", "full", houseRules(rules)));
  for (const id of ["open-menu", "open-sheet", "open-terms"]) byId(id).hidden = practice;
  for (const id of ["leave-practice", "unscored"]) byId(id).hidden = !practice;
}
