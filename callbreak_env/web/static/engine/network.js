// The policy's forward pass: the twin of policy/network.py. Its sizes come from the weights.

import { callLogit } from "./calls.js";
import { CALL_ZERO } from "./cards.js";
import { habitsOf } from "./habits.js";
import { inputsOf, RULES_START } from "./inputs.js";

/** @import { Table } from "./table.js" */

const [OUTCOMES, OPTIONS] = [14, 13];

/** The value of a finite float16. @param {number} bits */
function fromHalf(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const magnitude = exponent ? (1024 + fraction) * (1 << (exponent - 1)) : fraction;
  return (bits >> 15 ? -magnitude : magnitude) / 0x1000000;
}

/** The tensors of a safetensors file of float16. @param {ArrayBuffer} file */
export function readTensors(file) {
  const start = 8 + new DataView(file).getUint32(0, true);
  /** @type {Record<string, { data_offsets: number[] }>} */
  const header = JSON.parse(new TextDecoder().decode(file.slice(8, start)));
  return new Map(
    Object.entries(header).map(([name, { data_offsets: span }]) => {
      const halves = new Uint16Array(file, start + span[0], (span[1] - span[0]) / 2);
      return [name, new Float32Array(halves).map(fromHalf)];
    }),
  );
}

/** @param {Float32Array} values */
const relu = (values) => values.map((value) => Math.max(value, 0));
/** @param {Float32Array} a @param {Float32Array} b */
const add = (a, b) => a.map((value, n) => value + b[n]);

/** @param {number[]} logits */
function softmax(logits) {
  const weights = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

export class Network {
  /** @param {ArrayBuffer} file */
  constructor(file) {
    this.tensors = readTensors(file);
    this.inputs = Number(this.tensors.get("stem.weight")?.length) / Number(this.tensors.get("stem.bias")?.length);
    /** Whether proofs rule out some of its moves. A network of input version 1 stops short of the rules' columns. */
    this.guarded = this.inputs > RULES_START;
  }

  /** @param {string} name @param {Float32Array} values */
  layer(name, values) {
    const [weights, biases] = [this.tensors.get(`${name}.weight`), this.tensors.get(`${name}.bias`)];
    if (!weights || !biases) throw new Error(`the weights lack the layer ${name}`);
    return biases.map((bias, row) => {
      let sum = bias;
      for (let n = 0, at = row * values.length; n < values.length; n++) sum += weights[at + n] * values[n];
      return sum;
    });
  }

  /**
   * The mover's distinct actions, a logit for each, and its chances of winning 0 to 13 more tricks.
   * @param {Table} view The table as the mover sees it.
   */
  judge(view) {
    const [actions, calling] = [view.distinctActions(), view.calling];
    const { position, moves } = inputsOf(view, calling ? [] : actions);
    const habits = this.tensors.has("traits.bias") ? habitsOf(view) : [];
    const read = habits.map((seat) => relu(this.layer("habits", Float32Array.from(seat))));
    const traits = read.flatMap((seat) => [...this.layer("traits", seat).map(Math.tanh)]);
    const seen = Float32Array.of(...position, ...traits);
    let hidden = relu(this.layer("stem", seen.subarray(0, this.inputs)));
    for (let n = 0; this.tensors.has(`trunk.${n}.bias`); n++) {
      hidden = add(hidden, relu(this.layer(`trunk.${n}`, hidden)));
    }
    const heads = this.layer("heads", hidden);
    const [forecast, context] = [softmax([...heads.subarray(0, OUTCOMES)]), heads.subarray(OUTCOMES + OPTIONS)];
    const logits = actions.map((action, n) => {
      const call = action - CALL_ZERO;
      if (calling) return callLogit(view, call, forecast, heads[OUTCOMES + call - 1]);
      const move = relu(add(this.layer("move", moves[n]), context));
      return this.layer("logit", relu(this.layer("mix", move)))[0];
    });
    return { actions, logits, forecast };
  }
}
