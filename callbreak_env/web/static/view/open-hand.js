// One seat in a replay: its hand face up, and its card on the table.

import { currentTrick, lastTrick, STEPS, winningPlay } from "../engine/table.js";
import { cardFace, sorted } from "./card.js";
import { h, place } from "./dom.js";
import { tally } from "./seat.js";
import { points } from "./words.js";

/** @import { Table } from "../engine/table.js" */

/** @param {Table} table @param {string} name @param {number} seat */
export function openHand(table, name, seat) {
  const plays = table.trick ? currentTrick(table) : lastTrick(table);
  const play = plays.find((one) => one.seat === seat);
  const held = sorted(table.hand[seat]);
  const total = h("small", {}, `${points(table.totals[seat], table.rules)} pts`);
  return h(
    "section",
    table.turn === seat && table.step < STEPS ? "in-turn" : "",
    h("header", {}, h("bdi", {}, name), tally(table, seat), total),
    place(h("div", "held", ...held.map(cardFace)), { count: held.length }),
    h(
      "div",
      {
        className: play && play === winningPlay(plays) ? "laid winning" : "laid",
        role: "group",
        ariaLabel: "On the table",
      },
      play && cardFace(play.card),
    ),
  );
}
