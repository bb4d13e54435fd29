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
 * @property {number} min_call
 * @property {boolean} trump_to_win
 * @property {boolean} no_spade_opening
 * @property {"tenth" | "nothing"} overtricks
 * @property {number} big_call_score
 * @property {"never" | "no_spade" | "no_face" | "either"} redeal
 */

/** The whole numbers from 1. @param {number} last */
export const upTo = (last) => Array.from({ length: last }, (_, n) => n + 1);

/** The whole numbers from `first` to `last`. @param {number} first @param {number} last */
export const span = (first, last) => upTo(last).slice(first - 1);

export const BIG_CALL_SCORES = span(13, 26);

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
  min_call: upTo(13),
  trump_to_win: [false, true],
  no_spade_opening: [false, true],
  overtricks: ["tenth", "nothing"],
  big_call_score: [0, ...BIG_CALL_SCORES],
  redeal: ["never", "no_spade", "no_face", "either"],
};

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Enough of a value from a file to point it out in a message. @param {unknown} value */
export function quoted(value) {
  if (Array.isArray(value)) return "a list"; // which may be nested too deeply to write out
  return isObject(value) ? "an object" : (JSON.stringify(value) ?? "nothing").slice(0, 40);
}

/** The settings in text such as `stars,must_trump,rounds=3`. @param {string} text */
function spelled(text) {
  const parts = text.toLowerCase().replaceAll("-", "_").replaceAll(" ", "").split(",");
  const preset = parts.find((part) => Object.hasOwn(PRESETS, part));
  const settings = parts
    .filter((part) => part !== preset)
    .map((part) => {
      const [name, value = "true"] = part.split("=");
      return [name, /^(true|false|0|[1-9]\d*)$/.test(value) ? JSON.parse(value) : value];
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
  const all = { ...PRESETS.standard, ...given };
  if (all.min_call > all.max_call) throw new Error(`its min_call ${all.min_call} is above max_call ${all.max_call}`);
  return all;
}

/** Whether a rule differs from the standard one. @param {Rules} rules @param {keyof Rules} name */
export const isChanged = (rules, name) => rules[name] !== PRESETS.standard[name];

export const RULE_NAMES = /** @type {(keyof Rules)[]} */ (Object.keys(ALLOWED));

/** The rules that presets are about: those on which any two of them differ. */
const PRESET_RULES = RULE_NAMES.filter((name) => Object.values(PRESETS).some((preset) => isChanged(preset, name)));

/** The name of the preset that `rules` follow, if any. @param {Rules} rules */
export const presetOf = (rules) =>
  Object.keys(PRESETS).find((preset) => PRESET_RULES.every((name) => PRESETS[preset][name] === rules[name]));

/** `rules`, changed only in what presets are about. @param {Rules} rules @param {string} preset @returns {Rules} */
export function withPreset(rules, preset) {
  const changed = { ...rules, ...Object.fromEntries(PRESET_RULES.map((name) => [name, PRESETS[preset][name]])) };
  return { ...changed, min_call: Math.min(changed.min_call, changed.max_call) };
}
