// Try again: a copy of a finished round, played on from one of its positions. Nothing of it is saved.

import { latest } from "./engine/match.js";
import { NAMES, ordinal, points, YOU } from "./engine/words.js";
import { byId, fill, h } from "./view/dom.js";
import { scoreCell, seatsRow } from "./view/scores.js";
import { close, closeAll, enter, open, show } from "./view/screens.js";

/** @import { Match } from "./engine/match.js" */
/** @import { Rules } from "./engine/rules.js" */
/** @import { Table } from "./engine/table.js" */
/** @import { Game } from "./game.js" */
/** @import { Level } from "./opponents.js" */

/** @param {number} tenths @param {Rules} rules */
const signed = (tenths, rules) => `${tenths > 0 ? "+" : ""}${points(tenths, rules)}`;

/** Your total less the best of the others'. @param {Table} table */
function yourLead(table) {
  const lead = table.totals[YOU] - Math.max(...table.totals.filter((_, seat) => seat !== YOU));
  return `${signed(lead, table.rules)} (${ordinal(table.placeOf(YOU))})`;
}

/** By your place, or else by your margin, as a review judges. @param {Table} practice @param {Table} real */
function outcomeTitle(practice, real) {
  const [now, then] = [practice, real].map((table) => table.placeOf(YOU));
  if (now !== then) return `You ${now < then ? "rise" : "fall"} from ${ordinal(then)} to ${ordinal(now)}`;
  if (String(practice.totals) === String(real.totals)) return "The same scores";
  const gain = Math.sign(practice.marginOf(YOU) - real.marginOf(YOU));
  return ["You lose ground", "No ground gained or lost", "You gain ground"][gain + 1];
}

/** How a round of practice came out, beside the round as it was played. @param {Table} practice @param {Table} real @param {boolean} unasked */
function showOutcome(practice, real, unasked) {
  const change = (/** @type {number} */ seat) => signed(practice.scoreOf(seat) - real.scoreOf(seat), real.rules);
  const heads = NAMES.map((name) => h("th", { scope: "col" }, name));
  const rounds = Object.entries({ Match: real, Now: practice }).map(([label, table]) =>
    seatsRow(label, (seat) => scoreCell(table, seat)),
  );
  const changes = seatsRow("Change", (seat) => h("td", {}, h("b", {}, change(seat))));
  byId("outcome-title").textContent = outcomeTitle(practice, real);
  byId("outcome-lead").textContent = `Your lead was ${yourLead(real)}, and is now ${yourLead(practice)}.`;
  fill(
    byId("outcome-scores"),
    h(
      "thead",
      {},
      seatsRow("Score", (seat) => heads[seat]),
    ),
    h("tbody", {}, ...rounds, changes),
  );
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
