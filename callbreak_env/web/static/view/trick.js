// A trick laid out in the order played, for the last trick and the review.

import { winningPlay } from "../engine/table.js";
import { cardFace } from "./card.js";
import { byId, fill, h } from "./dom.js";
import { open } from "./screens.js";
import { NAMES } from "./words.js";

/** @import { Play } from "../engine/table.js" */

/** @param {number} card @param {string} caption */
export const captioned = (card, caption, className = "") =>
  h("figure", className, cardFace(card), h("figcaption", {}, caption));

/** @param {Play[]} plays */
export function showLastTrick(plays) {
  const best = plays.length ? winningPlay(plays) : null;
  const cards = plays.map((play) => captioned(play.card, NAMES[play.seat], play === best ? "winning" : ""));
  const words = best
    ? `${NAMES[plays[0].seat]} led. ${NAMES[best.seat]} took it.`
    : "No trick has been played in this round yet.";
  fill(byId("last-body"), best && h("div", "row", ...cards), h("p", {}, words));
  open("last");
}
