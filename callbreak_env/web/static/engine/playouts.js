// Two moves, played out on the same deals of the cards that the mover cannot see. Python's coach draws the
// very same deals, explains the method, and finds the same costs.

import { bySuit, CALL_ZERO, CARDS, cardsIn, has, rankOf, suitOf } from "./cards.js";
import { carefulCard, expectedTricks } from "./careful.js";
import { isThrownIn, SEATS, score, winningPlay } from "./table.js";

/** @import { Table } from "./table.js" */

const [DEALS, ERRORS] = [1000, 3];
const SLICE = 25; // milliseconds of work, after which the page has its turn
const [POOL, CALL_NOISE, ODD_CALL, RULED_OUT] = [8, 0.65, 0.02, 1e-10];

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

  /** Fill `hands` with the next deal. @param {Int32Array} hands */
  deal(hands) {
    for (let n = 0, total = 0; n < POOL; n++) {
      this.#shuffle();
      let fit = 1;
      for (const seat of this.#seats) fit *= this.#fit(seat);
      total += fit;
      if (this.#fraction() * total < fit) hands.set(this.#hands);
    }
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

/** What follows one move, summed over the deals. Its methods give means. */
export class Outcome {
  #made = new Int32Array(4);
  #scores = new Int32Array(4);
  #extras = new Int32Array(4);
  #takers = new Int32Array(4 * CARDS); // of the trick in play, at `4 * card + seat`

  /** @param {number} action */
  constructor(action) {
    this.action = action;
  }

  /**
   * Finish a deal with the careful player in every seat.
   * @param {Table} table @returns {number} The mover's margin, in thirtieths of a point, which are whole.
   */
  playOut(table) {
    const { rules, turn, calling, calls, won } = table;
    table.play(this.action);
    while (table.calling) table.play(CALL_ZERO + rules.min_call); // its cards do not depend on the calls
    while (!table.leading) table.play(carefulCard(table));
    if (!calling) {
      const { card, seat } = winningPlay(table.lastTrick);
      this.#takers[4 * card + seat] += 1;
    }
    while (!table.over) table.play(carefulCard(table));
    for (let seat = 0; seat < 4; seat++) {
      this.#scores[seat] += table.scoreOf(seat);
      if (won[seat] < calls[seat]) continue;
      this.#made[seat] += 1;
      this.#extras[seat] += table.scoreOf(seat) - score(rules, calls[seat], calls[seat]);
    }
    return table.marginOf(turn);
  }

  /** How often a seat makes its call. @param {number} seat */
  made(seat) {
    return this.#made[seat] / DEALS;
  }

  /** In tenths. @param {number} seat */
  score(seat) {
    return this.#scores[seat] / DEALS;
  }

  /** The tenths of that score that come from extra tricks. @param {number} seat */
  extra(seat) {
    return this.#extras[seat] / DEALS;
  }

  /** How often the trick in play is taken by one of these seats with one of these cards. @param {number[]} cards */
  taken(cards, seats = SEATS) {
    return (
      cards.flatMap((card) => seats.map((seat) => this.#takers[4 * card + seat])).reduce((a, b) => a + b, 0) / DEALS
    );
  }
}

/** @typedef {{ advised: Outcome, other: Outcome, gain: number, clear: boolean }} Comparison */

/**
 * `gain` is the margin that the advised move gains on the other, in points before the rules' `score_scale`.
 * It is `clear` if luck cannot account for it. The work is done in short slices, so the page stays live.
 * @param {Table} view @param {number[]} actions The advised move, and the other. @returns {Promise<Comparison>}
 */
export async function compare(view, actions) {
  const [dealer, deal, scratch] = [new Dealer(view), view.copy(), view.copy()];
  const [advised, other] = actions.map((action) => new Outcome(action));
  let [sum, squares, due] = [0, 0, performance.now() + SLICE];
  for (let n = 0; n < DEALS; n++) {
    if (performance.now() >= due) {
      await new Promise((resolve) => setTimeout(resolve));
      due = performance.now() + SLICE;
    }
    dealer.deal(deal.hand);
    const gain = advised.playOut(deal.copy(scratch)) - other.playOut(deal.copy(scratch));
    sum += gain;
    squares += gain * gain;
  }
  const gain = Math.floor((10 * sum) / (3 * DEALS) + 0.5) / 100;
  return { advised, other, gain, clear: Math.abs(sum) > ERRORS * Math.sqrt(squares - (sum * sum) / DEALS) };
}
