// The hard bot's opinion of a position, and of a round that somebody has played.

import { opinion } from "./bots.js";
import { standIn } from "./moves.js";

/** @import { Round } from "./match.js" */
/** @import { Network } from "./network.js" */
/** @import { Table } from "./table.js" */

/**
 * What the network would do, knowing only what the mover knows, and
 * `chances[n]`, the mover's chance of ending the round with at least n tricks.
 * @param {Network} network @param {Table} table
 */
export function advise(network, table) {
  const { actions, logits, forecast } = opinion(network, table);
  const best = logits.indexOf(Math.max(...logits));
  const possible = forecast.slice(0, 14 - (table.plays.length >> 2));
  /** @param {number} more */
  const atLeast = (more) => possible.slice(Math.max(more, 0)).reduce((sum, chance) => sum + chance, 0);
  const chances = forecast.map((_, tricks) => atLeast(tricks - table.won[table.turn]) / (atLeast(0) || 1));
  return { action: actions[best], chances };
}

/**
 * The moves of `seat` that the network would have made differently. Touching cards count as one move.
 * @param {Network} network @param {Round} round @param {number} seat
 */
export function review(network, { tables, actions }, seat) {
  return actions.flatMap((made, step) => {
    const table = tables[step];
    if (table.turn !== seat) return [];
    const advice = advise(network, table);
    return standIn(table, made) === advice.action ? [] : [{ table, made, advice }];
  });
}
