// A round finished by the careful player in every seat: the twin of `play_out` in heuristics/careful.py.
// A review plays a million cards, so here a hand is four small integers, one a suit, and is changed in place.
// Lists are not unpacked either, which is slow until the browser has optimised the code.

import { SPADE, SUITS, suitOf } from "./cards.js";
import { CALLS, mustBeat, mustRuff, STEPS, seatAfter } from "./table.js";

/** @import { Table } from "./table.js" */

const SUIT = 0x1fff;
export const SIZE = new Uint8Array(SUIT + 1);
for (let ranks = 1; ranks <= SUIT; ranks++) SIZE[ranks] = SIZE[ranks >> 1] + (ranks & 1);

/** @param {number} ranks */
const highest = (ranks) => 31 - Math.clz32(ranks);
/** @param {number} ranks */
const lowest = (ranks) => highest(ranks & -ranks);
/** @param {number} rank */
const above = (rank) => SUIT & -(2 << rank);

/** Each seat's cards as ranks, at `4 * seat + suit`. @param {bigint[]} sets */
export const bySuit = (sets) =>
  Int32Array.from(sets.flatMap((cards) => SUITS.map((suit) => Number(cards >> BigInt(13 * suit)) & SUIT)));

export class Playout {
  #hand = new Int32Array(16);
  #lacks = new Int32Array(16);
  #hidden = new Int32Array(4); // from the seat in turn, by suit
  #won = new Int32Array(4);
  #step = 0;
  #turn = 0;
  #led = 0;
  #best = 0;
  #winner = 0;
  #start;
  #lacksAtStart;
  #way;

  /** @param {Table} start */
  constructor(start) {
    this.#start = start;
    this.#lacksAtStart = bySuit(start.lacks);
    this.#way = seatAfter(start, 0, 1);
  }

  /**
   * Each seat's tricks at the round's end, after `action` on this deal. The next call overwrites them.
   * @param {Int32Array} hands @param {number} action
   */
  tricksAfter(hands, action) {
    const { step, turn, opener, trick, won } = this.#start;
    this.#hand.set(hands);
    this.#lacks.set(this.#lacksAtStart);
    this.#won.set(won);
    this.#step = Math.max(step, CALLS); // the careful player's cards do not depend on the calls
    this.#turn = step < CALLS ? opener : turn;
    this.#led = trick?.led ?? 0;
    this.#best = trick?.best ?? 0;
    this.#winner = trick?.winner ?? 0;
    if (step >= CALLS) this.#play(action);
    while (this.#step < STEPS) {
      for (let suit = 0; suit < 4; suit++) {
        const live = this.#hand[suit] | this.#hand[4 + suit] | this.#hand[8 + suit] | this.#hand[12 + suit];
        this.#hidden[suit] = live ^ this.#held(suit);
      }
      this.#play(this.#step & 3 ? this.#follow() : this.#lead());
    }
    return this.#won;
  }

  /** @param {number} suit */
  #held(suit) {
    return this.#hand[4 * this.#turn + suit];
  }

  /** The ranks of a suit that would take the trick. @param {number} suit */
  #winners(suit) {
    return suit === suitOf(this.#best) ? above(this.#best % 13) : suit === SPADE ? SUIT : 0;
  }

  get #spadesBarred() {
    return this.#step === CALLS && this.#start.rules.no_spade_opening;
  }

  /** @param {number} card */
  #play(card) {
    const seat = this.#turn;
    const suit = suitOf(card);
    const { rules } = this.#start;
    const takes = !(this.#step & 3) || (this.#winners(suit) >> (card % 13)) & 1;
    if (!(this.#step & 3)) {
      this.#led = suit;
      if (suit === SPADE && this.#spadesBarred) this.#lacks.fill(SUIT, 4 * seat, 4 * seat + SPADE);
    } else if (suit === this.#led) {
      if (!takes && mustBeat(rules)) this.#lacks[4 * seat + suit] |= this.#winners(suit);
    } else {
      this.#lacks[4 * seat + this.#led] = SUIT;
      if (!takes && mustRuff(rules)) this.#lacks[4 * seat + SPADE] |= this.#winners(SPADE);
      if (suit !== SPADE && rules.must_trump) this.#lacks[4 * seat + SPADE] = SUIT;
    }
    if (takes) {
      this.#best = card;
      this.#winner = seat;
    }
    this.#hand[4 * seat + suit] ^= 1 << (card % 13);
    this.#step += 1;
    this.#turn = this.#step & 3 ? (seat + this.#way) & 3 : this.#winner;
    if (!(this.#step & 3)) this.#won[this.#winner] += 1;
  }

  /** @param {number} places @param {number} suit */
  #mayHold(places, suit) {
    return this.#hidden[suit] & ~this.#lacks[4 * ((this.#turn + places * this.#way) & 3) + suit];
  }

  /** @param {number} suit */
  #rufferBehind(suit) {
    for (let places = 3 - (this.#step & 3); places && suit !== SPADE; places--) {
      if (!this.#mayHold(places, suit) && this.#mayHold(places, SPADE)) return true;
    }
    return false;
  }

  #lead() {
    const spades = SIZE[this.#held(SPADE)];
    const spadesOut = SIZE[this.#hidden[SPADE]];
    let best = -1000;
    let choice = 0;
    for (let suit = 0; suit < (this.#spadesBarred && spades < 13 ? SPADE : 4); suit++) {
      const cards = this.#held(suit);
      const hidden = this.#hidden[suit];
      if (!cards) continue;
      const top = highest(cards);
      const length = SIZE[cards];
      const out = SIZE[hidden];
      const higher = SIZE[above(top) & hidden];
      let worth = 30;
      let high = higher === 0;
      if (suit === SPADE) {
        high &&= 2 * spades >= spadesOut;
        worth = high ? (spadesOut ? 60 : 5) : 2 * spades > spadesOut + 1 ? 35 : 0;
      } else if (spadesOut && (out < 3 || this.#rufferBehind(suit))) {
        high = false;
        if (length === 1 && spades) worth += 12;
      } else if (high) worth = 70 + out;
      else {
        if (spades && length < 3) worth += 24 - 8 * length;
        if (higher === 1 && length > 1) {
          high = SIZE[above(highest(cards ^ (1 << top))) & hidden] === 1;
          worth += high ? 15 : -18;
        }
      }
      if (worth <= best) continue;
      best = worth;
      choice = 13 * suit + (high ? top : lowest(cards));
    }
    return choice;
  }

  #discard() {
    const spades = this.#held(SPADE);
    let best = -1000;
    let choice = 13 * SPADE + lowest(spades);
    for (let suit = spades && this.#start.rules.must_trump ? SPADE : 0; suit < SPADE; suit++) {
      const held = this.#held(suit);
      const hidden = this.#hidden[suit];
      if (!held) continue;
      const higher = SIZE[above(highest(held)) & hidden];
      const precious = higher < 2 && SIZE[held] === higher + 1 && SIZE[hidden] > higher + 1;
      const worth = -SIZE[held] - (precious ? 20 - 10 * higher : 0);
      if (worth <= best) continue;
      best = worth;
      choice = 13 * suit + lowest(held);
    }
    return choice;
  }

  #follow() {
    if (this.#held(this.#led)) return 13 * this.#led + this.#followSuit(this.#led);
    const trumps = this.#held(SPADE) & this.#winners(SPADE);
    return trumps ? 13 * SPADE + lowest(trumps) : this.#discard();
  }

  /** The rank to play. @param {number} led */
  #followSuit(led) {
    const winners = this.#held(led) & this.#winners(led);
    const behind = 3 - (this.#step & 3);
    const cards = winners && mustBeat(this.#start.rules) ? winners : this.#held(led);
    if (!winners || this.#rufferBehind(led)) return lowest(cards);
    let threats = 0;
    for (let places = behind; places; places--) threats |= this.#mayHold(places, led);
    const safe = threats ? winners & above(highest(threats)) : winners;
    if (safe) return lowest(safe);
    const top = highest(winners);
    const spare = SIZE[above(top) & this.#hidden[led]] < Math.min(SIZE[cards], 3) ? winners ^ (1 << top) : winners;
    if (spare && led !== SPADE) return highest(spare);
    return lowest(spare && behind === 1 ? spare : cards);
  }
}
