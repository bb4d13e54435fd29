// Who sits in the other three seats: a level that runs in the page, or a bot that the server runs.

import { neuralAction, ruleAction } from "./engine/bots.js";
import { CALL_ZERO, cardName, parseCard } from "./engine/cards.js";
import { HAS_SERVER, NETWORK_NAME, PERSONALITIES } from "./engine/constants.js";
import { latest } from "./engine/match.js";
import { capital, NAMES, shortened, YOU } from "./engine/words.js";

/** @import { Match } from "./engine/match.js" */
/** @import { Network } from "./engine/network.js" */
/** @import { Table } from "./engine/table.js" */

/** One of `LEVELS`, or `served` and the name of a bot. @typedef {string} Level */

export const LEVELS = ["easy", "normal", "hard"];
const SERVED = "served ";
const MARK = " #3f9a1c".length; // it ends a name, and tells two bots of that name apart
const PATIENCE = 1500; // milliseconds

/** @param {Level} level */
export const isServed = (level) => level.startsWith(SERVED);
/** @param {unknown} level */
export const isLevel = (level) => typeof level === "string" && (LEVELS.includes(level) || isServed(level));
/** @param {Level} level */
const isOwnNetwork = (level) => level === "hard" && NETWORK_NAME !== "hard";

/** @param {Level} level */
export function levelName(level) {
  if (isServed(level)) return level.slice(SERVED.length);
  return isOwnNetwork(level) ? NETWORK_NAME : capital(level);
}

/** @param {Level} level */
export const shortLevelName = (level) => shortened(levelName(level), 24, MARK);

/** The level that the server adds now: null for none, or undefined if it does not say. */
export async function servedLevel() {
  if (!HAS_SERVER) return null;
  const response = await fetch("v1/move", { signal: AbortSignal.timeout(PATIENCE) }).catch(() => null);
  const { bot } = (await response?.json().catch(() => null)) ?? {};
  return typeof bot === "string" ? SERVED + bot : bot;
}

/** The players as a record names them. @param {Level} level */
export const playersAt = (level) =>
  NAMES.map((name, seat) => (seat === YOU ? name : `${name} (${isOwnNetwork(level) ? NETWORK_NAME : level})`));

/** The level of a match that was played here, or null for any other. @param {string[]} players */
export function levelOf(players) {
  const label = players[1].slice(`${NAMES[1]} (`.length, -1);
  const ours = players.every((name, seat) => name === (seat === YOU ? NAMES[YOU] : `${NAMES[seat]} (${label})`));
  return ours ? (isLevel(label) ? label : "hard") : null;
}

/** @param {Level} level @param {Table} table @param {Network | null} network */
export function localAction(level, table, network) {
  const boldness = PERSONALITIES[NAMES[table.turn].toLowerCase()];
  if (level === "hard" && network) return neuralAction(network, table, boldness);
  return ruleAction(level === "easy" ? "easy" : "normal", table, boldness);
}

/** What the seat in turn knows, as a request for advice puts it. @param {Match} match */
function positionOf({ table, finishedRounds, rules }) {
  const view = table.view();
  /** @param {Table} round */
  const movesOf = ({ calls, plays }) => ({ calls, played: plays.map(({ card }) => cardName(card)) });
  return {
    ...movesOf(view),
    rules,
    seat: view.turn,
    opener: view.opener,
    hand: view.cardsOf().map(cardName),
    totals: view.totals.map((tenths) => (tenths * rules.score_scale) / 10),
    round: view.round + 1,
    earlier: finishedRounds.map(latest).map(movesOf),
  };
}

/** The server's move for the seat in turn. An error's message says why there is none. @param {Level} level @param {Match} match */
export async function servedAction(level, match) {
  const [{ table }, body] = [match, JSON.stringify({ ...positionOf(match), bot: levelName(level) })];
  const response = await fetch("v1/move", { method: "POST", body }).catch(() => null);
  const { value, detail } = (await response?.json().catch(() => null)) ?? {};
  const action = typeof value === "number" ? CALL_ZERO + value : parseCard(String(value));
  if (table.legalActions().includes(action)) return action;
  if (typeof detail === "string") throw new Error(detail);
  throw new Error(
    response?.status === 500 ? "it raised an error, which is in the server’s log" : "the server does not answer",
  );
}
