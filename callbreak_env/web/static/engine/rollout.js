// The rollout network: the twin of policy/rollout.py, which explains each feature. The playouts run on it, so it
// allocates nothing. It adds in double precision, as rounding each step to float32 would halve its speed: so where
// two cards tie to within a millionth of a logit, it may play the other.

import { ALL_RANKS, above, below, cardOf, highest, lowest, SPADE, size, stronger, suitOf } from "./cards.js";
import { ROLLOUT } from "./constants.js";
import { readTensors } from "./network.js";
import { sureSpades } from "./proofs.js";
import { mustBeat, mustRuff } from "./table.js";

/** @import { Table } from "./table.js" */

const { max, min } = Math;
const { position: POSITION, card: CARD, outOfReach: OUT_OF_REACH } = ROLLOUT;

/** The tricks that a seat's call still needs, up to 4. @param {Table} table @param {number} seat */
function needOf(table, seat) {
  const need = table.calls[seat] - table.won[seat];
  return need > table.tricksLeft ? OUT_OF_REACH : min(max(need, 0), 4);
}

/** A bit for each of the `count` best `live` ranks, set if it is `held`. @param {number} held @param {number} live @param {number} count */
function topsOf(held, live, count) {
  let tops = 0;
  for (let n = 0, rest = live; n < count; n++) {
    const top = 1 << highest(rest | 1);
    tops = 2 * tops + (held & rest & top ? 1 : 0);
    rest &= ~top;
  }
  return tops;
}

/** @param {Table} table @param {Uint16Array} rows */
function positionFeatures(table, rows) {
  const { turn: me, rules, totals, tricksLeft: left } = table;
  let masters = 0;
  for (let suit = 0; suit < 4; suit++) {
    const held = table.held(suit);
    const spade = Number(suit === SPADE);
    const tops = topsOf(held, table.live[suit], 4);
    masters += (tops >> 3) * (1 - spade);
    rows[suit] = POSITION.tops + (spade * 16 + tops) * 6 + min(size(held), 5);
    rows[4 + suit] = POSITION.lengths + (spade * 7 + min(size(held), 6)) * 10 + min(size(table.unseen(suit)), 9);
  }
  const late = min(max(rules.rounds - table.round - 1, 0), 2);
  for (let place = 0; place < 4; place++) {
    const seat = table.seatAfter(me, place);
    const need = needOf(table, seat);
    const atStake = Number(need > 0 && need < OUT_OF_REACH);
    rows[8 + place] = POSITION.need + (place * 6 + need) * 7 + (left >> 1);
    rows[12 + place] = POSITION.call + (place * 6 + min(table.calls[seat], 6) - 1) * 2 + atStake;
    if (!place) continue;
    const gap = totals[seat] - totals[me];
    const standing = Number(gap > -50) + Number(gap > -15) + Number(gap > 15) + Number(gap > 50);
    rows[15 + place] = POSITION.standing + ((place - 1) * 5 + standing) * 3 + late;
    let voids = 0;
    for (let suit = 0; suit < SPADE; suit++) voids += Number(!table.mayHold(seat, suit));
    rows[18 + place] =
      POSITION.voids + (((place - 1) * 2 + Number(!table.mayHold(seat, SPADE))) * 4 + voids) * 2 + atStake;
  }
  rows[22] = POSITION.stage + left * 4 + table.behind;
  const forcing = Number(mustBeat(rules)) * 4 + Number(mustRuff(rules)) * 2 + Number(rules.must_trump);
  rows[23] = POSITION.rules + forcing * 2 + Number(rules.overtricks === "tenth");
  rows[24] = POSITION.trick;
  if (!table.leading) {
    const best = Number(suitOf(table.best) === SPADE) + Number(table.led === SPADE);
    rows[24] += (table.placesTo(table.winner) * 6 + needOf(table, table.winner)) * 3 + best;
  }
  const sure = min(sureSpades(table.held(SPADE), table.unseen(SPADE)), 4);
  rows[25] = POSITION.sure + (needOf(table, me) * 5 + sure) * 5 + masters;
}

/** @param {Table} table @param {number} suit @param {number} rank @param {Uint16Array} rows */
function cardFeatures(table, suit, rank, rows) {
  const { turn: me, leading, behind } = table;
  const held = table.held(suit);
  const out = table.unseen(suit);
  const led = leading ? suit : table.led;
  const winners = leading ? ALL_RANKS : stronger(table.best, suit);
  const role = 2 * (Number(!leading) + Number(suit !== led)) + Number(suit === SPADE);
  const takes = (winners >> rank) & 1;
  const higher = held & above(rank);
  const lower = held & below(rank);
  const over = out & above(rank);
  const under = out & below(rank);
  const gapUp = higher ? size(over & below(lowest(higher))) : 0;
  const gapDown = lower ? size(under >> highest(lower)) : 0;

  rows[0] = CARD.rank + role * 13 + rank;
  rows[1] = CARD.tops + (role * 32 + topsOf(held, held | out, 5)) * 3 + min(size(higher), 2);
  rows[2] = CARD.lengths + (role * 7 + min(size(held), 6)) * 10 + min(size(out), 9);
  rows[3] = CARD.trick + ((role * 2 + takes) * 6 + min(size(over), 5)) * 4 + behind;
  rows[4] = CARD.order + ((role * 4 + min(size(higher), 3)) * 4 + min(size(lower), 3)) * 4 + min(size(under), 3);
  rows[5] = CARD.gaps + ((role * 4 + min(size(over), 3)) * 4 + min(gapUp, 3)) * 4 + min(gapDown, 3);
  rows[6] = CARD.aim + (role * 3 + takes * (lower & winners ? 2 : 1)) * 6 + needOf(table, me);
  const best = takes ? cardOf(suit, rank) : table.best;
  for (let place = 1; place < 4; place++) {
    const seat = table.seatAfter(me, place);
    const following = table.mayHold(seat, led);
    let answer = table.mayHold(seat, SPADE) & stronger(best, SPADE) ? 3 : 0;
    if (place > behind) answer = seat === table.winner ? 4 : 0;
    else if (following) answer = following & stronger(best, led) ? 2 : 1;
    const need = min(needOf(table, seat) % OUT_OF_REACH, 3);
    rows[6 + place] = CARD.rival + ((role * 3 + place - 1) * 5 + answer) * 4 + need;
  }
}

/** The terms of a sum of rows: where each row starts in the weights, and its factor. */
const [STARTS, FACTORS] = [new Int32Array(ROLLOUT.trunk), new Float64Array(ROLLOUT.trunk)];

/** Eight units at a time stay in registers. @param {Float64Array} total @param {Float32Array} weights @param {number} terms */
function addTerms(total, weights, terms) {
  for (let unit = 0; unit < total.length; unit += 8) {
    // biome-ignore format: one line for the eight
    let a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0;
    for (let n = 0; n < terms; n++) {
      const at = STARTS[n] + unit;
      const factor = FACTORS[n];
      a += factor * weights[at];
      b += factor * weights[at + 1];
      c += factor * weights[at + 2];
      d += factor * weights[at + 3];
      e += factor * weights[at + 4];
      f += factor * weights[at + 5];
      g += factor * weights[at + 6];
      h += factor * weights[at + 7];
    }
    total[unit] += a;
    total[unit + 1] += b;
    total[unit + 2] += c;
    total[unit + 3] += d;
    total[unit + 4] += e;
    total[unit + 5] += f;
    total[unit + 6] += g;
    total[unit + 7] += h;
  }
}

/** @param {Float64Array} total @param {Float32Array} weights @param {Uint16Array} rows */
function addRows(total, weights, rows) {
  for (let n = 0; n < rows.length; n++) {
    STARTS[n] = rows[n] * total.length;
    FACTORS[n] = 1;
  }
  addTerms(total, weights, rows.length);
}

/** total += relu(inputs) @ weights. @param {Float64Array} total @param {Float32Array} weights @param {Float64Array} inputs */
function addLayer(total, weights, inputs) {
  let terms = 0;
  for (let n = 0; n < inputs.length; n++) {
    STARTS[terms] = n * total.length;
    FACTORS[terms] = inputs[n];
    terms += Number(inputs[n] > 0);
  }
  addTerms(total, weights, terms);
}

export class Rollout {
  #positionRows = new Uint16Array(ROLLOUT.positionFeatures);
  #cardRows = new Uint16Array(ROLLOUT.cardFeatures);
  #trunk = new Float64Array(ROLLOUT.trunk);
  #context = new Float64Array(ROLLOUT.scorer);
  #scorer = new Float64Array(ROLLOUT.scorer);
  #mix = new Float64Array(ROLLOUT.mix);
  #weights;

  /** @param {ArrayBuffer} file */
  constructor(file) {
    this.#weights = Object.fromEntries(readTensors(file));
  }

  /** The card of the seat in turn. It reads only what that seat knows. @param {Table} table */
  card(table) {
    let choices = 0;
    let choice = 0;
    for (let suit = 0; suit < 4; suit++) {
      const ranks = table.distinct(suit);
      choices += size(ranks);
      if (ranks) choice = cardOf(suit, lowest(ranks));
    }
    if (choices === 1) return choice;
    positionFeatures(table, this.#positionRows);
    addRows(this.#trunk.fill(0), this.#weights.position, this.#positionRows);
    addLayer(this.#context.fill(0), this.#weights.context, this.#trunk);
    let best = -Infinity;
    for (let suit = 0; suit < 4; suit++) {
      for (let ranks = table.distinct(suit); ranks; ranks &= ranks - 1) {
        const logit = this.#logit(table, suit, lowest(ranks));
        if (logit <= best) continue;
        best = logit;
        choice = cardOf(suit, lowest(ranks));
      }
    }
    return choice;
  }

  /** @param {Table} table @param {number} suit @param {number} rank */
  #logit(table, suit, rank) {
    const weights = this.#weights;
    const mix = this.#mix;
    cardFeatures(table, suit, rank, this.#cardRows);
    this.#scorer.set(this.#context);
    mix.set(weights.mix_bias);
    addRows(this.#scorer, weights.card, this.#cardRows);
    addLayer(mix, weights.mix, this.#scorer);
    let logit = 0;
    for (let unit = 0; unit < mix.length; unit++) logit += max(mix[unit], 0) * weights.logit[unit];
    return logit;
  }
}
