// A card's face, drawn from the shapes in index.html.

import { members, suitCards, suitOf } from "../engine/cards.js";
import { h, svg } from "./dom.js";
import { cardWords } from "./words.js";

/** @param {string} shape @param {number} x @param {number} y @param {number} width */
const stamp = (shape, x, y, width, height = width) => svg("use", { href: `#${shape}`, x, y, width, height });

/** @param {number} card */
export function cardFace(card) {
  const [rank, suit] = [card % 13, `suit-${suitOf(card)}`];
  const index = "JQKA"[rank - 9] ?? String(rank + 2);
  const narrow = index === "10" && { x: 23, transform: "scale(0.86 1)", "letter-spacing": -2 };
  const art = svg(
    "svg",
    { viewBox: "0 0 100 140", "aria-hidden": "true" },
    svg("text", { x: 20, y: 35, ...narrow }, index),
    stamp(suit, 6, 43, 28),
    ...(rank > 8 && rank < 12 ? [stamp(`court-${rank}`, 33, 41, 62, 93)] : [stamp(suit, 35, 73, 58)]),
  );
  const red = suitOf(card) === 1 || suitOf(card) === 2;
  return h("span", { className: red ? "card red" : "card", role: "img", ariaLabel: cardWords(card) }, art);
}

/** A hand as it is held: spades first, the colours alternating, and high cards on the left. @param {bigint} hand */
export const sorted = (hand) => [3, 2, 0, 1].flatMap((suit) => members(hand & suitCards(suit)).reverse());
