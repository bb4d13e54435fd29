// Cards, played out on the same deals of those that the mover cannot see. search/judgement.py draws the very same
// deals, and explains how.

import { beats, bySuit, CARDS, cardsIn, has, rankOf, suitOf } from "./cards.js";
import { expectedTricks } from "./careful.js";
import { DEALER, WIN } from "./constants.js";
import { atStake } from "./standings.js";
import { isThrownIn, SEATS, score } from "./table.js";

/** @import { Table } from "./table.js" */
/** @typedef {(table: Table) => number} Player It gives the card of the seat in turn. */

const { pool: POOL, callNoise: CALL_NOISE, oddCall: ODD_CALL, ruledOut: RULED_OUT } = DEALER;
const SLICE = 25; // milliseconds of work, after which the page has its turn
let due = 0;

/** Long work awaits this often, so that the page stays live. */
export async function breathe() {
  if (performance.now() < due) return;
  await new Promise((resolve) => setTimeout(resolve));
  due = performance.now() + SLICE;
}

/** Where `ways` counts the first `n` cards. @param {number} n @param {number} a @param {number} b */
const at = (n, a, b) => (15 * n + a) * 15 + b;

/** Deals that fit the play and the calls. */
class Dealer {
  #luck = 0;
  #hands = new Int32Array(16);
  #dealt = new Int32Array(4);
  #view;
  #played;
  #seats;
  #rooms;
  #cards;
  #firsts;
  #seconds;

  /** @param {Table} view The table as the mover sees it. */
  constructor(view) {
    this.#view = view;
    this.#played = SEATS.flatMap((seat) => bySuit(view.playedBy(seat)));
    this.#seats = [1, 2, 3].map((places) => view.seatAfter(view.turn, places));
    this.#rooms = this.#seats.map((seat) => 13 - view.playedBy(seat).length);
    this.#cards = cardsIn((suit) => view.unseen(suit));
    const ways = new Float64Array(at(this.#cards.length + 1, 0, 0));
    this.#firsts = ways.slice();
    this.#seconds = ways.slice();
    ways[0] = 1;
    this.#cards.forEach((card, n) => {
      const odds = this.#seats.map((seat) => (has(view.mayHold(seat, suitOf(card)), rankOf(card)) ? 1 : RULED_OUT));
      for (let a = 0; a < 14; a++) {
        for (let b = 0; b < 14; b++) {
          const first = a ? ways[at(n, a - 1, b)] * odds[0] : 0;
          const second = first + (b ? ways[at(n, a, b - 1)] * odds[1] : 0);
          const all = second + ways[at(n, a, b)] * odds[2];
          ways[at(n + 1, a, b)] = all;
          this.#firsts[at(n, a, b)] = first / all;
          this.#seconds[at(n, a, b)] = second / all;
        }
      }
    });
  }

  /** The hands of the next deal. */
  deal() {
    const hands = new Int32Array(16);
    for (let n = 0, total = 0; n < POOL; n++) {
      this.#shuffle();
      let fit = 1;
      for (const seat of this.#seats) fit *= this.#fit(seat);
      total += fit;
      if (this.#fraction() * total < fit) hands.set(this.#hands);
    }
    return hands;
  }

  #fraction() {
    this.#luck = (Math.imul(this.#luck, 1664525) + 1013904223) | 0;
    return (this.#luck >>> 0) / 2 ** 32;
  }

  #shuffle() {
    let a = this.#rooms[0];
    let b = this.#rooms[1];
    this.#hands.set(this.#view.hand);
    for (let n = this.#cards.length - 1; n >= 0; n--) {
      const card = this.#cards[n];
      const mark = this.#fraction();
      const place = Number(mark >= this.#firsts[at(n, a, b)]) + Number(mark >= this.#seconds[at(n, a, b)]);
      this.#hands[4 * this.#seats[place] + suitOf(card)] |= 1 << rankOf(card);
      a -= Number(place === 0);
      b -= Number(place === 1);
    }
  }

  /** @param {number} seat */
  #fit(seat) {
    const { rules, calls } = this.#view;
    const hand = this.#dealt;
    for (let suit = 0; suit < 4; suit++) hand[suit] = this.#hands[4 * seat + suit] | this.#played[4 * seat + suit];
    if (isThrownIn(rules, hand)) return RULED_OUT;
    if (!calls[seat]) return 1;
    const worth = Math.min(Math.max(expectedTricks(hand) - 0.5, rules.min_call), rules.max_call);
    const miss = (worth - calls[seat]) / CALL_NOISE;
    return ODD_CALL + Math.exp(-0.5 * miss * miss);
  }
}

/** What follows one card. Its methods give means over the deals that it has been played on. */
export class Outcome {
  /** The mover's reward on each deal, in points. @type {number[]} */
  values = [];
  #wins = 0;
  #made = new Int32Array(4);
  #scores = new Int32Array(4);
  #extras = new Int32Array(4);
  #tricks = new Int32Array(16); // at `4 * seat + suit` of the winning card
  #takers = new Int32Array(4 * CARDS); // of the trick in play, at `4 * card + seat`

  /** @param {number} action */
  constructor(action) {
    this.action = action;
  }

  /** @param {Table} table A deal, which is played to its end. @param {Player} player */
  playOut(table, player) {
    const { turn, tricksLeft } = table;
    for (let card = this.action; ; card = player(table)) {
      const best = table.leading || beats(card, table.best) ? card : table.best;
      table.play(card);
      if (!table.leading) continue;
      this.#tricks[4 * table.turn + suitOf(best)] += 1;
      if (table.tricksLeft === tricksLeft - 1) this.#takers[4 * best + table.turn] += 1;
      if (table.over) return this.#settle(table, turn);
    }
  }

  /** @param {Table} table @param {number} mover */
  #settle(table, mover) {
    const [{ rules, calls, won, leaders }, share] = [table, atStake(table)];
    for (const seat of SEATS) {
      this.#scores[seat] += table.scoreOf(seat);
      if (won[seat] < calls[seat]) continue;
      this.#made[seat] += 1;
      this.#extras[seat] += table.scoreOf(seat) - score(rules, calls[seat], calls[seat]);
    }
    const win = leaders.includes(mover) ? 1 / leaders.length : 0;
    this.#wins += win;
    this.values.push(((1 - share) * table.marginOf(mover)) / 30 + share * WIN * win);
  }

  /** How often the mover wins the match, if this is its last round. A tie is shared. */
  get wins() {
    return this.#wins / this.values.length;
  }

  /** How often a seat makes its call. @param {number} seat */
  made(seat) {
    return this.#made[seat] / this.values.length;
  }

  /** In tenths. @param {number} seat */
  score(seat) {
    return this.#scores[seat] / this.values.length;
  }

  /** The tenths of that score that come from extra tricks. @param {number} seat */
  extra(seat) {
    return this.#extras[seat] / this.values.length;
  }

  /** The tricks that a seat wins from here on with cards of one suit. @param {number} seat @param {number} suit */
  tricks(seat, suit) {
    return this.#tricks[4 * seat + suit] / this.values.length;
  }

  /** How often the trick in play is taken by one of these seats with one of these cards. @param {number[]} cards */
  taken(cards, seats = SEATS) {
    const counts = cards.flatMap((card) => seats.map((seat) => this.#takers[4 * card + seat]));
    return counts.reduce((sum, count) => sum + count, 0) / this.values.length;
  }
}

/** A position's deals, and its cards' outcomes. No card is played on a deal twice. */
export class Playouts {
  /** @type {Int32Array[]} */
  #deals = [];
  /** @type {Outcome[]} */
  #outcomes = []; // by card
  #view;
  #player;
  #dealer;
  #table;

  /** @param {Table} view @param {Player} player */
  constructor(view, player) {
    this.#view = view;
    this.#player = player;
    this.#dealer = new Dealer(view);
    this.#table = view.copy();
  }

  /** @param {number} card */
  outcome(card) {
    this.#outcomes[card] ??= new Outcome(card);
    return this.#outcomes[card];
  }

  /** A card's outcome, once it has been played on so many deals. @param {number} card @param {number} deals */
  async after(card, deals) {
    const outcome = this.outcome(card);
    while (outcome.values.length < deals) {
      const deal = outcome.values.length;
      this.#deals[deal] ??= this.#dealer.deal();
      this.#view.copy(this.#table).hand.set(this.#deals[deal]);
      outcome.playOut(this.#table, this.#player);
      await breathe();
    }
    return outcome;
  }
}
