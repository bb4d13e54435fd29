// The environments' observation of a browser's table, with which a test compares the two engines' whole state.

import { pathToFileURL } from "node:url";

const engine = (name) => import(pathToFileURL(`${process.argv[2]}/engine/${name}.js`));
const { ALL_RANKS, CARDS, SUITS, suitOf } = await engine("cards");
const { isChanged } = await engine("rules");
const { mustBeat, needsFace, needsSpade, SEATS } = await engine("table");

const VERSION_1_RULES = ["min_call", "trump_to_win", "no_spade_opening", "overtricks", "big_call_score", "redeal"];
const SIZES = [328, 344]; // by version

/**
 * The twin of `observe` in observations/vector.py, whose LAYOUTS explain each line.
 * It gives the oldest version that can express the rules.
 */
export function observe(table, viewer) {
  const view = table.view(viewer);
  const { rules, trick, calls, won, step } = view;
  const seats = SEATS.map((places) => view.seatAfter(viewer, places));
  const others = seats.slice(1);
  const version = Number(VERSION_1_RULES.some((name) => isChanged(rules, name)));
  const [observation, mask] = [new Float32Array(SIZES[version]), new Int8Array(CARDS + 13)];
  for (const card of view.cardsOf(viewer)) observation[card] = 1;
  view.plays.forEach(({ seat, card }, n) => {
    observation[CARDS * (1 + seats.indexOf(seat)) + card] = (20 + (n >> 2)) / 32;
  });
  const onTable = others.map((seat) => trick.find((play) => play.seat === seat)?.card ?? -1);
  const fields = [
    ...onTable.map((card) => [...SUITS.map((suit) => suit === suitOf(card)), ((card % 13) + 1) / 16]),
    SUITS.map((suit) => suit === view.led),
    seats.map((seat) => seat === view.winner),
    ...others.map((seat) => SUITS.map((suit) => view.lacks[4 * seat + suit] === ALL_RANKS)),
    seats.map((seat) => calls[seat] / 4),
    seats.map((seat) => won[seat] / 4),
    seats.map((seat) => Math.max(calls[seat] - won[seat], 0) / 4),
    seats.map((seat) => seat === view.opener),
    seats.map((seat) => seat === view.turn && !view.over),
    [view.calling, step / 64],
    seats.map((seat) => view.totals[seat] / 128),
    [(rules.rounds - 1 - view.round) / 8],
    [mustBeat(rules), rules.must_win, rules.must_trump, rules.hidden_calls, rules.tiebreak === "extra_round"],
    [rules.max_call / 16],
  ];
  if (version) {
    fields.push(
      [(rules.min_call - 1) / 16],
      [rules.trump_to_win, rules.no_spade_opening, rules.overtricks === "nothing"],
      [rules.big_call_score / 32],
      [needsSpade(rules), needsFace(rules)],
    );
  }
  let column = 5 * CARDS;
  for (const field of fields) for (const value of field) observation[column++] = Number(value);
  if (viewer === view.turn) for (const action of view.legalActions()) mask[action] = 1;
  return { observation, action_mask: mask };
}
