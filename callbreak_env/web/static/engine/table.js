// One round at one table, and what its mover can work out: the twin of kernel/table.py and kernel/moves.py.
// A round is four calls, then 52 cards. Scores are whole tenths.

import {
  ALL_RANKS,
  above,
  beats,
  bySuit,
  CALL_ZERO,
  CARDS,
  cardOf,
  cardsIn,
  highest,
  JACK,
  rankOf,
  SPADE,
  shuffledHands,
  stronger,
  suitOf,
} from "./cards.js";
import { SCORES, SCORING_RULES } from "./constants.js";
import { span, upTo } from "./rules.js";

/** @import { Round } from "./match.js" */
/** @import { Rules } from "./rules.js" */

export const CALLS = 4;
export const STEPS = CALLS + CARDS;
export const SEATS = [0, 1, 2, 3];

/** @typedef {{ seat: number, card: number }} Play */

/** @param {Rules} rules */
export const dealerToOpener = (rules) => (rules.opener === "after_dealer" ? 1 : -1);
/** The step from one seat to the next. @param {Rules} rules */
export const wayRound = (rules) => (rules.direction === "clockwise" ? 1 : -1);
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

/** Whether a hand has the deal made again. @param {Rules} rules @param {ArrayLike<number>} hand By suit. */
export const isThrownIn = (rules, hand) =>
  (!hand[SPADE] && needsSpade(rules)) || (!((hand[0] | hand[1] | hand[2] | hand[3]) >> JACK) && needsFace(rules));

/** Four hands that the table will play. @param {Rules} rules @returns {number[][]} */
export function freshDeal(rules) {
  const hands = shuffledHands();
  return hands.some((hand) => isThrownIn(rules, bySuit(hand))) ? freshDeal(rules) : hands;
}

/** A round's scores in tenths, by call and tricks won: Python's `Rules.scores`. @param {Rules} rules */
export const scoresOf = (rules) => SCORES[SCORING_RULES.map((name) => rules[name]).join()];

/** @param {Rules} rules @param {number} call @param {number} won */
export const score = (rules, call, won) => scoresOf(rules)[call][won];

/** The play that takes a trick, or is taking it. @param {Play[]} plays */
export const winningPlay = (plays) => plays.reduce((best, next) => (beats(next.card, best.card) ? next : best));

/** `play` changes a table in place and allocates nothing, for the playouts' sake. To keep a position, `copy` it. */
export class Table {
  /** Each seat's holdings, at `4 * seat + suit`. */
  hand = new Int32Array(16);
  /** Likewise, the cards that the play has proved not to be in each hand. */
  lacks = new Int32Array(16);
  /** By suit, the cards not yet played. */
  live = new Int32Array(4).fill(ALL_RANKS);
  calls = [0, 0, 0, 0]; // 0 until made
  won = [0, 0, 0, 0];
  step = 0;
  led = -1; // a suit. Like the best card and its seat, it is -1 with no card on the table
  best = -1;
  winner = -1;
  #log = new Uint8Array(CARDS); // 4 * card + seat, in the order played
  #way;

  /**
   * @param {Rules} rules @param {number} round From 0. @param {number} opener
   * @param {number[]} totals Of finished rounds. @param {number[][]} hands
   * @param {Round[]} earlier The match's finished rounds, which every seat has seen whole.
   */
  constructor(rules, round, opener, totals, hands, earlier = []) {
    this.rules = rules;
    this.earlier = earlier;
    this.round = round;
    this.opener = opener;
    this.turn = opener;
    this.totals = [...totals];
    this.#way = wayRound(rules);
    for (let seat = 0; seat < hands.length; seat++) this.hand.set(bySuit(hands[seat]), 4 * seat);
  }

  /** @param {Table} [into] A table of the same round to write over. */
  copy(into = new Table(this.rules, this.round, this.opener, this.totals, [], this.earlier)) {
    into.hand.set(this.hand);
    into.lacks.set(this.lacks);
    into.live.set(this.live);
    into.#log.set(this.#log);
    for (let seat = 0; seat < 4; seat++) {
      into.calls[seat] = this.calls[seat];
      into.won[seat] = this.won[seat];
      into.totals[seat] = this.totals[seat];
    }
    into.step = this.step;
    into.turn = this.turn;
    into.led = this.led;
    into.best = this.best;
    into.winner = this.winner;
    return into;
  }

  /** A copy without the other hands, and without any calls that are still hidden. */
  view(viewer = this.turn) {
    const view = this.copy();
    for (const seat of SEATS.filter((other) => other !== viewer)) {
      view.hand.fill(0, 4 * seat, 4 * seat + 4);
      if (this.rules.hidden_calls && this.calling) view.calls[seat] = 0;
    }
    return view;
  }

  get calling() {
    return this.step < CALLS;
  }

  /** Whether no card is on the table. */
  get leading() {
    return this.led < 0;
  }

  get over() {
    return this.step === STEPS;
  }

  /** The tricks that nobody has won yet. */
  get tricksLeft() {
    return Math.min(14 - (this.step >> 2), 13);
  }

  /** This round's cards, in order. */
  get plays() {
    return this.#playsBetween(CALLS, this.step);
  }

  /** The cards on the table. */
  get trick() {
    return this.#playsBetween(this.step & ~3, this.step);
  }

  /** The last finished trick; empty before the first. */
  get lastTrick() {
    return this.#playsBetween((this.step & ~3) - 4, this.step & ~3);
  }

  /** @param {number} first @param {number} end Steps. @returns {Play[]} */
  #playsBetween(first, end) {
    const plays = [];
    for (let n = Math.max(first - CALLS, 0); n < end - CALLS; n++) {
      plays.push({ seat: this.#log[n] & 3, card: this.#log[n] >> 2 });
    }
    return plays;
  }

  /** The seats with the highest total. */
  get leaders() {
    return SEATS.filter((seat) => this.placeOf(seat) === 1);
  }

  /** From 1. Seats that tie share the better place. @param {number} seat */
  placeOf(seat) {
    return 1 + this.totals.filter((total) => total > this.totals[seat]).length;
  }

  /** What a seat scores for the tricks that it has. @param {number} seat */
  scoreOf(seat) {
    return score(this.rules, this.calls[seat], this.won[seat]);
  }

  /** That score less the mean of the other three, in thirtieths of a point. @param {number} seat */
  marginOf(seat) {
    return 4 * this.scoreOf(seat) - this.scoreOf(0) - this.scoreOf(1) - this.scoreOf(2) - this.scoreOf(3);
  }

  /** @param {number} seat @param {number} places */
  seatAfter(seat, places) {
    return (seat + places * this.#way) & 3;
  }

  /** How many places after the mover a seat is. @param {number} seat */
  placesTo(seat) {
    return ((seat - this.turn) * this.#way) & 3;
  }

  /** @param {number} suit */
  held(suit, seat = this.turn) {
    return this.hand[4 * seat + suit];
  }

  cardsOf(seat = this.turn) {
    return cardsIn((suit) => this.held(suit, seat));
  }

  /** @param {number} seat */
  playedBy(seat) {
    return this.plays.filter((play) => play.seat === seat).map(({ card }) => card);
  }

  /** Whether the next card is the round's first, and may not be a spade. */
  get #spadesBarred() {
    return this.step === CALLS && this.rules.no_spade_opening;
  }

  /** The ranks of a suit that the seat in turn may play, once the calls are in. @param {number} suit */
  legal(suit) {
    const held = this.held(suit);
    if (this.leading) return suit === SPADE && this.#spadesBarred && held !== ALL_RANKS ? 0 : held;
    if (suit === this.led) return (mustBeat(this.rules) && held & stronger(this.best, suit)) || held;
    if (this.held(this.led)) return 0;
    const spades = this.held(SPADE);
    const due = (mustRuff(this.rules) && spades & stronger(this.best, SPADE)) || (this.rules.must_trump && spades);
    if (!due) return held;
    return suit === SPADE ? due : 0;
  }

  legalActions() {
    if (this.calling) return legalCalls(this.rules).map((call) => CALL_ZERO + call);
    return cardsIn((suit) => this.legal(suit));
  }

  /** The duty that forbids a card in the mover's hand, or null if it may be played. @param {number} card */
  dutyBroken(card) {
    if (this.legalActions().includes(card)) return null;
    if (this.leading) return "open";
    if (this.held(this.led)) return suitOf(card) === this.led ? "beat" : "follow";
    return this.rules.must_trump && suitOf(card) !== SPADE ? "trump" : "beat";
  }

  /** Make a legal call, or play a legal card. @param {number} action */
  play(action) {
    const seat = this.turn;
    if (this.calling) this.calls[seat] = action - CALL_ZERO;
    else this.#lay(seat, action);
    this.step += 1;
    this.turn = this.seatAfter(seat, 1);
    if (this.step & 3 || this.leading) return;
    this.turn = this.winner;
    this.won[this.winner] += 1;
    this.led = this.best = this.winner = -1;
    if (this.over) for (let each = 0; each < 4; each++) this.totals[each] += this.scoreOf(each);
  }

  /** A seat lacks every card that would have made this one illegal. @param {number} seat @param {number} card */
  #lay(seat, card) {
    const { rules, lacks, led, best } = this;
    const suit = suitOf(card);
    const takes = this.leading || beats(card, best);
    if (this.leading) {
      this.led = suit;
      if (suit === SPADE && this.#spadesBarred) lacks.fill(ALL_RANKS, 4 * seat, 4 * seat + SPADE);
    } else if (suit === led) {
      if (!takes && mustBeat(rules)) lacks[4 * seat + led] |= stronger(best, led);
    } else {
      lacks[4 * seat + led] = ALL_RANKS;
      if (!takes && mustRuff(rules)) lacks[4 * seat + SPADE] |= stronger(best, SPADE);
      if (suit !== SPADE && rules.must_trump) lacks[4 * seat + SPADE] = ALL_RANKS;
    }
    if (takes) {
      this.best = card;
      this.winner = seat;
    }
    this.hand[4 * seat + suit] ^= 1 << rankOf(card);
    this.live[suit] ^= 1 << rankOf(card);
    this.#log[this.step - CALLS] = 4 * card + seat;
  }

  /** The ranks of a suit in the other three hands. @param {number} suit */
  unseen(suit) {
    return this.live[suit] ^ this.held(suit);
  }

  /** Those that a seat may hold, as far as the mover knows. @param {number} seat @param {number} suit */
  mayHold(seat, suit) {
    return this.unseen(suit) & ~this.lacks[4 * seat + suit];
  }

  /** How many seats play after the mover in this trick. */
  get behind() {
    return 3 - (this.step & 3);
  }

  get seatsBehind() {
    return upTo(this.behind).map((places) => this.seatAfter(this.turn, places));
  }

  /** The ranks of a suit that a seat still to play may hold. @param {number} suit */
  threats(suit) {
    let ranks = 0;
    for (let places = this.behind; places; places--) ranks |= this.mayHold(this.seatAfter(this.turn, places), suit);
    return ranks;
  }

  /** How many seats still to play are known to be out of `suit`, and may hold a spade. @param {number} suit */
  ruffersBehind(suit) {
    let count = 0;
    for (let places = this.behind; places && suit !== SPADE; places--) {
      const seat = this.seatAfter(this.turn, places);
      if (!this.mayHold(seat, suit) && this.mayHold(seat, SPADE)) count += 1;
    }
    return count;
  }

  /** The legal ranks of a suit, keeping only the lowest of each run that no live card separates. @param {number} suit */
  distinct(suit) {
    const legal = this.legal(suit);
    if (!legal) return 0;
    const winning = suitOf(this.best) === suit ? 1 << rankOf(this.best) : 0;
    // Adding one above each card carries through the dead cards, and stops at the next live one.
    return legal & ~((ALL_RANKS & ~(this.live[suit] | winning)) + (legal << 1));
  }

  /** The distinct action that stands for a legal one. @param {number} action */
  standIn(action) {
    if (this.calling) return action;
    return cardOf(suitOf(action), highest(this.distinct(suitOf(action)) & ~above(rankOf(action))));
  }

  distinctActions() {
    return this.calling ? this.legalActions() : cardsIn((suit) => this.distinct(suit));
  }
}
