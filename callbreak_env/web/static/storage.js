// What the browser keeps: the settings and the match, after every move, and the finished matches.
// Each is versioned JSON in a storage that may be full, blocked or damaged.

import { PRESETS } from "./engine/constants.js";
import { latest, Match } from "./engine/match.js";
import { asRules, isObject, quoted, upTo } from "./engine/rules.js";
import { YOU } from "./engine/words.js";
import { isLevel } from "./opponents.js";
import { notify, tell, withdraw } from "./view/dom.js";
import { LESSONS } from "./view/lessons.js";

/** @import { Rules } from "./engine/rules.js" */
/** @import { Level } from "./opponents.js" */

const HOME = `callbreak ${new URL(".", import.meta.url).pathname}`; // each copy of the game on a host has its own

class TooNew extends Error {}

/** @template T */
class Slot {
  /**
   * @param {string} suffix Of its key. @param {number} version @param {string} title What a message calls it.
   * @param {(fields: ReturnType<typeof JSON.parse>, version: number) => T} check Reads any version up to the
   * newest, and throws if the fields are damaged.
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
    if (!upTo(this.version).includes(version)) throw new Error("damaged");
    return this.check(fields, version);
  }

  /** What is stored, or null. What cannot be read is set aside, and the player is told. */
  read() {
    const text = get(this.key);
    try {
      return text === null ? null : this.parse(text);
    } catch (error) {
      const fault = error instanceof TooNew ? error.message : "is damaged";
      tell("Set aside", `${this.title} ${fault}, so it has been set aside.`);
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

  /** What an earlier release, still open in another tab, has set aside as too new. */
  reclaim() {
    try {
      const value = this.parse(get(`${this.key} unreadable`) ?? "");
      localStorage.removeItem(`${this.key} unreadable`);
      return value;
    } catch {
      return null;
    }
  }
}

/** @param {string} key */
function get(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null; // it is blocked, and the first write will say so
  }
}

/** @type {Promise<boolean> | undefined} */
let asked;
let lasting = false;

/** Whether the browser has promised not to erase the storage. Safari does after seven days without a visit. */
export const isLasting = () => lasting;

/** Firefox asks the player, so this waits until there is something to keep. */
export function askToLast() {
  asked ??= Promise.resolve(navigator.storage?.persist?.()).then(
    (granted) => (lasting = granted === true),
    () => false,
  );
  return asked;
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
  isLevel(level) &&
  [Date.parse(finished), place, rounds, made, lost ?? 0].every(Number.isFinite) &&
  isObject(match);

/** Version 2 adds served levels. */
const finishedMatches = new Slot(
  " history",
  2,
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
  tell("No room", `This browser’s storage is full, so Progress ${outcome}.`);
  toldOfDrops = true;
}

/** @param {Match} match @param {Level} level @param {Date} finished @returns {Kept} */
export function asKept(match, level, finished) {
  const ends = match.rounds.map(latest);
  return {
    id: match.id,
    finished: finished.toISOString(),
    level,
    place: match.table.placeOf(YOU),
    rounds: ends.length,
    made: ends.filter(({ calls, won }) => won[YOU] >= calls[YOU]).length,
    lost: null,
    match: match.toRecord(),
  };
}

/** Add a finished match, unless it is there already. @param {Match} match @param {Level} level */
function keep(match, level) {
  const [matches, { id }] = [keptMatches(), match];
  if (matches.some((kept) => kept.id === id)) return;
  storeNewest([...matches, asKept(match, level, new Date())].slice(-KEPT_MATCHES));
}

/** @param {Kept} a @param {Kept} b */
const byDate = (a, b) => Date.parse(a.finished) - Date.parse(b.finished);

/**
 * Add the matches that are missing, and keep the newest of all. No match makes way for one whose date is a guess.
 * @param {Kept[]} found @param {Kept[]} undated Those among them.
 */
export function restore(found, undated = []) {
  const [matches, missing] = [keptMatches(), new Map(found.map((kept) => [kept.id, kept]))];
  for (const { id } of matches) missing.delete(id);
  const all = [...matches, ...missing.values()]
    .sort((a, b) => Number(undated.includes(b)) - Number(undated.includes(a)) || byDate(a, b))
    .slice(-KEPT_MATCHES);
  const countAdded = () => all.filter(({ id }) => missing.has(id)).length;
  while (countAdded() && finishedMatches.write({ matches: [...all].sort(byDate) }) !== "saved") all.shift();
  const added = countAdded();
  return { added, leftOut: missing.size - added, dropped: added && matches.length + added - all.length };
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

/**
 * @typedef {object} Settings
 * @property {Level} level For the next match, like the rules.
 * @property {Rules} rules
 * @property {Level | null} served The level that the server added when it last answered.
 * @property {typeof SPEEDS[number]} speed
 * @property {boolean} sounds
 * @property {boolean} autoplay Whether a forced card plays itself.
 * @property {string[]} lessons Those that are still to come.
 */
/**
 * @typedef {object} Save
 * @property {Settings} settings
 * @property {Level} level That of the match.
 * @property {Match | null} match
 * @property {{ level: Level, match: Match } | null} previous The match that was given up, until you move in this one.
 */

/** @returns {Save} */
export const freshSave = () => ({
  settings: {
    level: "hard",
    served: null,
    speed: "normal",
    rules: PRESETS.standard,
    sounds: false,
    autoplay: false,
    lessons: [],
  },
  level: "hard",
  match: null,
  previous: null,
});

const FIRST_LESSONS = ["call", "trick", "trump", "trumped"];

/** Version 2 adds served levels, `previous`, and more lessons, which a beginner is given too. @type {Slot<Save>} */
const savedGame = new Slot("", 2, "The saved game", ({ settings: given, level, match, previous = null }, version) => {
  const settings = { ...freshSave().settings, ...given, rules: asRules(given.rules) };
  const known = [level, settings.level, (previous ?? settings).level].every(isLevel) && SPEEDS.includes(settings.speed);
  if (!known || !Array.isArray(settings.lessons)) throw new Error("damaged");
  if (version === 1 && settings.lessons.length) {
    settings.lessons.push(...LESSONS.filter((name) => !FIRST_LESSONS.includes(name)));
  }
  return {
    settings,
    level,
    match: match === null ? null : Match.fromRecord(match),
    previous: previous && { level: previous.level, match: Match.fromRecord(previous.match) },
  };
});

/** The save, or null on a first visit. */
export function load() {
  const save = savedGame.read();
  restore(finishedMatches.reclaim() ?? []);
  if (save?.match?.over) keep(save.match, save.level);
  return save;
}

let toldUnsaved = false;

/** A finished match also goes into the history. @param {Save} save */
export function store({ settings, level, match, previous }) {
  if (match) askToLast();
  const givenUp = previous && { level: previous.level, match: previous.match.toRecord() };
  const write = () => savedGame.write({ settings, level, match: match?.toRecord() ?? null, previous: givenUp });
  let outcome = write();
  if (outcome === "full") outcome = giveWayTo(write);
  const warning = `This browser’s storage is ${outcome}, so the match is not being saved. Play on, but keep this tab open.`;
  if (outcome === "saved") withdraw("Unsaved");
  else if (!toldUnsaved) notify("Unsaved", warning);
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
