// The review of a finished round: your costliest choices first, each with its position and its reason.

import { CALL_ZERO, CARDS } from "../engine/cards.js";
import { latest, Match } from "../engine/match.js";
import { atStake } from "../engine/standings.js";
import { SEATS } from "../engine/table.js";
import { cardWords, costWords, counted, NAMES, YOU } from "../engine/words.js";
import { keptMatches, noteLoss } from "../storage.js";
import { cardFace, sorted } from "./cards.js";
import { button, byId, fill, h, place } from "./dom.js";
import { tally } from "./scores.js";
import { open } from "./screens.js";

/** @import { Coach, Mistake } from "../engine/coach.js" */
/** @import { Round } from "../engine/match.js" */
/** @import { Table } from "../engine/table.js" */
/** @import { Level } from "../opponents.js" */
/** @import { Replay } from "./replay.js" */

/** @param {Mistake[]} mistakes */
const totalCost = (mistakes) => mistakes.reduce((sum, { cost }) => sum + Math.round(100 * cost), 0) / 100;

/** The coach's reviews of your rounds. Each is worked out once, and their costs go into the history. */
export class Reviews {
  /** @type {Map<string, Promise<Mistake[]>>} */
  #known = new Map();

  /** @param {Coach} coach */
  constructor(coach) {
    this.coach = coach;
  }

  /** @param {Round} round @param {Level} level */
  of(round, level) {
    const key = `${level} ${round.tables[0].hand} ${round.actions}`;
    const review = this.#known.get(key) ?? this.coach.review(round, YOU, level);
    this.#known.set(key, review);
    return review;
  }

  /** Review the kept matches that lack one, newest first. @param {() => void} [noted] Called after each. */
  async catchUp(noted) {
    const waiting = keptMatches().filter(({ lost }) => lost === null);
    for (const { id, level, match } of waiting.reverse()) {
      try {
        const mistakes = [];
        for (const round of Match.fromRecord(match).rounds) mistakes.push(...(await this.of(round, level)));
        noteLoss(id, totalCost(mistakes));
        noted?.();
      } catch {
        // A damaged record says what is wrong with it when it is opened.
      }
    }
  }
}

/** What you could see: each seat's tricks and card, and your hand with both moves raised. @param {Table} view @param {Mistake} mistake */
function position(view, { played, better }) {
  const plays = view.trick;
  const first = played < CARDS ? (plays[0]?.seat ?? YOU) : view.opener;
  const seats = SEATS.map((places) => view.seatAfter(first, places)).map((seat) => {
    const play = plays.find((one) => one.seat === seat);
    const spot = play ? cardFace(play.card) : h("span", "spot", seat === YOU && "?");
    return h("figure", {}, plays.length > 0 && spot, h("figcaption", {}, NAMES[seat], tally(view, seat)));
  });
  const held = sorted(view.cardsOf(YOU)).map((card) => {
    const face = cardFace(card);
    face.classList.toggle("played", card === played);
    face.classList.toggle("better", card === better);
    return face;
  });
  const hand = h("div", { className: "held", role: "group", ariaLabel: "Your hand" }, ...held);
  return h("div", "position", h("div", "row", ...seats), place(hand, { count: held.length }));
}

/** @param {Mistake} mistake */
function bothMoves({ played, better }) {
  const named = (/** @type {number} */ action) => (action < CARDS ? cardWords(action) : String(action - CALL_ZERO));
  return h(
    "p",
    "moves",
    h("span", "played", played < CARDS ? "You played the " : "You called ", h("b", {}, named(played))),
    h("span", "better", played < CARDS ? "Better: the " : "Better: call ", h("b", {}, named(better))),
  );
}

/** @param {Round} round @param {Mistake[]} mistakes */
function verdict(round, mistakes) {
  const choices = round.tables.filter((table) => table.turn === YOU && table.distinctActions().length > 1).length;
  if (!mistakes.length) return `None of your ${counted(choices, "choice")} was a clear mistake.`;
  const cost = costWords(totalCost(mistakes), latest(round).rules);
  const match = atStake(latest(round)) ? " In the last round, that counts your chance of winning the match." : "";
  return `Of your ${counted(choices, "choice")}, ${mistakes.length} clearly lost ground: about ${cost} in all.${match}`;
}

export class Review {
  #menu = byId("review-round", HTMLSelectElement);
  #draws = 0;

  /** @param {Reviews} reviews @param {Replay} replay @param {(match: Match, level: Level, table: Table) => void} tryAgain */
  constructor(reviews, replay, tryAgain) {
    this.reviews = reviews;
    this.replay = replay;
    this.tryAgain = tryAgain;
  }

  /** @param {Match} match @param {Level} level */
  open(match, level) {
    const rounds = match.finishedRounds;
    fill(this.#menu, ...rounds.map((_, n) => new Option(`Round ${n + 1}`)));
    this.#menu.selectedIndex = rounds.length - 1;
    this.#menu.onchange = () => this.#draw(match, level);
    this.#draw(match, level);
    open("review");
  }

  /** @param {Match} match @param {Level} level */
  async #draw(match, level) {
    const [round, draw] = [match.rounds[this.#menu.selectedIndex], ++this.#draws];
    const { calls, won } = latest(round);
    const outcome = `You called ${calls[YOU]} and won ${won[YOU]}.`;
    byId("review-verdict").textContent = `${outcome} The coach is going over the round…`;
    byId("review-retry").onclick = () => this.tryAgain(match, level, round.tables[0]);
    fill(byId("mistakes"));
    const mistakes = await this.reviews.of(round, level);
    if (draw !== this.#draws) return;
    byId("review-verdict").textContent = `${outcome} ${verdict(round, mistakes)}`;
    fill(byId("mistakes"), ...mistakes.map((mistake) => this.#entry(match, level, round, mistake)));
  }

  /** @param {Match} match @param {Level} level @param {Round} round @param {Mistake} mistake */
  #entry(match, level, { tables }, mistake) {
    const [table, after] = tables.slice(mistake.step);
    const lead = table.leading ? ", your lead" : "";
    const title = mistake.played < CARDS ? `Trick ${14 - table.tricksLeft}${lead}` : "Your call";
    return h(
      "li",
      {},
      h("header", {}, h("h3", {}, title), h("b", "cost", `−${costWords(mistake.cost, table.rules)}`)),
      position(table.view(YOU), mistake),
      bothMoves(mistake),
      h("p", "reason", mistake.reason),
      h(
        "footer",
        {},
        button("Try again", () => this.tryAgain(match, level, table), `${title}: try again`),
        button("See all hands", () => this.replay.open(match, after), `${title}: see all hands`),
      ),
    );
  }
}
