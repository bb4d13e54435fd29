// The level and every rule of the match in play, and what is different in the next one.

import { isChanged } from "../engine/rules.js";
import { byId, fill, h } from "./dom.js";
import { GROUPS, RULE_WORDS, valueWords } from "./rule-words.js";
import { open } from "./screens.js";
import { capital } from "./words.js";

/** @typedef {Pick<import("../save.js").Settings, "level" | "rules">} Terms */

/** @param {string} label @param {string} now @param {string} next @param {string} [help] */
const row = (label, now, next, help) =>
  h(
    "div",
    "setting",
    h("dt", {}, label, help && h("small", {}, help)),
    h("dd", {}, h("b", {}, now), next !== now && h("small", "pending", `Next match: ${next.toLowerCase()}`)),
  );

/** @param {Terms} now @param {Terms} next */
export function showTerms(now, next) {
  const names = Object.values(GROUPS).flat();
  const own = names.filter((name) => isChanged(now.rules, name));
  const usual = names.filter((name) => !own.includes(name));
  /** @param {typeof names} some @param {boolean} explained */
  const list = (some, explained) =>
    some.map((name) => {
      const { label, help } = RULE_WORDS[name];
      return row(label, valueWords(now.rules, name), valueWords(next.rules, name), explained ? help : undefined);
    });
  fill(
    byId("terms-body"),
    h("dl", {}, row("Opponents", capital(now.level), capital(next.level)), ...list(own, true)),
    h("h3", {}, own.length ? "The rest is standard" : "Standard rules"),
    h("dl", {}, ...list(usual, false)),
  );
  open("terms");
}
