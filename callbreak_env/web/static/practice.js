// Try again: a copy of a finished round, played on from one of its positions. Nothing of it is saved.

import { latest } from "./engine/match.js";
import { byId, fill, h } from "./view/dom.js";
import { close, closeAll, enter, open, show } from "./view/screens.js";
import { points, YOU } from "./view/words.js";

/** @import { Match } from "./engine/match.js" */
/** @import { Table } from "./engine/table.js" */
/** @import { Game } from "./game.js" */
/** @import { Level } from "./storage.js" */

/** @param {string} label @param {Table} table */
const row = (label, table) =>
  h(
    "div",
    "setting",
    h("dt", {}, label, h("small", {}, `You called ${table.calls[YOU]} and won ${table.won[YOU]}.`)),
    h("dd", {}, h("b", {}, points(table.scoreOf(YOU), table.rules))),
  );

/** @param {Table} practice @param {Table} real @param {boolean} unasked */
function showOutcome(practice, real, unasked) {
  const gain = Math.sign(practice.scoreOf(YOU) - real.scoreOf(YOU));
  byId("outcome-title").textContent = ["Worse this time", "The same score", "Better this time"][gain + 1];
  fill(byId("outcome-rows"), row("This time", practice), row("In the match", real));
  open("outcome", unasked);
}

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
