// The careful player: the twin of heuristics/careful.py, which gives the reason for each rule of thumb.

import { above, bit, has, highest, lowest, SPADE, SPADES, SUITS, size, stronger, suitCards } from "./cards.js";
import {
  BASE_TRICKS,
  PRESETS,
  SHORT_SUIT,
  SIDE_HONOURS,
  SPADE_HONOURS,
  SPADE_LENGTH,
  TRICKS_A_WORTH,
  TRICKS_SPREAD,
} from "./constants.js";
import { mayHold, ruffersBehind, seatsBehind } from "./moves.js";
import { legalCalls, legalCards, score, unseen } from "./table.js";

/** @import { Rules } from "./rules.js" */
/** @import { Table } from "./table.js" */

/** @param {bigint} hand */
export function expectedTricks(hand) {
  const spades = size(hand & SPADES);
  let [tricks, ruffs] = [SPADE_LENGTH[spades], 0];
  for (const suit of SUITS) {
    const length = size(hand & suitCards(suit));
    (suit === SPADE ? SPADE_HONOURS : SIDE_HONOURS).forEach((worth, honour) => {
      if (has(hand, 13 * suit + 12 - honour)) tricks += worth[Math.min(length, 6)];
    });
    if (suit !== SPADE && length < 3) ruffs += SHORT_SUIT[length];
  }
  return tricks + Math.min(ruffs, 0.45 * spades);
}

/** The move of the first pair with the highest worth. @param {number[][]} pairs Each a worth and a move. */
const worthiest = (pairs) => pairs.reduce((best, pair) => (pair[0] > best[0] ? pair : best))[1];

/** The chance that a hand of this worth wins at least so many tricks. @param {number} worth @param {number} tricks */
const chanceOf = (worth, tricks) =>
  1 / (1 + Math.exp((tricks - BASE_TRICKS - TRICKS_A_WORTH * worth - 0.5) / TRICKS_SPREAD));

/** In tenths. @param {Rules} scoring @param {number} worth @param {number} call */
function expectedScore(scoring, worth, call) {
  let tenths = score(scoring, call, 0);
  for (let won = call; won <= 13; won++) {
    tenths += (score(scoring, call, won) - score(scoring, call, won - 1)) * chanceOf(worth, won);
  }
  return tenths;
}

/** @param {Rules} rules @param {bigint} hand @param {number} lean */
export function carefulCall(rules, hand, lean) {
  const worth = expectedTricks(hand) + lean;
  let call = Math.min(Math.max(Math.trunc(worth + 1e-6), rules.min_call), rules.max_call);
  if (rules.big_call_score || rules.overtricks === "nothing") {
    const [best, usual] = [rules, PRESETS.standard].map((scoring) =>
      worthiest(legalCalls(rules).map((other) => [expectedScore(scoring, worth, other), other])),
    );
    if (best > usual) call = Math.max(call, best);
    while (call > rules.min_call && score(rules, call - 1, call - 1) >= score(rules, call, call)) call -= 1;
  }
  return call;
}

/** The worth of leading a suit, and its card to lead. @param {Table} table @param {number} suit */
function lead(table, suit) {
  const [hand, hidden] = [table.hand[table.turn], unseen(table)];
  const [cards, spades, spadesOut] = [hand & suitCards(suit), size(hand & SPADES), size(hidden & SPADES)];
  const [top, low, length, out] = [highest(cards), lowest(cards), size(cards), size(hidden & suitCards(suit))];
  const higher = size(above(top) & hidden);
  if (suit === SPADE) {
    if (higher === 0 && 2 * spades >= spadesOut) return [spadesOut ? 60 : 5, top];
    return [2 * spades > spadesOut + 1 ? 35 : 0, low];
  }
  if (spadesOut && (out < 3 || ruffersBehind(table, suit))) return [length === 1 && spades ? 42 : 30, low];
  if (higher === 0) return [70 + out, top];
  const worth = 30 + (spades && length < 3 ? 24 - 8 * length : 0);
  if (higher !== 1 || length === 1) return [worth, low];
  const touching = (above(highest(cards ^ bit(top))) & hidden) === (above(top) & hidden);
  return touching ? [worth + 15, top] : [worth - 18, low];
}

/** @param {bigint} cards @param {bigint} hidden */
function discard(cards, hidden) {
  const pairs = SUITS.filter((suit) => suit !== SPADE && cards & suitCards(suit)).map((suit) => {
    const held = cards & suitCards(suit);
    const higher = size(above(highest(held)) & hidden);
    const precious = higher < 2 && size(held) === higher + 1 && size(hidden & suitCards(suit)) > higher + 1;
    return [-size(held) - (precious ? 20 - 10 * higher : 0), lowest(held)];
  });
  return pairs.length ? worthiest(pairs) : lowest(cards);
}

/** @param {Table} table @param {NonNullable<Table["trick"]>} trick @param {bigint} cards */
function follow(table, { led, best }, cards) {
  const [hidden, behind] = [unseen(table), seatsBehind(table)];
  const [winners, following] = [cards & stronger(best), cards & suitCards(led)];
  if (!winners) return following ? lowest(cards) : discard(cards, hidden);
  if (!behind.length || !following) return lowest(winners);
  if (ruffersBehind(table, led)) return lowest(cards);
  const threats = behind.reduce((all, seat) => all | mayHold(table, seat), 0n) & suitCards(led);
  const safe = threats ? winners & above(highest(threats)) : winners;
  if (safe) return lowest(safe);
  const top = highest(winners);
  const spare = size(above(top) & hidden) < Math.min(size(cards), 3) ? winners ^ bit(top) : winners;
  if (spare && led !== SPADE) return highest(spare);
  return lowest(spare && behind.length === 1 ? spare : cards);
}

/** @param {Table} table */
export function carefulCard(table) {
  const cards = legalCards(table);
  if (table.trick) return follow(table, table.trick, cards);
  return worthiest(SUITS.filter((suit) => cards & suitCards(suit)).map((suit) => lead(table, suit)));
}
