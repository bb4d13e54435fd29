// The three levels: the twins of heuristics/players.py and policy/policy.py.

import { CALL_ZERO, highest, lowest, SPADE, stronger, suitCards } from "./cards.js";
import { carefulCall, carefulCard } from "./careful.js";
import { HOPELESS, LEAN, LEANING } from "./constants.js";
import { seatsBehind } from "./moves.js";
import { seatView } from "./observation.js";
import { soundActions } from "./proofs.js";
import { CALLS, legalCards } from "./table.js";

/** @import { Network } from "./network.js" */
/** @import { Table } from "./table.js" */

/** Win if it can and otherwise throw low, knowing only its hand and the trick. @param {Table} table */
function easyCard(table) {
  const [cards, trick] = [legalCards(table), table.trick];
  const winners = trick ? cards & stronger(trick.best) : 0n;
  if (trick && winners) {
    const cheaply = !seatsBehind(table).length || !(winners & suitCards(trick.led));
    return cheaply ? lowest(winners) : highest(winners);
  }
  let [choice, best] = [lowest(cards), -100];
  for (let suit = 0; suit < SPADE; suit++) {
    const held = cards & suitCards(suit);
    const card = trick ? lowest(held) : highest(held);
    const worth = trick ? -(card % 13) : card % 13;
    if (held && worth > best) [choice, best] = [card, worth];
  }
  return choice;
}

/**
 * The action of `easy` or `normal` for the seat in turn. `boldness` leans its calls.
 * @param {"easy" | "normal"} level @param {Table} table @param {number} boldness
 */
export function ruleAction(level, table, boldness) {
  const view = seatView(table, table.turn);
  if (view.step < CALLS) return CALL_ZERO + carefulCall(view.rules, view.hand[view.turn], LEAN * boldness);
  return level === "normal" ? carefulCard(view) : easyCard(view);
}

/** The network's outputs for the seat in turn, less foolish moves and hopeless calls. @param {Network} network @param {Table} table */
export function opinion(network, table) {
  const view = seatView(table, table.turn);
  const { actions, logits, forecast } = network.judge(view);
  const sound = network.guarded ? soundActions(view, actions) : actions;
  /** @param {number} action */
  const hopeless = (action) =>
    action > Math.max(sound[0], CALL_ZERO) &&
    forecast.slice(action - CALL_ZERO).reduce((sum, chance) => sum + chance) < HOPELESS;
  return {
    actions,
    forecast,
    logits: logits.map((logit, n) => (sound.includes(actions[n]) && !hopeless(actions[n]) ? logit : -Infinity)),
  };
}

/** The action of `hard`. @param {Network} network @param {Table} table @param {number} boldness */
export function neuralAction(network, table, boldness) {
  const { actions, logits } = opinion(network, table);
  const usual = actions[logits.indexOf(Math.max(...logits))];
  const near = usual > CALL_ZERO ? actions.map((call) => Math.min(Math.max(call, usual - 1), usual + 1)) : actions;
  const leaned = logits.map((logit, n) => logit + boldness * LEANING[near[n]]);
  return actions[leaned.indexOf(Math.max(...leaned))];
}
