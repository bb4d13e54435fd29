// What the game says.

import { CALL_ZERO, CARDS, JACK, rankOf, SPADE, suitOf } from "./cards.js";
import { BIG_CALL } from "./constants.js";
import { score } from "./table.js";

/** @import { Rules } from "./rules.js" */
/** @import { Table } from "./table.js" */

export const YOU = 0;
export const NAMES = ["You", "Pasang", "Kiran", "Maya"]; // clockwise
export const SUIT_NAMES = ["clubs", "diamonds", "hearts", "spades"];
/** @type {Record<string, string[]>} */
const PRONOUNS = { Pasang: ["him", "his"], Kiran: ["him", "his"], Maya: ["her", "her"] };
/** The letters that a hint has room for at the table. */
const ROOM = 160;
const COURT = ["jack", "queen", "king", "ace"];

/** @param {number} card */
export const rankWords = (card) => COURT[rankOf(card) - JACK] ?? String(rankOf(card) + 2);
/** @param {number} card */
export const cardWords = (card) => `${rankWords(card)} of ${SUIT_NAMES[suitOf(card)]}`;
/** @param {number} count @param {string} thing */
export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
/** @param {number} count @param {string} thing */
export const some = (count, thing) => (count ? counted(count, thing) : `no ${thing}s`);
/** @param {string} text */
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
/** At most `room` letters, of which the last `kept` are the text's own last. @param {string} text */
export function shortened(text, room = 24, kept = 0) {
  const letters = [...text];
  if (letters.length <= room) return text;
  return [...letters.slice(0, room - kept - 1), "…", ...letters.slice(letters.length - kept)].join("");
}
/** A hint of these sentences, less those after the first that have no room. @param {string} first @param {...(string | false)} rest */
export function fitted(first, ...rest) {
  let hint = first;
  for (const next of rest) if (next && hint.length + next.length < ROOM) hint += ` ${next}`;
  return hint;
}
/** @param {string} name */
export function pronouns(name) {
  const [them, their] = PRONOUNS[name] ?? ["them", "their"];
  return { them, their };
}
/** @param {number} place From 1 to 4. */
export const ordinal = (place) => ["1st", "2nd", "3rd", "4th"][place - 1];
/** "You call" or "Maya calls". @param {string} name @param {string} verb */
export const does = (name, verb) => `${name} ${verb}${name === NAMES[YOU] ? "" : "s"}`;
/** A forecast is never shown as certain. @param {number} chance */
export const percent = (chance) => (chance < 0.005 ? "<1%" : `${Math.min(Math.round(100 * chance), 99)}%`);

/** @param {string} name @param {number} action */
export const moveWords = (name, action) =>
  action < CARDS ? `${does(name, "play")} the ${cardWords(action)}.` : `${does(name, "call")} ${action - CALL_ZERO}.`;

/** "play the 7 of hearts" or "call 3". @param {number} action */
export const actionWords = (action) =>
  action < CARDS ? `play the ${cardWords(action)}` : `call ${action - CALL_ZERO}`;

/** @param {number} tenths @param {Rules} rules */
export const points = (tenths, { score_scale: scale }) =>
  ((tenths * scale) / 10).toFixed(scale % 10 ? 1 : 0).replace("-", "−");

/** What mistakes cost, at the table's scale. @param {number} cost In points. @param {Rules} rules */
export const costWords = (cost, rules) => `${points(Math.round(10 * cost), rules)} points`;

/** @param {Pick<Table, "round" | "rules">} table */
export const roundName = ({ round, rules }) =>
  round < rules.rounds ? `Round ${round + 1} of ${rules.rounds}` : `Extra round ${round + 1 - rules.rounds}`;

/** Who has won a finished match. @param {Table} table @param {string[]} names */
export function result(table, names) {
  const first = table.leaders.map((seat) => names[seat]);
  if (first.length > 1) return `${first.slice(0, -1).join(", ")} and ${first[first.length - 1]} share first place`;
  return `${does(first[0], "win")}${first[0] === NAMES[YOU] ? "!" : ""}`;
}

/** What a call scores. @param {Rules} rules */
export function scoringWords(rules, call = Math.min(Math.max(3, rules.min_call), rules.max_call)) {
  const [short, made, over] = [-1, 0, 1].map((more) => score(rules, call, Math.min(call + more, 13)));
  const extra =
    over > made ? `plus ${points(over - made, rules)} for each extra trick` : "with nothing for extra tricks";
  return `A call of ${call} scores ${points(made, rules)} if you make it, ${extra}, and ${points(short, rules)} if you fall short.`;
}

/** What a big call is worth, or nothing at a table that has none. @param {Rules} rules */
export const bigCallWords = ({ big_call_score: worth, max_call, score_scale }) =>
  worth && max_call >= BIG_CALL ? `A call of ${BIG_CALL} or more scores ${worth * score_scale} if made.` : "";

/** @param {Rules} rules */
export const callWords = (rules) =>
  bigCallWords(rules) ? `Your call. ${bigCallWords(rules)}` : "How many tricks will you win?";

/** @param {Table} table */
export function turnWords(table) {
  if (table.leading)
    return `Your turn: lead any card${table.legal(SPADE) === table.held(SPADE) ? "" : " but a spade"}.`;
  return `Your turn: ${table.held(table.led) ? "follow" : "you have no"} ${SUIT_NAMES[table.led]}.`;
}

/** @param {Table} table @param {"open" | "follow" | "beat" | "trump"} duty */
export function whyForbidden({ led, best }, duty) {
  if (duty === "open") return "House rule: the first trick may not be led with a spade.";
  if (duty === "follow") return `You must follow suit: play ${SUIT_NAMES[led]}.`;
  if (duty === "trump") return `House rule: with no ${SUIT_NAMES[led]}, you must play a spade.`;
  return `House rule: you must beat the ${cardWords(best)}.`;
}
