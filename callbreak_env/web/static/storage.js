// What the browser keeps: the settings and the match, after every move, and the finished matches.
// Each is versioned JSON in a storage that may be full, blocked or damaged.

import { PRESETS } from "./engine/constants.js";
import { latest, Match } from "./engine/match.js";
import { asRules, isObject, quoted } from "./engine/rules.js";
import { notify } from "./view/dom.js";
import { LEVELS, YOU } from "./view/words.js";

/** @import { Rules } from "./engine/rules.js" */

const HOME = `callbreak ${new URL(".", import.meta.url).pathname}`; // each copy of the game on a host has its own

class TooNew extends Error {}

/** @template T */
class Slot {
  /**
   * @param {string} suffix Of its key. @param {number} version @param {string} title What a message calls it.
   * @param {(fields: ReturnType<typeof JSON.parse>) => T} check Throws if the fields are damaged.
   */
  constructor(suffix, version, title, check) {
    this.key = HOME + suffix;
    this.version = version;
    this.title = title;
    this.check = check;
  }

  /** @param {string} text */
  parse(text) {
    const { version, ...fields } = JSON.parse(text);
    if (version > this.version) throw new TooNew(`is of version ${quoted(version)}, newer than this release`);
    if (version !== this.version) throw new Error("damaged");
    return this.check(fields);
  }

  /** What is stored, or null. What cannot be read is set aside, and the player is told. */
  read() {
    const text = this.#text();
    try {
      return text === null ? null : this.parse(text);
    } catch (error) {
      notify(`${this.title} ${error instanceof TooNew ? error.message : "is damaged"}, so it has been set aside.`);
      this.clear();
      put(`${this.key} unreadable`, String(text));
      return null;
    }
  }

  /** @param {object} fields */
  write(fields) {
    return put(this.key, JSON.stringify({ version: this.version, ...fields }));
  }

  clear() {
    localStorage.removeItem(this.key);
  }

  #text() {
    try {
      return localStorage.getItem(this.key);
    } catch {
      return null; // it is blocked, and the first write will say so
    }
  }
}

/** @param {string} key @param {string} text @returns {"saved" | "full" | "blocked"} */
function put(key, text) {
  try {
    localStorage.setItem(key, text);
    return "saved";
  } catch (error) {
    return error instanceof DOMException && error.name === "QuotaExceededError" ? "full" : "blocked";
  }
}

export const KEPT_MATCHES = 100;

/**
 * A match's record, with the figures that Progress shows, so that it need not replay them all.
 * @typedef {object} Kept
 * @property {string} id
 * @property {string} finished An ISO date and time.
 * @property {Level} level
 * @property {number} place Yours, from 1.
 * @property {number} rounds
 * @property {number} made The rounds in which you made your call.
 * @property {number | null} lost The points that your mistakes cost, before `score_scale`. Null until reviewed.
 * @property {object} match
 */

/** @param {Kept} kept */
const isSound = ({ id, finished, level, place, rounds, made, lost, match }) =>
  typeof id === "string" &&
  LEVELS.includes(level) &&
  [Date.parse(finished), place, rounds, made, lost ?? 0].every(Number.isFinite) &&
  isObject(match);

const finishedMatches = new Slot(
  " history",
  1,
  "Your history of matches",
  (/** @type {{ matches: Kept[] }} */ { matches }) => {
    if (!matches.every(isSound)) throw new Error("damaged");
    return matches;
  },
);

export const keptMatches = () => finishedMatches.read() ?? [];

let toldOfDrops = false;

/** Store as many of the newest as there is room for. @param {Kept[]} matches */
function storeNewest(matches) {
  let dropped = 0;
  while (dropped < matches.length && finishedMatches.write({ matches: matches.slice(dropped) }) === "full")
    dropped += 1;
  if (!dropped || toldOfDrops) return;
  const outcome = dropped < matches.length ? "has dropped its oldest matches" : "cannot keep your matches";
  notify(`This browser’s storage is full, so Progress ${outcome}.`);
  toldOfDrops = true;
}

/** Add a finished match, unless it is there already. @param {Match} match @param {Level} level */
function keep(match, level) {
  const [matches, ends] = [keptMatches(), match.rounds.map(latest)];
  if (matches.some(({ id }) => id === match.id)) return;
  matches.push({
    id: match.id,
    finished: new Date().toISOString(),
    level,
    place: match.table.placeOf(YOU),
    rounds: ends.length,
    made: ends.filter(({ calls, won }) => won[YOU] >= calls[YOU]).length,
    lost: null,
    match: match.toRecord(),
  });
  storeNewest(matches.slice(-KEPT_MATCHES));
}

/** @param {string} id @param {number} lost */
export function noteLoss(id, lost) {
  storeNewest(keptMatches().map((kept) => (kept.id === id ? { ...kept, lost } : kept)));
}

/** The finished matches give way to the one in play: let `write` have the history's room, then put back what still fits. @template T @param {() => T} write */
function giveWayTo(write) {
  const matches = keptMatches();
  finishedMatches.clear();
  const outcome = write();
  storeNewest(matches);
  return outcome;
}

const SPEEDS = /** @type {const} */ (["slow", "normal", "fast"]);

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
const savedGame = new Slot("", 1, "The saved game", ({ settings: given, level, match }) => {
  const settings = { ...freshSave().settings, ...given, rules: asRules(given.rules) };
  const known = [level, settings.level].every((name) => LEVELS.includes(name)) && SPEEDS.includes(settings.speed);
  if (!known || !Array.isArray(settings.lessons)) throw new Error("damaged");
  return { settings, level, match: match === null ? null : Match.fromRecord(match) };
});

/** The save, or null on a first visit. */
export function load() {
  const save = savedGame.read();
  if (save?.match?.over) keep(save.match, save.level);
  return save;
}

let toldUnsaved = false;

/** A finished match also goes into the history. @param {Save} save */
export function store({ settings, level, match }) {
  const write = () => savedGame.write({ settings, level, match: match?.toRecord() ?? null });
  let outcome = write();
  if (outcome === "full") outcome = giveWayTo(write);
  if (outcome !== "saved" && !toldUnsaved)
    notify(`This browser’s storage is ${outcome}, so the match is not being saved. Play on, but keep this tab open.`);
  toldUnsaved = outcome !== "saved";
  if (match?.over) keep(match, level);
}

/** Keeps two tabs on one match, so that the stale one cannot undo moves. @param {(save: Save) => void} adopt */
export function onOtherTabSave(adopt) {
  window.addEventListener("storage", ({ key, newValue }) => {
    if (key !== savedGame.key || newValue === null) return;
    try {
      adopt(savedGame.parse(newValue));
    } catch {
      // A save that this release cannot read: play on with the match in hand.
    }
  });
}
