// One round at one table: the twin of kernel/table.py. A round is four calls, then 52 cards.
// Scores are whole tenths. A table is never changed: `play` returns the next one.

import {
  bit,
  CALL_ZERO,
  CARDS,
  DECK,
  FACES,
  has,
  members,
  SPADE,
  SPADES,
  shuffledHands,
  stronger,
  suitCards,
  suitOf,
} from "./cards.js";
import { BIG_CALL } from "./constants.js";
import { span } from "./rules.js";

export const CALLS = 4;
export const STEPS = CALLS + CARDS;
export const SEATS = [0, 1, 2, 3];

/** @import { Rules } from "./rules.js" */
/** @typedef {{ seat: number, card: number }} Play */
/**
 * @typedef {object} Table
 * @property {Rules} rules
 * @property {number} round From 0.
 * @property {number} opener
 * @property {number} turn
 * @property {number} step 0 to STEPS.
 * @property {bigint[]} hand
 * @property {bigint[]} played
 * @property {bigint[]} lacks Cards that the play has proved not to be in each hand.
 * @property {number[]} calls 0 until made.
 * @property {number[]} won
 * @property {number[]} totals Of finished rounds.
 * @property {Play[]} plays This round's cards, in order.
 * @property {{ led: number, best: number, winner: number } | null} trick Null with no card on the table.
 */

/** @param {{ rules: Rules }} table @param {number} seat @param {number} places */
export const seatAfter = ({ rules }, seat, places) => (seat + (rules.direction === "clockwise" ? places : -places)) & 3;

/** @param {Rules} rules */
export const dealerToOpener = (rules) => (rules.opener === "after_dealer" ? 1 : -1);
/** @param {Rules} rules */
export const mustBeat = (rules) => rules.must_beat || rules.must_win;
/** Whether a player out of the suit led must take the lead if a spade can. @param {Rules} rules */
export const mustRuff = (rules) => rules.trump_to_win || rules.must_win;
/** @param {Rules} rules */
export const needsSpade = ({ redeal }) => redeal === "no_spade" || redeal === "either";
/** @param {Rules} rules */
export const needsFace = ({ redeal }) => redeal === "no_face" || redeal === "either";
/** @param {Rules} rules */
export const legalCalls = (rules) => span(rules.min_call, rules.max_call);

/** Whether a deal must be made again. @param {Rules} rules @param {bigint[]} hands */
export const isThrownIn = (rules, hands) =>
  hands.some((hand) => (needsSpade(rules) && !(hand & SPADES)) || (needsFace(rules) && !(hand & FACES)));

/** Four hands that the table will play. @param {Rules} rules @returns {bigint[]} */
export function freshDeal(rules) {
  const hands = shuffledHands();
  return isThrownIn(rules, hands) ? freshDeal(rules) : hands;
}

/**
 * @param {Pick<Table, "rules" | "round" | "opener" | "hand" | "totals">} start
 * @returns {Table}
 */
export function newRound(start) {
  const [none, zeros] = [SEATS.map(() => 0n), SEATS.map(() => 0)];
  const blank = { step: 0, played: none, lacks: none, calls: zeros, won: zeros, plays: [], trick: null };
  return { ...start, ...blank, turn: start.opener };
}

/** The cards in the other three hands. @param {Table} table */
export const unseen = (table) => table.played.reduce((left, cards) => left & ~cards, DECK & ~table.hand[table.turn]);

/** Whether the next card is the round's first, and may not be a spade. @param {Table} table */
const spadesBarred = ({ rules, step }) => rules.no_spade_opening && step === CALLS;

/** What the seat in turn may play, once the calls are in. @param {Table} table */
export function legalCards(table) {
  const { rules, hand, turn, trick } = table;
  if (!trick) return (spadesBarred(table) && hand[turn] & ~SPADES) || hand[turn];
  const following = hand[turn] & suitCards(trick.led);
  const cards = following || (rules.must_trump && hand[turn] & SPADES) || hand[turn];
  const forced = following ? mustBeat(rules) : mustRuff(rules);
  return (forced && cards & stronger(trick.best)) || cards;
}

/** @param {Table} table */
export function legalActions(table) {
  if (table.step < CALLS) return legalCalls(table.rules).map((call) => CALL_ZERO + call);
  return members(legalCards(table));
}

/**
 * The duty that forbids a card in the mover's hand, or null if it may be played.
 * @param {Table} table @param {number} card
 */
export function dutyBroken(table, card) {
  if (table.step < CALLS || has(legalCards(table), card)) return null;
  if (!table.trick) return "open";
  const hand = table.hand[table.turn];
  if (hand & suitCards(table.trick.led)) return suitOf(card) === table.trick.led ? "beat" : "follow";
  return table.rules.must_trump && suitOf(card) !== SPADE ? "trump" : "beat";
}

/**
 * The cards whose presence in the hand would have made `card` illegal on this trick.
 * @param {Rules} rules @param {NonNullable<Table["trick"]>} trick @param {number} card
 */
function provedLacking(rules, { led, best }, card) {
  const passedOver = has(stronger(best), card) ? 0n : stronger(best);
  if (suitOf(card) === led) return mustBeat(rules) ? suitCards(led) & passedOver : 0n;
  const spades = rules.must_trump && suitOf(card) !== SPADE ? SPADES : 0n;
  return suitCards(led) | (mustRuff(rules) ? passedOver : 0n) | spades;
}

/** @template T @param {T[]} values @param {number} seat @param {T} value */
const withSeat = (values, seat, value) => values.map((old, other) => (other === seat ? value : old));

/** A round's score in tenths. @param {Rules} rules @param {number} call @param {number} won */
export function score(rules, call, won) {
  if (won < call) return -10 * call;
  if (rules.big_call_score && call >= BIG_CALL) return 10 * rules.big_call_score;
  return 10 * call + (rules.overtricks === "tenth" ? won - call : 0);
}

/**
 * The table after a legal call or card.
 * @param {Table} table @param {number} action @returns {Table}
 */
export function play(table, action) {
  const { rules, turn: seat, trick } = table;
  const next = { ...table, turn: seatAfter(table, seat, 1), step: table.step + 1 };
  if (action >= CARDS) return { ...next, calls: withSeat(table.calls, seat, action - CALL_ZERO) };
  const led = trick ? trick.led : suitOf(action);
  next.trick = trick && !has(stronger(trick.best), action) ? trick : { led, best: action, winner: seat };
  if (trick) next.lacks = withSeat(table.lacks, seat, table.lacks[seat] | provedLacking(rules, trick, action));
  else if (spadesBarred(table) && led === SPADE) next.lacks = withSeat(table.lacks, seat, DECK & ~SPADES);
  next.plays = [...table.plays, { seat, card: action }];
  next.hand = withSeat(table.hand, seat, table.hand[seat] & ~bit(action));
  next.played = withSeat(table.played, seat, table.played[seat] | bit(action));
  if (next.step % 4 === 0) {
    next.turn = next.trick.winner;
    next.won = withSeat(table.won, next.turn, table.won[next.turn] + 1);
    next.trick = null;
  }
  if (next.step === STEPS) next.totals = SEATS.map((s) => table.totals[s] + score(rules, next.calls[s], next.won[s]));
  return next;
}

/** The seats with the highest total. @param {Table} table */
export const leaders = ({ totals }) => SEATS.filter((seat) => totals[seat] === Math.max(...totals));

/** From 1. Seats that tie share the better place. @param {Table} table @param {number} seat */
export const placeOf = ({ totals }, seat) => 1 + totals.filter((total) => total > totals[seat]).length;

/** The cards on the table. @param {Table} table */
export const currentTrick = ({ plays }) => plays.slice(plays.length & ~3);

/** The last finished trick; empty before the first. @param {Table} table */
export const lastTrick = ({ plays }) => (plays.length < 4 ? [] : plays.slice((plays.length & ~3) - 4).slice(0, 4));

/** The play that takes a trick, or is taking it. @param {Play[]} plays */
export const winningPlay = (plays) => plays.reduce((best, next) => (has(stronger(best.card), next.card) ? next : best));
