// The house rules in a player's words, and the list of those in force.

import { BIG_CALL, MAX_ROUNDS } from "../engine/constants.js";
import { BIG_CALL_SCORES, isChanged, upTo } from "../engine/rules.js";
import { bigCallWords, counted, points, scoringWords } from "../engine/words.js";
import { levelName } from "../opponents.js";
import { byId, fill, h } from "./dom.js";
import { open } from "./screens.js";

/** @import { Rules } from "../engine/rules.js" */
/** @import { Settings } from "../storage.js" */

/** @param {number[]} values @returns {[number, string][]} */
const numbers = (values, scale = 1) => values.map((n) => [n, String(n * scale)]);

const REDEALS = {
  never: "Every deal is played.",
  no_spade: "If a hand has no spade.",
  no_face: "If a hand has no jack, queen, king or ace.",
  either: "If a hand has no spade, or no jack, queen, king or ace.",
};

/**
 * Each rule's words at a table with these rules, whose points they are in. A rule with no choices is a switch.
 * @param {Rules} rules
 * @returns {Record<keyof Rules, { label: string, help?: string, choices?: [string | number, string][] }>}
 */
export const ruleWords = (rules) => ({
  must_beat: { label: "Must beat", help: "When following suit, beat the winning card if you can." },
  must_win: { label: "Must win", help: "Take the lead whenever you can, with a spade if need be." },
  must_trump: { label: "Must trump", help: "Out of the suit led, play a spade, even a losing one." },
  trump_to_win: { label: "Trump to win", help: "Out of the suit led, play a spade if it takes the lead." },
  no_spade_opening: { label: "No spade opening", help: "The first trick may not be led with a spade." },
  hidden_calls: { label: "Hidden calls", help: "Nobody sees a call until all four have called." },
  rounds: { label: "Rounds", choices: numbers(upTo(MAX_ROUNDS)) },
  min_call: { label: "Lowest call", choices: numbers(upTo(13)) },
  max_call: { label: "Highest call", choices: numbers(upTo(13)) },
  direction: {
    label: "Direction",
    choices: [
      ["clockwise", "Clockwise"],
      ["anticlockwise", "Anticlockwise"],
    ],
  },
  opener: {
    label: "Who opens",
    choices: [
      ["after_dealer", "After the dealer"],
      ["before_dealer", "Before the dealer"],
    ],
  },
  tiebreak: {
    label: "A tie for first",
    choices: [
      ["shared", "Is shared"],
      ["extra_round", "Is played off"],
    ],
  },
  score_scale: {
    label: "A call of 3 scores",
    choices: [
      [1, "3 points"],
      [10, "30 points"],
    ],
  },
  overtricks: {
    label: "An extra trick scores",
    choices: [
      ["tenth", points(1, rules)],
      ["nothing", "Nothing"],
    ],
  },
  big_call_score: {
    label: `A call of ${BIG_CALL} or more scores`,
    choices: [[0, "As usual"], ...numbers(BIG_CALL_SCORES, rules.score_scale)],
  },
  redeal: {
    label: "Deal again",
    help: REDEALS[rules.redeal],
    choices: [
      ["never", "Never"],
      ["no_spade", "No spade"],
      ["no_face", "No face card"],
      ["either", "Either"],
    ],
  },
});

/** @type {Record<string, (keyof Rules)[]>} */
export const GROUPS = {
  "The match": ["rounds", "tiebreak", "direction", "opener", "redeal"],
  Calling: ["min_call", "max_call", "hidden_calls"],
  Playing: ["must_beat", "must_win", "must_trump", "trump_to_win", "no_spade_opening"],
  Scoring: ["overtricks", "big_call_score", "score_scale"],
};

/** @param {Rules} rules @param {keyof Rules} name */
export function valueWords(rules, name) {
  const [value, { choices }] = [rules[name], ruleWords(rules)[name]];
  const implied = rules.must_win && (name === "must_beat" || name === "trump_to_win");
  if (!choices) return value ? "On" : implied ? "On, by must win" : "Off";
  return choices.find(([choice]) => choice === value)?.[1] ?? `${3 * rules.score_scale} points`; // a record's own scale
}

/** How some of the rules differ from the standard ones. @param {Rules} rules @param {(keyof Rules)[]} names */
export const changesAmong = (rules, names) =>
  names
    .filter((name) => isChanged(rules, name))
    .map(
      (name) =>
        ruleWords(rules)[name].label +
        (ruleWords(rules)[name].choices ? `: ${valueWords(rules, name).toLowerCase()}` : ""),
    );

const HOUSE_RULES = Object.values(GROUPS)
  .flat()
  .filter((name) => name !== "rounds");

/** Every house rule in force, or their number if that takes more than `room` letters. @param {Rules} rules */
export function houseRules(rules, room = Infinity) {
  const changes = changesAmong(rules, HOUSE_RULES);
  const listed = changes.join(" · ");
  if (!listed) return "Standard rules";
  return listed.length > room ? counted(changes.length, "house rule") : listed;
}

/** @param {Rules} rules @param {number} [room] */
export const rulesSummary = (rules, room) => `${counted(rules.rounds, "round")} · ${houseRules(rules, room)}`;

/** @typedef {Pick<Settings, "level" | "rules">} Terms */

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
      const { label, help } = ruleWords(now.rules)[name];
      return row(label, valueWords(now.rules, name), valueWords(next.rules, name), explained ? help : undefined);
    });
  fill(
    byId("terms-body"),
    h("dl", {}, row("Opponents", levelName(now.level), levelName(next.level)), ...list(own, true)),
    h("h3", {}, own.length ? "The rest is standard" : "Standard rules"),
    h("dl", {}, ...list(usual, false)),
  );
  open("terms");
}

/** @param {(string | false)[]} some */
const sentences = (...some) => some.filter(Boolean).join(" ");

/** @param {Rules} rules */
function callingWords({ redeal, opener, direction, min_call: lowest, max_call: highest, hidden_calls }) {
  const calls = lowest === highest ? `exactly ${counted(lowest, "trick")}` : `from ${lowest} to ${highest} tricks`;
  return sentences(
    redeal !== "never" && `${REDEALS[redeal].slice(0, -1)}, the cards are dealt again.`,
    `Starting just ${opener === "after_dealer" ? "after" : "before"} the dealer and going ${direction}, each player calls ${calls}.`,
    hidden_calls && "Nobody sees a call until all four have called.",
  );
}

/** @param {Rules} rules */
function playingWords({ no_spade_opening, must_beat, must_win, must_trump, trump_to_win }) {
  const winningSpade = must_win || trump_to_win;
  const trump = `you must play a spade if you hold one, ${winningSpade ? "and a winning one if you can" : "even one that loses"}`;
  const free = `${winningSpade ? "you must play a spade that takes the lead if you hold one; otherwise " : ""}play what you like`;
  return sentences(
    `The first caller leads any card${no_spade_opening ? " but a spade, unless they hold nothing else" : ""}.`,
    `Follow that suit if you can${must_beat || must_win ? ", with a card that beats the winning one if you have it" : ""}.`,
    `If you cannot follow, ${must_trump ? trump : free}.`,
  );
}

/** The game as it is played at this table. @param {Rules} rules */
export function showHowToPlay(rules) {
  byId("rules-calling").textContent = callingWords(rules);
  byId("rules-playing").textContent = playingWords(rules);
  byId("rules-scoring").textContent = sentences(
    scoringWords(rules),
    bigCallWords(rules),
    `The highest total after ${counted(rules.rounds, "round")} wins.`,
    `A tie for first is ${rules.tiebreak === "shared" ? "shared" : "played off in extra rounds"}.`,
  );
  byId("rules-in-force").textContent = `At your table: ${houseRules(rules)}.`;
  open("rules");
}
