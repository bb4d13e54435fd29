// The careful player: the twin of kernel/careful.py, which gives the reason for each rule of thumb.
// The coach's playouts may run on it, so its cards are chosen without making a list or an object.

import { above, cardOf, highest, lowest, SPADE, size, stronger } from "./cards.js";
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
import { legalCalls, score, scoresOf } from "./table.js";

/** @import { Rules } from "./rules.js" */
/** @import { Table } from "./table.js" */

/** @param {ArrayLike<number>} hand By suit. */
export function expectedTricks(hand) {
  const spades = size(hand[SPADE]);
  let tricks = SPADE_LENGTH[spades];
  let ruffs = 0;
  for (let suit = 0; suit < 4; suit++) {
    const length = size(hand[suit]);
    const worth = suit === SPADE ? SPADE_HONOURS : SIDE_HONOURS;
    for (let honour = 0; honour < 4; honour++) {
      tricks += ((hand[suit] >> (12 - honour)) & 1) * worth[honour][Math.min(length, 6)];
    }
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
  const scores = scoresOf(scoring)[call];
  let tenths = scores[0];
  for (let won = call; won <= 13; won++) tenths += (scores[won] - scores[won - 1]) * chanceOf(worth, won);
  return tenths;
}

/** @param {Rules} rules @param {number[]} hand By suit. @param {number} lean */
export function carefulCall(rules, hand, lean) {
  const worth = expectedTricks(hand) + lean;
  let call = Math.min(Math.max(Math.trunc(worth + 1e-6), rules.min_call), rules.max_call);
  if (scoresOf(rules) !== scoresOf(PRESETS.standard)) {
    const [best, usual] = [rules, PRESETS.standard].map((scoring) =>
      worthiest(legalCalls(rules).map((other) => [expectedScore(scoring, worth, other), other])),
    );
    if (best > usual) call = Math.max(call, best);
    while (call > rules.min_call && score(rules, call - 1, call - 1) >= score(rules, call, call)) call -= 1;
  }
  return call;
}

/** @param {Table} table */
function lead(table) {
  const spades = size(table.held(SPADE));
  const spadesOut = size(table.unseen(SPADE));
  let best = -1000;
  let choice = 0;
  for (let suit = 0; suit < 4; suit++) {
    const cards = table.legal(suit);
    if (!cards) continue;
    const hidden = table.unseen(suit);
    const top = highest(cards);
    const length = size(cards);
    const higher = size(above(top) & hidden);
    let worth = 30;
    let high = higher === 0;
    if (suit === SPADE) {
      high &&= 2 * spades >= spadesOut;
      worth = high ? (spadesOut ? 60 : 5) : 2 * spades > spadesOut + 1 ? 35 : 0;
    } else if (spadesOut && (size(hidden) < 3 || table.ruffersBehind(suit))) {
      high = false;
      if (length === 1 && spades) worth += 12;
    } else if (high) worth = 70 + size(hidden);
    else {
      if (spades && length < 3) worth += 24 - 8 * length;
      if (higher === 1 && length > 1) {
        high = size(above(highest(cards ^ (1 << top))) & hidden) === 1;
        worth += high ? 15 : -18;
      }
    }
    if (worth <= best) continue;
    best = worth;
    choice = cardOf(suit, high ? top : lowest(cards));
  }
  return choice;
}

/** @param {Table} table */
function ruffOrDiscard(table) {
  const spades = table.legal(SPADE);
  const winners = spades & stronger(table.best, SPADE);
  let best = -1000;
  let choice = cardOf(SPADE, lowest(winners || spades));
  for (let suit = 0; suit < SPADE && !winners; suit++) {
    const held = table.legal(suit);
    if (!held) continue;
    const hidden = table.unseen(suit);
    const higher = size(above(highest(held)) & hidden);
    const precious = higher < 2 && size(held) === higher + 1 && size(hidden) > higher + 1;
    const worth = -size(held) - (precious ? 20 - 10 * higher : 0);
    if (worth <= best) continue;
    best = worth;
    choice = cardOf(suit, lowest(held));
  }
  return choice;
}

/** The rank with which to follow suit. @param {Table} table @param {number} led */
function follow(table, led) {
  const cards = table.legal(led);
  const winners = cards & stronger(table.best, led);
  if (!winners || table.ruffersBehind(led)) return lowest(cards);
  const threats = table.threats(led);
  const safe = threats ? winners & above(highest(threats)) : winners;
  if (safe) return lowest(safe);
  const top = highest(winners);
  const spare = size(above(top) & table.unseen(led)) < Math.min(size(cards), 3) ? winners ^ (1 << top) : winners;
  if (spare && led !== SPADE) return highest(spare);
  return lowest(spare && table.behind === 1 ? spare : cards);
}

/** @param {Table} table */
export function carefulCard(table) {
  if (table.leading) return lead(table);
  return table.held(table.led) ? cardOf(table.led, follow(table, table.led)) : ruffOrDiscard(table);
}
