// The house rules, under the names that records use.

import { MAX_ROUNDS, PRESETS } from "./constants.js";

/**
 * @typedef {object} Rules
 * @property {number} rounds
 * @property {boolean} must_beat
 * @property {boolean} must_win
 * @property {boolean} must_trump
 * @property {boolean} hidden_calls
 * @property {number} max_call
 * @property {"clockwise" | "anticlockwise"} direction
 * @property {"after_dealer" | "before_dealer"} opener
 * @property {"shared" | "extra_round"} tiebreak
 * @property {number} score_scale
 */

/** The whole numbers from 1. @param {number} last */
export const upTo = (last) => Array.from({ length: last }, (_, n) => n + 1);

/** @type {Record<string, unknown[]>} */
const ALLOWED = {
  rounds: upTo(MAX_ROUNDS),
  must_beat: [false, true],
  must_win: [false, true],
  must_trump: [false, true],
  hidden_calls: [false, true],
  max_call: upTo(13),
  direction: ["clockwise", "anticlockwise"],
  opener: ["after_dealer", "before_dealer"],
  tiebreak: ["shared", "extra_round"],
  score_scale: upTo(100),
};

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Enough of a value from a file to point it out in a message. @param {unknown} value */
export const quoted = (value) => (JSON.stringify(value) ?? "nothing").slice(0, 40);

/** The settings in text such as `stars,must_trump,rounds=3`. @param {string} text */
function spelled(text) {
  const parts = text.toLowerCase().replaceAll("-", "_").replaceAll(" ", "").split(",");
  const preset = parts.find((part) => Object.hasOwn(PRESETS, part));
  const settings = parts
    .filter((part) => part !== preset)
    .map((part) => {
      const [name, value = "true"] = part.split("=");
      return [name, /^(true|false|[1-9]\d*)$/.test(value) ? JSON.parse(value) : value];
    });
  return { ...PRESETS[preset ?? "standard"], ...Object.fromEntries(settings) };
}

/** Checked rules, from their fields or from text; those left out are standard. @param {unknown} rules @returns {Rules} */
export function asRules(rules) {
  const given = typeof rules === "string" ? spelled(rules) : (rules ?? {});
  if (!isObject(given)) throw new Error(`its rules cannot be ${quoted(rules)}`);
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(ALLOWED, name)) throw new Error(`it has an unknown rule, ${quoted(name)}`);
    if (!ALLOWED[name].includes(value)) throw new Error(`the rule ${name} cannot be ${quoted(value)}`);
  }
  return { ...PRESETS.standard, ...given };
}

/** @param {Rules} a @param {Rules} b */
export const sameRules = (a, b) =>
  Object.entries(a).every(([name, value]) => b[/** @type {keyof Rules} */ (name)] === value);
