// The browser compiles code as it first runs, which would make the first moves of a match slow.

import { neuralAction } from "./bots.js";
import { shuffledHands } from "./cards.js";
import { PRESETS } from "./constants.js";
import { Match } from "./match.js";
import { Network } from "./network.js";

/** The network in a weights file, after two tricks of a match that nobody sees. @param {ArrayBuffer} file */
export function warmNetwork(file) {
  const [network, match] = [new Network(file), new Match(PRESETS.standard, 0, [], shuffledHands())];
  while (match.table.step < 12) match.step(neuralAction(network, match.table, 0));
  return network;
}
