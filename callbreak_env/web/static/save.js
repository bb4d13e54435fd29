// The settings and the match, kept in the browser's storage after every move.

import { PRESETS } from "./engine/constants.js";
import { Match } from "./engine/match.js";
import { asRules, storedForm } from "./engine/rules.js";
import { giveWayTo, keep } from "./history.js";
import { Slot } from "./storage.js";
import { notify } from "./view/dom.js";
import { LEVELS } from "./view/words.js";

const SPEEDS = /** @type {const} */ (["slow", "normal", "fast"]);

/** @import { Rules } from "./engine/rules.js" */
/** @typedef {typeof LEVELS[number]} Level */
/**
 * @typedef {object} Settings
 * @property {Level} level For the next match, like the rules.
 * @property {Rules} rules
 * @property {typeof SPEEDS[number]} speed
 * @property {boolean} sounds
 * @property {boolean} autoplay Whether a forced card plays itself.
 * @property {string[]} lessons Those that are still to come.
 */
/** @typedef {{ settings: Settings, level: Level, match: Match | null }} Save `level` is that of the match. */

/** @returns {Save} */
export const freshSave = () => ({
  settings: { level: "hard", speed: "normal", rules: PRESETS.standard, sounds: false, autoplay: false, lessons: [] },
  level: "hard",
  match: null,
});

/** @type {Slot<Save>} */
const slot = new Slot("", 1, "The saved game", ({ settings: given, level, match }) => {
  const settings = { ...freshSave().settings, ...given, rules: asRules(given.rules) };
  const known = [level, settings.level].every((name) => LEVELS.includes(name)) && SPEEDS.includes(settings.speed);
  if (!known || !Array.isArray(settings.lessons)) throw new Error("damaged");
  return { settings, level, match: match === null ? null : Match.fromRecord(match) };
});

/** The save, or null on a first visit. */
export function load() {
  const save = slot.read();
  if (save?.match?.over) keep(save.match, save.level);
  return save;
}

let warned = false;

/** A finished match also goes into the history. @param {Save} save */
export function store({ settings, level, match }) {
  const rules = storedForm(settings.rules);
  const write = () => slot.write({ settings: { ...settings, rules }, level, match: match?.toRecord() ?? null });
  let outcome = write();
  if (outcome === "full") outcome = giveWayTo(write);
  if (outcome !== "saved" && !warned)
    notify(`This browser’s storage is ${outcome}, so the match is not being saved. Play on, but keep this tab open.`);
  warned = outcome !== "saved";
  if (match?.over) keep(match, level);
}

/** Keeps two tabs on one match, so that the stale one cannot undo moves. @param {(save: Save) => void} adopt */
export function onOtherTabSave(adopt) {
  window.addEventListener("storage", ({ key, newValue }) => {
    if (key !== slot.key || newValue === null) return;
    try {
      adopt(slot.parse(newValue));
    } catch {
      // A save that this release cannot read: play on with the match in hand.
    }
  });
}
