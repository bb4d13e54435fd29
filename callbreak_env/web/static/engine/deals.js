// Deals that fit what the mover has seen: the very ones that Python's coach draws, which explains the method.

import { bySuit, cardsIn, has, rankOf, suitOf } from "./cards.js";
import { expectedTricks } from "./careful.js";
import { isThrownIn, SEATS } from "./table.js";

/** @import { Table } from "./table.js" */

const [POOL, CALL_NOISE, ODD_CALL, RULED_OUT] = [8, 0.65, 0.02, 1e-10];

/** Where `ways` counts the first `n` cards. @param {number} n @param {number} a @param {number} b */
const at = (n, a, b) => (15 * n + a) * 15 + b;

export class Dealer {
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
