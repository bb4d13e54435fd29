// The end of a match: the places, and a moment of celebration.

import { placeOf, SEATS } from "../engine/table.js";
import { animate, byId, h, place } from "./dom.js";
import { NAMES, ordinal, YOU } from "./words.js";

const CONFETTI = 60;

/** @param {import("../engine/table.js").Table} table */
export function podium(table) {
  const steps = [...SEATS]
    .sort((a, b) => table.totals[b] - table.totals[a])
    .map((seat) => {
      const rank = placeOf(table, seat);
      const step = h("li", seat === YOU ? "yours" : "", h("span", {}, NAMES[seat]), h("b", {}, ordinal(rank)));
      return place(step, { place: rank });
    });
  return h("ol", { className: "podium", ariaLabel: "Places" }, ...steps);
}

/** The steps rise, last place first, and confetti falls on a win of yours. @param {boolean} won */
export function celebrate(won) {
  byId("sheet")
    .querySelectorAll(".podium li")
    .forEach((step, n) => {
      const frames = [{ translate: "0 100%", opacity: 0 }, {}];
      animate(step, frames, { duration: 400, delay: 220 * (3 - n), fill: "backwards" });
    });
  if (!won) return;
  const pieces = Array.from({ length: CONFETTI }, (_, n) => place(h("i"), { x: (n + 0.5) / CONFETTI, hue: 47 * n }));
  byId("confetti").replaceChildren(...pieces);
  for (const piece of pieces) {
    const [drift, turns] = [120 * Math.random() - 60, 4 * Math.random() - 2];
    const frames = [{}, { transform: `translate(${drift}px, 105vh) rotate3d(1, 1, 1, ${turns}turn)` }];
    animate(piece, frames, { duration: 1800 + 1400 * Math.random(), delay: 900 * Math.random(), easing: "ease-in" });
  }
}
