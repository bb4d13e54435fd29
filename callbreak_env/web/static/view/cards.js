// Cards on the screen: a face, drawn from the shapes in index.html, and your hand as buttons.

import { rankOf, suitOf } from "../engine/cards.js";
import { cardWords } from "../engine/words.js";
import { animate, byId, h, place, svg } from "./dom.js";

/** @param {string} shape @param {number} x @param {number} y @param {number} width */
const stamp = (shape, x, y, width, height = width) => svg("use", { href: `#${shape}`, x, y, width, height });

/** @param {number} card */
export function cardFace(card) {
  const [rank, suit] = [rankOf(card), `suit-${suitOf(card)}`];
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

/** A hand as it is held: spades first, the colours alternating, and high cards on the left. @param {number[]} hand */
export const sorted = (hand) => [3, 2, 0, 1].flatMap((suit) => hand.filter((card) => suitOf(card) === suit).reverse());

const ROW = 7; // the most cards that a narrow screen shows in one row

/** How many cards go in the back row of two. It ends with a suit, if that is near the middle. @param {number[]} cards */
function backRow(cards) {
  if (cards.length <= ROW) return 0;
  const half = Math.ceil(cards.length / 2);
  const fits = [half, half - 1, half + 1, half - 2].filter((n) => Math.max(n, cards.length - n) <= ROW + 1);
  return fits.find((n) => suitOf(cards[n - 1]) !== suitOf(cards[n])) ?? half;
}

export class Hand {
  /** @type {Map<number, HTMLButtonElement>} */
  buttons = new Map();
  #box = byId("hand");
  /** The card that last had the focus. @type {HTMLButtonElement | undefined} */
  #chosen;

  /** @param {(card: number) => void} choose */
  constructor(choose) {
    this.choose = choose;
  }

  /** @param {number[]} hand @param {number[]} playable None while it is not your turn. */
  draw(hand, playable) {
    const cards = sorted(hand);
    if (cards.some((card) => !this.buttons.has(card))) {
      this.buttons = new Map(cards.map((card) => [card, this.#button(card)]));
      this.#box.replaceChildren(...this.buttons.values());
    }
    const back = backRow(cards);
    for (const [card, button] of this.buttons) {
      const [n, legal] = [cards.indexOf(card), playable.includes(card)];
      if (n < 0) {
        button.remove();
        this.buttons.delete(card);
        continue;
      }
      const [start, count] = n < back ? [0, back] : [back, cards.length - back];
      place(button, {
        slot: n - (cards.length - 1) / 2,
        "row-slot": n - start - (count - 1) / 2,
        "row-count": count,
        row: back ? Number(n < back) : 0.5,
      });
      button.className = legal ? "playable" : playable.length ? "forbidden" : "";
      button.ariaDisabled = String(!legal);
    }
    place(this.#box, { count: cards.length });
  }

  /** @param {number} card */
  #button(card) {
    const onclick = () => this.choose(card);
    const onfocus = () => (this.#chosen = this.buttons.get(card));
    return h("button", { type: "button", ariaLabel: cardWords(card), onclick, onfocus }, cardFace(card));
  }

  /** @param {number} duration Of one card's flight. */
  deal(duration) {
    [...this.buttons.values()].forEach((button, n) => {
      const frames = [{ transform: "translateY(-30vh) scale(0.5)", opacity: 0 }, {}];
      animate(button, frames, { duration, delay: (n * duration) / 8, fill: "backwards" });
    });
  }

  /** @param {number} card */
  hint(card) {
    this.#chosen = this.buttons.get(card);
    this.#chosen?.classList.add("hinted");
  }

  /** @param {number} card */
  shake(card) {
    const frames = [0, -6, 5, -3, 0].map((x) => ({ transform: `translateX(${x}px)` }));
    const button = this.buttons.get(card);
    if (button) animate(button, frames, { duration: 260 });
  }

  /**
   * Move the focus to the next card on the left (-1) or right (1). With 0, or if no card has it, it goes to
   * the card that you last chose, or else to the first playable one.
   * @param {number} way
   */
  focus(way) {
    const all = [...this.buttons.values()];
    const at = all.indexOf(/** @type {HTMLButtonElement} */ (document.activeElement));
    const first = this.#chosen?.isConnected ? this.#chosen : all.find((button) => button.matches(".playable"));
    (at < 0 ? (first ?? all[0]) : all[(at + way + all.length) % all.length])?.focus();
  }
}
