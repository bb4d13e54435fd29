// The finished matches, oldest first. They give way to the match in play when storage is full.

import { latest } from "./engine/match.js";
import { isObject } from "./engine/rules.js";
import { placeOf } from "./engine/table.js";
import { Slot } from "./storage.js";
import { notify } from "./view/dom.js";
import { LEVELS, YOU } from "./view/words.js";

export const LIMIT = 100;

/** @import { Match } from "./engine/match.js" */
/** @import { Level } from "./save.js" */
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

const slot = new Slot(" history", 1, "Your history of matches", (/** @type {{ matches: Kept[] }} */ { matches }) => {
  if (!matches.every(isSound)) throw new Error("damaged");
  return matches;
});

export const keptMatches = () => slot.read() ?? [];

let warned = false;

/** Store as many of the newest as there is room for. @param {Kept[]} matches */
function storeNewest(matches) {
  let dropped = 0;
  while (dropped < matches.length && slot.write({ matches: matches.slice(dropped) }) === "full") dropped += 1;
  if (!dropped || warned) return;
  const outcome = dropped < matches.length ? "has dropped its oldest matches" : "cannot keep your matches";
  notify(`This browser’s storage is full, so Progress ${outcome}.`);
  warned = true;
}

/** Add a finished match, unless it is there already. @param {Match} match @param {Level} level */
export function keep(match, level) {
  const [matches, ends] = [keptMatches(), match.rounds.map(latest)];
  if (matches.some(({ id }) => id === match.id)) return;
  matches.push({
    id: match.id,
    finished: new Date().toISOString(),
    level,
    place: placeOf(match.table, YOU),
    rounds: ends.length,
    made: ends.filter(({ calls, won }) => won[YOU] >= calls[YOU]).length,
    lost: null,
    match: match.toRecord(),
  });
  storeNewest(matches.slice(-LIMIT));
}

/** @param {string} id @param {number} lost */
export function noteLoss(id, lost) {
  storeNewest(keptMatches().map((kept) => (kept.id === id ? { ...kept, lost } : kept)));
}

/** Let `write` have the history's room, then put back what still fits. @template T @param {() => T} write */
export function giveWayTo(write) {
  const matches = keptMatches();
  slot.clear();
  const outcome = write();
  storeNewest(matches);
  return outcome;
}
