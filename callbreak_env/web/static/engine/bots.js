// The three levels: the twins of heuristics/players.py and policy/policy.py.

import { matchShare } from "./calls.js";
import { beats, bySuit, CALL_ZERO, rankOf, SPADE, shuffledHands, suitOf } from "./cards.js";
import { carefulCall, carefulCard } from "./careful.js";
import { HOPELESS, LEAN, LEANING, PRESETS } from "./constants.js";
import { Network } from "./network.js";
import { soundActions } from "./proofs.js";
import { Table } from "./table.js";

/** Win if it can and otherwise throw low, knowing only its hand and the trick. @param {Table} table */
function easyCard(table) {
  const [cards, { leading, led, best }] = [table.legalActions(), table];
  const winners = leading ? [] : cards.filter((card) => beats(card, best));
  if (winners.length) return table.behind && suitOf(winners[0]) === led ? Math.max(...winners) : winners[0];
  const side = cards.filter((card) => suitOf(card) !== SPADE);
  return side.sort((a, b) => (leading ? -1 : 1) * (rankOf(a) - rankOf(b)))[0] ?? cards[0];
}

/** It reads only what the seat in turn knows. @param {"easy" | "normal"} level @param {Table} table */
export const ruleCard = (level, table) => (level === "normal" ? carefulCard(table) : easyCard(table));

/**
 * The action of `easy` or `normal` for the seat in turn. `boldness` leans its calls.
 * @param {"easy" | "normal"} level @param {Table} table @param {number} boldness
 */
export function ruleAction(level, table, boldness) {
  const view = table.view();
  if (view.calling) return CALL_ZERO + carefulCall(view.rules, bySuit(view.cardsOf()), LEAN * boldness);
  return ruleCard(level, view);
}

/** The chance of so many more tricks, or above. @param {number[]} forecast @param {number} tricks */
const atLeast = (forecast, tricks) => forecast.slice(tricks).reduce((sum, chance) => sum + chance);

/** The network's outputs for the seat in turn, less foolish moves and hopeless calls. @param {Network} network @param {Table} table */
export function opinion(network, table) {
  const view = table.view();
  const { actions, logits, forecast } = network.judge(view);
  const sound = network.guarded ? soundActions(view, actions) : actions;
  /** @param {number} action */
  const hopeless = (action) =>
    action > Math.max(sound[0], CALL_ZERO) && atLeast(forecast, action - CALL_ZERO) < HOPELESS;
  const left = logits.map((logit, n) => (sound.includes(actions[n]) && !hopeless(actions[n]) ? logit : -Infinity));
  return { actions, forecast, logits: left };
}

/** The action of `hard`. @param {Network} network @param {Table} table @param {number} boldness */
export function neuralAction(network, table, boldness) {
  const { actions, logits } = opinion(network, table);
  const usual = actions[logits.indexOf(Math.max(...logits))];
  const near = usual > CALL_ZERO ? actions.map((call) => Math.min(Math.max(call, usual - 1), usual + 1)) : actions;
  const leaned = logits.map((logit, n) => logit + boldness * LEANING[near[n]] * (1 - matchShare(table)));
  return actions[leaned.indexOf(Math.max(...leaned))];
}

/**
 * The network in a weights file, after two tricks that nobody sees. The browser compiles code as it first runs,
 * which would make the first moves of a match slow.
 * @param {ArrayBuffer} file
 */
export function warmNetwork(file) {
  const [network, table] = [new Network(file), new Table(PRESETS.standard, 0, 0, [0, 0, 0, 0], shuffledHands())];
  while (table.tricksLeft > 11) table.play(neuralAction(network, table, 0));
  return network;
}
