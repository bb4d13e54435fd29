// Try again: a copy of a finished round, played on from one of its positions. Nothing of it is saved.

import { latest } from "./engine/match.js";
import { byId } from "./view/dom.js";
import { showOutcome } from "./view/outcome.js";
import { close, closeAll, enter, show } from "./view/screens.js";

/** @import { Match } from "./engine/match.js" */
/** @import { Table } from "./engine/table.js" */
/** @import { Game } from "./game.js" */
/** @import { Level } from "./save.js" */

export const practising = () => !byId("leave-practice").hidden && !byId("game").hidden;

/**
 * @param {Game} game @param {Match} match @param {Level} level @param {Table} table Where in the match to start.
 * @param {() => void} back Restores what was on the screen.
 */
export function practise(game, match, level, table, back) {
  const begin = () => {
    const copy = match.rewound(table);
    const ended = (/** @type {boolean} */ justNow) =>
      showOutcome(copy.table, latest(match.rounds[table.round]), justNow);
    close("outcome");
    game.sit({ match: copy, level, practice: true, ended });
  };
  closeAll();
  show("game");
  const leave = enter(back);
  byId("leave-practice").onclick = leave;
  byId("outcome-done").onclick = leave;
  byId("outcome-again").onclick = begin;
  begin();
}
