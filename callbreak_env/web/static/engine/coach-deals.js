// Deals that fit what the mover has seen: the twin of search/cost_deals.py, which explains the method.

import { members, SPADE, size } from "./cards.js";
import { bySuit, SIZE } from "./coach-playout.js";
import { SHORT_SUIT, SIDE_HONOURS, SPADE_HONOURS, SPADE_LENGTH } from "./constants.js";
import { needsFace, needsSpade, seatAfter, unseen } from "./table.js";

/** @import { Table } from "./table.js" */

const [POOL, CALL_NOISE, ODD_CALL, RULED_OUT] = [8, 0.65, 0.02, 1e-10];
const LOWEST_FACE = 9;

/** Where `ways` counts the first `n` cards. @param {number} n @param {number} a @param {number} b */
const at = (n, a, b) => (15 * n + a) * 15 + b;

export class Dealer {
  #luck = 0;
  #hands = new Int32Array(16);
  #dealt = new Int32Array(4);
  #view;
  #known;
  #played;
  #seats;
  #rooms;
  #cards;
  #firsts;
  #seconds;

  /** @param {Table} view The table as the mover sees it. */
  constructor(view) {
    this.#view = view;
    this.#known = bySuit(view.hand);
    this.#played = bySuit(view.played);
    this.#seats = [1, 2, 3].map((places) => seatAfter(view, view.turn, places));
    this.#rooms = this.#seats.map((seat) => 13 - size(view.played[seat]));
    this.#cards = members(unseen(view));
    const ways = new Float64Array(at(this.#cards.length + 1, 0, 0));
    this.#firsts = ways.slice();
    this.#seconds = ways.slice();
    ways[0] = 1;
    this.#cards.forEach((card, n) => {
      const odds = this.#seats.map((seat) => ((view.lacks[seat] >> BigInt(card)) & 1n ? RULED_OUT : 1));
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
    this.#hands.set(this.#known);
    for (let n = this.#cards.length - 1; n >= 0; n--) {
      const card = this.#cards[n];
      const mark = this.#fraction();
      const place = Number(mark >= this.#firsts[at(n, a, b)]) + Number(mark >= this.#seconds[at(n, a, b)]);
      this.#hands[4 * this.#seats[place] + Math.floor(card / 13)] |= 1 << (card % 13);
      a -= Number(place === 0);
      b -= Number(place === 1);
    }
  }

  /** @param {number} seat */
  #fit(seat) {
    const { rules, calls } = this.#view;
    const hand = this.#dealt;
    for (let suit = 0; suit < 4; suit++) hand[suit] = this.#hands[4 * seat + suit] | this.#played[4 * seat + suit];
    const faces = (hand[0] | hand[1] | hand[2] | hand[3]) >> LOWEST_FACE;
    if ((!hand[SPADE] && needsSpade(rules)) || (!faces && needsFace(rules))) return RULED_OUT;
    if (!calls[seat]) return 1;
    const worth = Math.min(Math.max(expectedTricks(hand) - 0.5, rules.min_call), rules.max_call);
    const miss = (worth - calls[seat]) / CALL_NOISE;
    return ODD_CALL + Math.exp(-0.5 * miss * miss);
  }
}

/** @param {Int32Array} hand By suit. */
function expectedTricks(hand) {
  const spades = SIZE[hand[SPADE]];
  let tricks = SPADE_LENGTH[spades];
  let ruffs = 0;
  for (let suit = 0; suit < 4; suit++) {
    const length = SIZE[hand[suit]];
    const worth = suit === SPADE ? SPADE_HONOURS : SIDE_HONOURS;
    for (let honour = 0; honour < 4; honour++) {
      tricks += ((hand[suit] >> (12 - honour)) & 1) * worth[honour][Math.min(length, 6)];
    }
    if (suit !== SPADE && length < 3) ruffs += SHORT_SUIT[length];
  }
  return tricks + Math.min(ruffs, 0.45 * spades);
}
