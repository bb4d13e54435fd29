// How each seat has played in a match's finished rounds: the twin of observations/habits.py, which defines each habit.

import { above, beats, below, bySuit, highest, rankOf, SPADE, size, suitOf } from "./cards.js";
import { carefulCard, expectedTricks } from "./careful.js";
import { HABITS } from "./constants.js";
import { SEATS } from "./table.js";

/** @import { Round } from "./match.js" */
/** @import { Table } from "./table.js" */

/** By habit, a seat's chances and those that it took. @typedef {Record<string, number[]>} Tallies */
/** @typedef {(habit: string, chance: boolean, taken: boolean | number) => void} Note */

const { usual: USUAL, scale: SCALE, prior: PRIOR, kept: KEPT, early: EARLY } = HABITS;

/** Whether a card may be beaten in its suit. @param {Table} table @param {number} card */
const isBeatable = (table, card) => (above(rankOf(card)) & table.unseen(suitOf(card))) !== 0;

/** @param {Table} table @param {number[]} options @param {number} card @param {Note} note */
function noteLead(table, options, card, note) {
  const [held, suit, early] = [bySuit(options), suitOf(card), table.tricksLeft > EARLY];
  const masters = options.filter((each) => suitOf(each) !== SPADE && !isBeatable(table, each));
  const [mixed, several] = [held[SPADE] !== 0 && size(held[SPADE]) < options.length, size(held[suit]) > 1];
  note("careful_leads", true, card === table.standIn(carefulCard(table)));
  note("cashes", early && masters.length > 0, masters.includes(card));
  note(early ? "early_trumps" : "late_trumps", mixed, suit === SPADE);
  note("underleads", several && masters.some((each) => suitOf(each) === suit), !masters.includes(card));
  note("high_leads", several && isBeatable(table, card), rankOf(card) === highest(held[suit]));
}

/** @param {Table} table @param {number[]} options @param {number} card @param {Note} note */
function noteFollow(table, options, card, note) {
  const { turn, won, calls, winner, best } = table;
  const [suit, top, takes] = [suitOf(card), Math.max(...options), beats(card, best)];
  const winners = options.filter((each) => beats(each, best));
  const [choice, short] = [winners.length > 0 && winners.length < options.length, calls[winner] - won[winner]];
  const following = table.held(table.led) !== 0;
  const likely = !table.behind || !following || !isBeatable(table, top);
  const alike = options.filter((each) => suitOf(each) === suit && beats(each, best) === takes);
  note(won[turn] < calls[turn] ? "takes_needed" : "takes_extra", choice && likely, takes);
  note("overspends", alike.length > 1 && !(takes && following), card !== alike[0]);
  note(short > 0 && short <= table.tricksLeft ? "sinks" : "robs", choice, takes);
  if (following) return note("high_follows", winners.length > 0 && !likely, card === top);
  const lengths = [0, 1, 2].map((side) => size(table.held(side))).filter(Boolean);
  const longest = Math.max(...lengths);
  note("risky_ruffs", choice && table.behind > 0, takes);
  note("best_discards", suit !== SPADE, !isBeatable(table, card));
  note("long_discards", suit !== SPADE && Math.min(...lengths) < longest, size(table.held(suit)) === longest);
}

/** @param {Table} table @param {number} card One of its distinct actions. @param {Note} note */
function noteCard(table, card, note) {
  const options = table.distinctActions();
  if (options.length < 2) return;
  const [suit, rank] = [suitOf(card), rankOf(card)];
  const ranks = bySuit(options)[suit];
  const cheapest = !table.leading && card === options.find((each) => beats(each, table.best));
  note("middle_cards", size(ranks) > 2, (ranks & above(rank)) !== 0 && (ranks & below(rank)) !== 0 && !cheapest);
  (table.leading ? noteLead : noteFollow)(table, options, card, note);
}

/** Each finished round's own tallies, by seat, once they have been asked for. @type {WeakMap<Round, Tallies[]>} */
const tallied = new WeakMap();

/** @param {Round} round */
function tally({ tables, actions }) {
  /** @type {Tallies[]} */
  const tallies = SEATS.map(() => Object.fromEntries(Object.keys(USUAL).map((habit) => [habit, [0, 0]])));
  /** @type {Note[]} */
  const notes = SEATS.map((seat) => (habit, chance, taken) => {
    tallies[seat][habit][0] += Number(chance);
    tallies[seat][habit][1] += Number(chance) * Number(taken);
  });
  const { calls, won } = tables[actions.length];
  for (const seat of SEATS) {
    const boldness = (calls[seat] - expectedTricks(bySuit(tables[0].cardsOf(seat))) + 1.4) / 2;
    notes[seat]("bold_calls", true, Math.min(Math.max(boldness, 0), 1));
    notes[seat]("calls_made", true, won[seat] >= calls[seat]);
  }
  for (const [step, action] of actions.entries()) {
    if (!tables[step].calling) noteCard(tables[step], tables[step].standIn(action), notes[tables[step].turn]);
  }
  return tallies;
}

/** The observation's `habits` for the seat in turn. @param {Table} view */
export function habitsOf(view) {
  const rounds = view.earlier.map((round) => {
    const tallies = tallied.get(round) ?? tally(round);
    tallied.set(round, tallies);
    return tallies;
  });
  return [1, 2, 3].map((places) => {
    const seat = view.seatAfter(view.turn, places);
    const habits = Object.entries(USUAL).map(([habit, usual]) => {
      const [chances, taken] = [0, 1].map((n) => rounds.reduce((sum, each) => KEPT * sum + each[seat][habit][n], 0));
      return (SCALE * (taken - usual * chances)) / (chances + PRIOR);
    });
    return [...habits, 1 - KEPT ** rounds.length];
  });
}
