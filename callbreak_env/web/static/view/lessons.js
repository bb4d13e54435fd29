// A beginner's lessons. Each is given once, when its kind of decision first comes up.

import { beats, SPADE, suitOf } from "../engine/cards.js";
import { capital, cardWords, NAMES, points, SUIT_NAMES, scoringWords, whyForbidden, YOU } from "../engine/words.js";
import { byId } from "./dom.js";
import { open } from "./screens.js";

/** @import { Round } from "../engine/match.js" */
/** @import { Table } from "../engine/table.js" */

export const LESSONS = [
  "call",
  "lead",
  "trick",
  "trump",
  "overtrump",
  "outtrumped",
  "discard",
  "duty",
  "made",
  "missed",
  "trumped",
];

/** The text must fit between the trick and the hand: about 180 letters. @typedef {{ name: string, title: string, text: string }} Lesson */

/** @param {string} name @param {string} title @param {string} text @returns {Lesson} */
const lesson = (name, title, text) => ({ name, title, text });

/** Why a house rule forbids one of your cards, or "" if none does. @param {Table} view */
function houseDuty(view) {
  const card = view.cardsOf().find((one) => ![null, "follow"].includes(view.dutyBroken(one)));
  const duty = card !== undefined && view.dutyBroken(card);
  return duty ? whyForbidden(view, duty) : "";
}

/** The kind of card that you must choose. @param {Table} view */
function decision(view) {
  const [{ led, best, winner }, legal, duty] = [view, view.legalActions(), houseDuty(view)];
  const [suit, onlySpades] = [SUIT_NAMES[led], legal.every((card) => suitOf(card) === SPADE)];
  if (view.leading) {
    const advice = duty || "Tap a raised card.";
    const text = `The others must follow your suit, if they can. Its highest card wins the trick, unless a spade trumps it. ${advice}`;
    return lesson("lead", "Lead a card", text);
  }
  if (view.held(led)) {
    const wins = led === SPADE ? "The highest wins the trick" : "The highest wins the trick, unless a spade trumps it";
    const must = duty
      ? `${capital(suit)} were led, and by a house rule you must beat the ${cardWords(best)}.`
      : `You must play one of your ${suit}, as they were led.`;
    return lesson(
      "trick",
      "Follow suit",
      `${must} ${wins}. ${duty ? "" : "The winner leads next. "}Tap a raised card.`,
    );
  }
  if (!view.held(SPADE)) {
    const lacking = led === SPADE ? suit : `${suit} and no spades`;
    return lesson(
      "discard",
      "You cannot follow suit",
      `You have no ${lacking}, so you may play any card, but it cannot win. Throw one that you will not miss.`,
    );
  }
  const may = onlySpades ? "must" : "may";
  if (suitOf(best) !== SPADE) {
    return lesson(
      "trump",
      "You can trump",
      `You have no ${suit}, so you ${may} play a spade. Spades are trump: even the lowest beats the ace of ${suit}.`,
    );
  }
  const trumped = `You have no ${suit}, and ${NAMES[winner]} has trumped with the ${cardWords(best)}.`;
  if (legal.some((card) => beats(card, best))) {
    const text = `${trumped} Only a higher spade beats it, and you have one. ${duty}`;
    return lesson("overtrump", "You can overtrump", text);
  }
  const advice = onlySpades ? "You must still play one: give your lowest." : "Keep them, and throw another suit.";
  return lesson("outtrumped", "You cannot overtrump", `${trumped} Your spades are too low to win. ${advice}`);
}

/** What your turn can teach, the most pressing first. @param {Table} view */
export function lessonsBefore(view) {
  const [{ rules }, call, won] = [view, view.calls[YOU], view.won[YOU]];
  if (view.calling) {
    return [
      lesson(
        "call",
        "Call the tricks you’ll win",
        `A trick is a card from each player: the best wins. Count aces, kings and high spades. ${scoringWords(rules)}`,
      ),
    ];
  }
  const lessons = [decision(view)];
  const duty = houseDuty(view);
  if (duty) lessons.push(lesson("duty", "A rule of this table", `${duty} So only the raised cards may be played.`));
  const sinking = "A trick that you take may still sink another player’s call.";
  if (won >= call) lessons.push(lesson("made", "You have made your call", `${scoringWords(rules, call)} ${sinking}`));
  if (won + view.tricksLeft < call) {
    const lost = points(view.scoreOf(YOU), rules);
    lessons.push(
      lesson(
        "missed",
        "Your call is out of reach",
        `Too few tricks are left, so it scores ${lost} whatever you do. ${sinking}`,
      ),
    );
  }
  return lessons;
}

/** What the latest move of a round can teach, if an opponent made it. @param {Round} round */
export function lessonsAfter({ tables, actions }) {
  const action = actions.at(-1);
  if (action === undefined) return [];
  const { turn, leading, led, best, tricksLeft } = tables[actions.length - 1];
  if (turn === YOU || leading || tricksLeft === 1 || suitOf(action) !== SPADE || suitOf(best) === SPADE) return [];
  const text = `${NAMES[turn]} has no ${SUIT_NAMES[led]}, and played the ${cardWords(action)}. Spades are trump, so it beats the ${cardWords(best)}.`;
  return [lesson("trumped", `${NAMES[turn]} trumps`, `${text} Your best ${SUIT_NAMES[led]} may be trumped too.`)];
}

/** Shows a lesson beside the cards. Whatever you press at the table puts it away, and also does what it does. */
export class LessonPanel {
  #dialog = byId("lesson", HTMLDialogElement);
  /** @type {Lesson | null} */
  #shown = null;

  /** @param {(name: string) => void} learned Called when you put a lesson away, so that it outlasts a reload. */
  constructor(learned) {
    this.learned = learned;
    this.#dialog.onclose = () => this.#dialog.open || this.putAway();
    byId("lesson-done").onclick = () => this.putAway();
    /** @param {Event} event */
    const onClick = (event) => event.composedPath().includes(this.#dialog) || this.putAway();
    byId("game").addEventListener("click", onClick, true);
    window.addEventListener("keydown", ({ key }) => key === "Escape" && this.putAway());
  }

  get open() {
    return this.#dialog.open;
  }

  /** @param {Lesson} lesson */
  show(lesson) {
    this.#shown = lesson;
    byId("lesson-title").textContent = lesson.title;
    byId("lesson-body").textContent = lesson.text;
    open("lesson", true);
  }

  putAway() {
    if (this.#shown) this.learned(this.#shown.name);
    this.withdraw();
  }

  /** The position has changed under it, so it is still to come. */
  withdraw() {
    this.#shown = null;
    this.#dialog.close();
  }
}
