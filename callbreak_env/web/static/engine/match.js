// A match: its rounds so far, and the way to and from the record format.

import { CALL_ZERO, CARDS, cardName, DECK, members, parseCard, setOf } from "./cards.js";
import { MAX_EXTRA_ROUNDS } from "./constants.js";
import { asRules, isObject, quoted, storedForm } from "./rules.js";
import { dealerToOpener, isThrownIn, leaders, legalActions, newRound, play, SEATS, STEPS, seatAfter } from "./table.js";

const RECORD_VERSION = 1;

/** @import { Rules } from "./rules.js" */
/** @import { Table } from "./table.js" */
/** @typedef {{ tables: Table[], actions: number[] }} Round `actions[n]` was taken at `tables[n]`. */

/** @param {Round} round */
export const latest = ({ tables }) => tables[tables.length - 1];

export class Match {
  /** @type {Round[]} */
  rounds = [];

  /** @param {Rules} rules @param {number} dealer @param {string[]} players @param {bigint[]} hands */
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
    const playOff = rules.tiebreak === "extra_round" && leaders(table).length > 1 && extra < MAX_EXTRA_ROUNDS;
    return table.step === STEPS && extra >= 0 && !playOff;
  }

  /** Six letters or digits that tell this match from others. They come from its first deal. */
  get id() {
    const mixed = this.rounds[0].tables[0].hand.reduce((sum, hand) => (1000003n * sum + hand) % (2n ** 31n - 1n), 0n);
    return mixed.toString(36).padStart(6, "0");
  }

  /** The rounds that have been played out. */
  get finishedRounds() {
    return this.rounds.filter((round) => latest(round).step === STEPS);
  }

  /** A copy that stops at an earlier position. @param {Table} table */
  rewound({ round, step }) {
    const copy = new Match(this.rules, this.dealer, this.players, this.rounds[0].tables[0].hand);
    const { tables, actions } = this.rounds[round];
    copy.rounds = [
      ...this.rounds.slice(0, round),
      { tables: tables.slice(0, step + 1), actions: actions.slice(0, step) },
    ];
    return copy;
  }

  /** Begin the next round. @param {bigint[]} hand */
  deal(hand) {
    const round = this.rounds.length;
    if (round && this.over) throw new Error("it goes on after the match is over");
    if (round && this.table.step < STEPS) throw new Error(`round ${round} is unfinished, yet another follows`);
    if (isThrownIn(this.rules, hand)) {
      throw new Error(`deal ${round + 1} has a hand that redeal=${this.rules.redeal} would throw in`);
    }
    const opener = seatAfter(this, this.dealer, dealerToOpener(this.rules) + round);
    const totals = round ? this.table.totals : [0, 0, 0, 0];
    this.rounds.push({ tables: [newRound({ rules: this.rules, round, opener, hand, totals })], actions: [] });
  }

  /** Act for the seat in turn. @param {number} action */
  step(action) {
    const { table } = this;
    if (!legalActions(table).includes(action)) {
      throw new Error(`move ${table.step + 1} of round ${table.round + 1} is not legal`);
    }
    this.rounds[table.round].actions.push(action);
    this.rounds[table.round].tables.push(play(table, action));
  }

  toRecord() {
    const { rules, dealer, players, rounds } = this;
    const deals = rounds.map(({ tables }) => tables[0].hand.map((hand) => members(hand).map(cardName).join(" ")));
    const actions = rounds.map((round) => round.actions.map((a) => (a < CARDS ? cardName(a) : a - CALL_ZERO)));
    return { version: RECORD_VERSION, rules: storedForm(rules), dealer, players, deals, actions };
  }

  /** Replay a record, checking every move. An error's message says what is wrong. @param {unknown} record */
  static fromRecord(record) {
    if (!isObject(record) || !("deals" in record || "dealer" in record || Number(record.version) > RECORD_VERSION)) {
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

/** @param {unknown} deal @param {number} round */
function readDeal(deal, round) {
  const hands = [deal]
    .flat()
    .map((hand) => items(hand).map((card) => parseCard(String(typeof card === "number" ? cardName(card) : card))));
  if (hands.length !== 4 || hands.some((cards) => cards.length !== 13) || setOf(hands.flat()) !== DECK) {
    throw new Error(`deal ${round + 1} is not the 52 cards in four hands of 13`);
  }
  return hands.map(setOf);
}

/** A move's action, or -1. A number is a call. @param {unknown} move */
const readMove = (move) => (/^[1-9]\d*$/.test(String(move)) ? CALL_ZERO + Number(move) : parseCard(String(move)));
