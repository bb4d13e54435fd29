// A beginner's lessons. Each is given once, at the moment when it first matters.

import { CARDS, SPADE, suitOf } from "../engine/cards.js";
import { byId, fill, h } from "./dom.js";
import { close, open } from "./screens.js";
import { cardWords, NAMES, SUIT_NAMES, YOU } from "./words.js";

/** @import { Table } from "../engine/table.js" */

export const LESSONS = ["call", "trick", "trump", "trumped"];

/** @typedef {{ name: string, title: string, lines: string[] }} Lesson */

/** What your turn can teach. @param {Table} table @returns {Lesson | null} */
export function lessonBefore(table) {
  if (table.calling) {
    const lines = [
      "A round has 13 tricks, and you say how many you will win. Make your call and you score it. Fall short and you lose it.",
      "Count one for each ace, and for each king or high spade that you trust. Most hands call 2 to 4.",
    ];
    return { name: "call", title: "Make your call", lines };
  }
  if (!table.leading && suitOf(table.best) !== SPADE && table.legal(SPADE)) {
    const suit = SUIT_NAMES[table.led];
    const lines = [
      `You have no ${suit}, so you may play a spade. Spades are trump: even the lowest beats the ace of ${suit}.`,
      "Only a higher spade can take the trick from you. A card of another suit cannot win.",
    ];
    return { name: "trump", title: "You can trump", lines };
  }
  const lines = [
    "Everyone plays one card, and must follow the suit that was led if they can. The highest card of that suit wins, unless a spade trumps it. The winner leads next.",
    "The cards that you may play are raised. Tap one, or ask for a hint.",
  ];
  return { name: "trick", title: "Play a trick", lines };
}

/** What an opponent's move can teach. @param {Table} table Before it. @param {number} action @returns {Lesson | null} */
export function lessonAfter({ turn, leading, led, best }, action) {
  if (turn === YOU || action >= CARDS || suitOf(action) !== SPADE || leading || suitOf(best) === SPADE) return null;
  const suit = SUIT_NAMES[led];
  const lines = [
    `${NAMES[turn]} has no ${suit}, and played the ${cardWords(action)}. Spades are trump, so it beats the ${cardWords(best)}.`,
    `From now on, even your best ${suit} may be trumped.`,
  ];
  return { name: "trumped", title: `${NAMES[turn]} trumps`, lines };
}

/** @param {Lesson} lesson */
export function showLesson({ title, lines }) {
  byId("lesson-title").textContent = title;
  fill(byId("lesson-body"), ...lines.map((line) => h("p", {}, line)));
  byId("lesson-done").onclick = () => close("lesson");
  open("lesson", true);
}
