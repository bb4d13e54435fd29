// A match: its rounds so far, and the way to and from the record format.

import { bySuit, CALL_ZERO, CARDS, cardName, DECK, parseCard, parseCards } from "./cards.js";
import { MAX_EXTRA_ROUNDS } from "./constants.js";
import { asRules, isObject, quoted } from "./rules.js";
import { dealerToOpener, isThrownIn, SEATS, Table, wayRound } from "./table.js";

/** @import { Rules } from "./rules.js" */

const RECORD_VERSION = 1;
/** @param {unknown} version */
const isNewer = (version) => typeof version === "number" && version > RECORD_VERSION;

/** @typedef {{ tables: Table[], actions: number[] }} Round `actions[n]` was taken at `tables[n]`. */

/** @param {Round} round */
export const latest = ({ tables }) => tables[tables.length - 1];
/** @param {Round} round */
export const dealOf = ({ tables }) => SEATS.map((seat) => tables[0].cardsOf(seat));

export class Match {
  /** @type {Round[]} */
  rounds = [];

  /** @param {Rules} rules @param {number} dealer @param {string[]} players @param {number[][]} hands */
  constructor(rules, dealer, players, hands) {
    this.rules = rules;
    this.dealer = dealer;
    this.players = players;
    this.deal(hands);
  }

  get table() {
    return latest(this.rounds[this.rounds.length - 1]);
  }

  get over() {
    const { table, rules } = this;
    const extra = table.round + 1 - rules.rounds;
    const playOff = rules.tiebreak === "extra_round" && table.leaders.length > 1 && extra < MAX_EXTRA_ROUNDS;
    return table.over && extra >= 0 && !playOff;
  }

  /** Six letters or digits that tell this match from others. They come from its first deal. */
  get id() {
    const hands = dealOf(this.rounds[0]).map((cards) => cards.reduce((set, card) => set | (1n << BigInt(card)), 0n));
    const mixed = hands.reduce((sum, hand) => (1000003n * sum + hand) % (2n ** 31n - 1n), 0n);
    return mixed.toString(36).padStart(6, "0");
  }

  /** The rounds that have been played out. */
  get finishedRounds() {
    return this.rounds.filter((round) => latest(round).over);
  }

  /** A copy that stops at an earlier position. @param {Table} table */
  rewound({ round, step }) {
    const copy = new Match(this.rules, this.dealer, this.players, dealOf(this.rounds[0]));
    const { tables, actions } = this.rounds[round];
    copy.rounds = [
      ...this.rounds.slice(0, round),
      { tables: tables.slice(0, step + 1), actions: actions.slice(0, step) },
    ];
    return copy;
  }

  /** Begin the next round. @param {number[][]} hands */
  deal(hands) {
    const round = this.rounds.length;
    if (round && this.over) throw new Error("it goes on after the match is over");
    if (round && !this.table.over) throw new Error(`round ${round} is unfinished, yet another follows`);
    if (hands.some((hand) => isThrownIn(this.rules, bySuit(hand)))) {
      throw new Error(`deal ${round + 1} has a hand that redeal=${this.rules.redeal} would throw in`);
    }
    const opener = (this.dealer + wayRound(this.rules) * (dealerToOpener(this.rules) + round)) & 3;
    const totals = round ? this.table.totals : [0, 0, 0, 0];
    this.rounds.push({ tables: [new Table(this.rules, round, opener, totals, hands, [...this.rounds])], actions: [] });
  }

  /** Act for the seat in turn. @param {number} action */
  step(action) {
    const table = this.table.copy();
    if (!table.legalActions().includes(action)) {
      throw new Error(`move ${table.step + 1} of round ${table.round + 1} is not legal`);
    }
    table.play(action);
    this.rounds[table.round].actions.push(action);
    this.rounds[table.round].tables.push(table);
  }

  toRecord() {
    const { rules, dealer, players, rounds } = this;
    const deals = rounds.map((round) => dealOf(round).map((hand) => hand.map(cardName).join(" ")));
    const actions = rounds.map((round) => round.actions.map((a) => (a < CARDS ? cardName(a) : a - CALL_ZERO)));
    return { version: RECORD_VERSION, rules, dealer, players, deals, actions };
  }

  /** Replay a record, checking every move. An error's message says what is wrong. @param {unknown} record */
  static fromRecord(record) {
    if (!isObject(record) || !("deals" in record || "dealer" in record || isNewer(record.version))) {
      throw new Error("it is not a Call Break record");
    }
    const { version, dealer, players = SEATS.map((seat) => `player_${seat}`), deals, actions } = record;
    if (version !== RECORD_VERSION) {
      throw new Error(`it has version ${quoted(version)}, and this release reads version ${RECORD_VERSION}`);
    }
    if (typeof dealer !== "number" || !SEATS.includes(dealer)) throw new Error("its dealer is not a seat from 0 to 3");
    if (!Array.isArray(players) || players.length !== 4 || players.some((name) => typeof name !== "string"))
      throw new Error("it does not name four players");
    if (!Array.isArray(deals) || !Array.isArray(actions) || !deals.length || deals.length !== actions.length) {
      throw new Error("it needs a deal and a list of moves for each round");
    }
    const match = new Match(asRules(record.rules), dealer, players, readDeal(deals[0], 0));
    actions.forEach((moves, round) => {
      if (round) match.deal(readDeal(deals[round], round));
      for (const move of items(moves)) match.step(readMove(move));
    });
    return match;
  }
}

/** A list, or the words of a text: records may be typed by hand. @param {unknown} value @returns {unknown[]} */
const items = (value) => (typeof value === "string" ? (value.match(/[^\s,]+/g) ?? []) : [value].flat());

/** @param {unknown} card A name or a number. */
const readCard = (card) => (typeof card === "string" ? parseCard(card) : DECK.indexOf(/** @type {number} */ (card)));

/** @param {unknown} deal @param {number} round */
function readDeal(deal, round) {
  const hands = [deal].flat().map((hand) => (typeof hand === "string" ? parseCards(hand) : items(hand).map(readCard)));
  const whole = hands.length === 4 && hands.every((hand) => hand.length === 13);
  if (!whole || !DECK.every((card) => hands.some((hand) => hand.includes(card)))) {
    throw new Error(`deal ${round + 1} is not the 52 cards in four hands of 13`);
  }
  return hands;
}

/** A move's action, or -1. A number is a call. @param {unknown} move */
function readMove(move) {
  const text = typeof move === "object" ? "" : String(move);
  return /^[1-9]\d*$/.test(text) ? CALL_ZERO + Number(move) : parseCard(text);
}
