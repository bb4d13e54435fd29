// A beginner's lessons. Each is given once, when its kind of decision first comes up.

import { beats, SPADE, suitOf } from "../engine/cards.js";
import { cardWords, NAMES, points, SUIT_NAMES, scoringWords, whyForbidden, YOU } from "../engine/words.js";
import { byId } from "./dom.js";
import { close, open } from "./screens.js";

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

/** The kind of card that you must choose. @param {Table} view */
function decision(view) {
  const [{ led, best, winner }, legal] = [view, view.legalActions()];
  const [suit, onlySpades] = [SUIT_NAMES[led], legal.every((card) => suitOf(card) === SPADE)];
  if (view.leading) {
    const text =
      "The others must follow the suit that you play, if they can. Its highest card wins, unless a spade trumps it. Tap a raised card, or ask for a hint.";
    return lesson("lead", "Lead a card", text);
  }
  if (view.held(led)) {
    const wins = led === SPADE ? "The highest wins" : "The highest wins, unless a spade trumps it";
    return lesson(
      "trick",
      "Follow suit",
      `You must play one of your ${suit}, as they were led. ${wins}. The winner leads next. Tap a raised card.`,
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
    return lesson("overtrump", "You can overtrump", `${trumped} Only a higher spade beats it, and you have one.`);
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
        "Make your call",
        `Say how many tricks you will win: count aces, kings and high spades. ${scoringWords(rules)}`,
      ),
    ];
  }
  const lessons = [decision(view)];
  const duty = view
    .cardsOf()
    .map((card) => view.dutyBroken(card))
    .find((one) => one && one !== "follow");
  if (duty)
    lessons.push(
      lesson("duty", "A rule of this table", `${whyForbidden(view, duty)} So only the raised cards may be played.`),
    );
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

/** What an opponent's move can teach. @param {Table} table Before it. @param {number} action */
export function lessonsAfter({ turn, leading, led, best }, action) {
  if (turn === YOU || leading || suitOf(action) !== SPADE || suitOf(best) === SPADE) return [];
  const text = `${NAMES[turn]} has no ${SUIT_NAMES[led]}, and played the ${cardWords(action)}. Spades are trump, so it beats the ${cardWords(best)}.`;
  return [lesson("trumped", `${NAMES[turn]} trumps`, `${text} Your best ${SUIT_NAMES[led]} may be trumped too.`)];
}

/** @param {Lesson} lesson */
export function showLesson({ title, text }) {
  byId("lesson-title").textContent = title;
  byId("lesson-body").textContent = text;
  byId("lesson-done").onclick = () => close("lesson");
  open("lesson", true);
}
