// The settings and the match, kept in the browser's storage after every move.

import { PRESETS } from "./engine/constants.js";
import { Match } from "./engine/match.js";
import { asRules, quoted, storedForm } from "./engine/rules.js";
import { notify } from "./view/dom.js";

const VERSION = 1;
const KEY = `callbreak ${new URL(".", import.meta.url).pathname}`; // one save for each copy of the game on a host
const LEVELS = /** @type {const} */ (["easy", "normal", "hard"]);
const SPEEDS = /** @type {const} */ (["slow", "normal", "fast"]);

/** @import { Rules } from "./engine/rules.js" */
/** @typedef {typeof LEVELS[number]} Level */
/**
 * @typedef {object} Save
 * @property {{ level: Level, speed: typeof SPEEDS[number], rules: Rules }} settings
 * @property {Level} level Of the match in hand; the settings are for the next.
 * @property {Match | null} match
 */

/** @returns {Save} */
const fresh = () => ({
  settings: { level: "hard", speed: "normal", rules: PRESETS.standard },
  level: "hard",
  match: null,
});

class NewerSave extends Error {}

/** @param {string} text @returns {Save} */
function parse(text) {
  const { version, settings, level, match } = JSON.parse(text);
  if (version > VERSION) throw new NewerSave(`is of version ${quoted(version)}, newer than this release`);
  const known = [level, settings.level].every((name) => LEVELS.includes(name)) && SPEEDS.includes(settings.speed);
  if (version !== VERSION || !known) throw new Error("damaged");
  return {
    settings: { ...settings, rules: asRules(settings.rules) },
    level,
    match: match === null ? null : Match.fromRecord(match),
  };
}

/** @param {unknown} error */
function cannotSave(error) {
  const cause = error instanceof DOMException && error.name === "QuotaExceededError" ? "full" : "blocked";
  if (!warned)
    notify(`This browser’s storage is ${cause}, so the match is not being saved. Play on, but keep this tab open.`);
  warned = true;
}
let warned = false;

export function load() {
  try {
    const text = localStorage.getItem(KEY);
    try {
      if (text !== null) return parse(text);
    } catch (error) {
      const problem = error instanceof NewerSave ? error.message : "is damaged";
      notify(`The saved game ${problem}, so it has been set aside. You can start a new match.`);
      localStorage.setItem(`${KEY} unreadable`, String(text));
      localStorage.removeItem(KEY);
    }
  } catch (error) {
    cannotSave(error);
  }
  return fresh();
}

/** @param {Save} save */
export function store({ settings, level, match }) {
  const stored = {
    settings: { ...settings, rules: storedForm(settings.rules) },
    level,
    match: match?.toRecord() ?? null,
  };
  try {
    localStorage.setItem(KEY, JSON.stringify({ version: VERSION, ...stored }));
    warned = false;
  } catch (error) {
    cannotSave(error);
  }
}

/** Keeps two tabs on one match, so that the stale one cannot undo moves. @param {(save: Save) => void} adopt */
export function onOtherTabSave(adopt) {
  window.addEventListener("storage", ({ key, newValue }) => {
    if (key !== KEY || newValue === null) return;
    try {
      adopt(parse(newValue));
    } catch {
      // A save that this release cannot read: play on with the match in hand.
    }
  });
}
