// Runs a round at the table: whose turn it is, the pauses between moves, and your moves and hints.

import { CARDS } from "./engine/cards.js";
import { CALLS } from "./engine/table.js";
import { NAMES, shortened, whyForbidden, YOU } from "./engine/words.js";
import { isServed, localAction, servedAction, shortLevelName } from "./opponents.js";
import { store } from "./storage.js";
import { byId, nextOf, sleep } from "./view/dom.js";
import { LessonPanel, lessonsAfter, lessonsBefore } from "./view/lessons.js";
import { tableInSight } from "./view/screens.js";
import { sound } from "./view/sound.js";
import { drawBar, showLastTrick, TableView } from "./view/table.js";

/** @import { Coach } from "./engine/coach.js" */
/** @import { Match } from "./engine/match.js" */
/** @import { Table } from "./engine/table.js" */
/** @import { Level } from "./opponents.js" */
/** @import { Save } from "./storage.js" */
/** @import { Lesson } from "./view/lessons.js" */

const PACE = { slow: 1.7, normal: 1, fast: 0.45 };
const [THINK, ADMIRE, FLIGHT, DEAL] = [650, 900, 260, 700]; // milliseconds at normal speed
const [SLOW, RETRY] = [1500, 2000]; // before a served bot is said to be thinking, and is asked again
const DOUBLE_TAP = 600; // no turn of yours begins sooner than this after a tap, at any speed

/**
 * What is being played: the match, or a round of practice.
 * @typedef {object} Sitting
 * @property {Match} match
 * @property {Level} level
 * @property {boolean} practice Practice is never saved.
 * @property {(justNow: boolean) => void} ended Shows how the round came out.
 */

export class Game {
  #runs = 0; // each run of the round ends the one before
  /** Where you have the move, once the table is ready for it. @type {Table | null} */
  #awaited = null;
  /** @type {Sitting | null} */
  #seated = null;
  #lesson = new LessonPanel((name) => this.#learned(name));

  /** @param {Save} save @param {Coach | null} coach */
  constructor(save, coach) {
    this.save = save;
    this.coach = coach;
    this.view = new TableView(
      (action) => this.#choose(action),
      () => FLIGHT * this.#pace,
    );

    byId("hint").onclick = () => this.#hint();
    byId("open-last").onclick = () => showLastTrick(this.#table.lastTrick);
    byId("proceed").onclick = () => this.#sitting.ended(false);
    window.addEventListener("keydown", (event) => {
      const id = { h: "hint", l: "open-last", s: "open-sheet" }[event.key.toLowerCase()];
      if (!(tableInSight() || this.#lesson.open) || event.ctrlKey || event.metaKey || event.altKey) return;
      if (!id) this.view.press(event);
      else if (!byId(id).hidden) byId(id).click();
    });
    for (const dialog of document.querySelectorAll("dialog"))
      dialog.addEventListener("close", () => tableInSight() && this.view.regainFocus());
  }

  get #sitting() {
    if (!this.#seated) throw new Error("no match has been started");
    return this.#seated;
  }

  get #table() {
    return this.#sitting.match.table;
  }

  get #round() {
    return this.#sitting.match.rounds[this.#table.round];
  }

  get #pace() {
    return PACE[this.save.settings.speed];
  }

  /**
   * Play on from where a sitting stands. A tab that is `following` another leaves the bots to it until you come back:
   * if both played them, the slower one's save would undo your moves.
   * @param {Sitting} sitting @param {{ dealing?: boolean, following?: boolean }} how `dealing` if its cards are new.
   */
  sit(sitting, { dealing = false, following = false } = {}) {
    this.#seated = sitting;
    this.#lesson.withdraw();
    drawBar(sitting, this.save.previous !== null);
    this.#run(async (pause) => {
      if (dealing) this.view.deal();
      this.#teach(lessonsAfter(this.#round));
      if (following && this.#playsItself) {
        this.view.say("Playing in another tab. Tap to go on here.");
        await nextOf(["focus", "pointerdown", "keydown"]);
      }
      await pause(dealing ? DEAL : 0, DOUBLE_TAP);
    });
  }

  /** @param {number} action */
  #choose(action) {
    const table = this.#awaited;
    if (!table) return this.#notNow();
    if (table.calling && action < CARDS) return this.view.refuse(action, "Make your call first.");
    const duty = !table.calling && table.dutyBroken(action);
    if (duty) return this.view.refuse(action, whyForbidden(table, duty));
    this.#run((pause) => this.#move(action, pause));
  }

  /**
   * Do `first`, then play on until you have a choice or the round ends.
   * @typedef {(paced: number, least?: number) => Promise<void>} Pause
   * @param {(pause: Pause) => Promise<void>} first
   */
  async #run(first) {
    const run = ++this.#runs;
    /** It lasts while the table is out of sight, and never ends once a later run has begun. @type {Pause} */
    const pause = async (paced, least = 0) => {
      await sleep(Math.max(paced * this.#pace, least));
      while (run === this.#runs && !tableInSight()) await sleep(200);
      if (run !== this.#runs) await new Promise(() => {});
    };
    this.#awaited = null;
    this.view.draw(this.#table.view(YOU));
    if (this.#table.over) return this.#sitting.ended(false);
    await first(pause);
    while (!this.#table.over && this.#playsItself) {
      await pause(THINK);
      await this.#move(this.#table.turn === YOU ? this.#table.legalActions()[0] : await this.#botAction(pause), pause);
    }
    if (this.#table.over) return this.#sitting.ended(true);
    this.#awaited = this.#table;
    this.view.offer(this.#table.view(YOU));
    this.#teach(lessonsBefore(this.#table.view(YOU)));
  }

  /** Whether the next move is a bot's, or a forced card of yours that plays itself. */
  get #playsItself() {
    const table = this.#table;
    return table.turn !== YOU || (this.save.settings.autoplay && !table.calling && table.legalActions().length === 1);
  }

  /** @param {number} action @param {Pause} pause */
  async #move(action, pause) {
    const [before, { settings }] = [this.#table, this.save];
    this.#sitting.match.step(action);
    if (!this.#sitting.practice) this.#keep(before.turn);
    const after = this.#table.view(YOU);
    this.view.move(before.turn, action, after);
    sound(settings, action < CARDS ? "card" : "call");
    this.#teach(lessonsAfter(this.#round));
    if (after.step <= CALLS || !after.leading) return;
    await pause(ADMIRE, DOUBLE_TAP);
    this.view.gather(after.turn);
    if (after.turn === YOU) sound(settings, "trick");
    await pause(FLIGHT);
    this.view.draw(after);
  }

  /** Your first move in a match ends the way back to the one before. @param {number} mover */
  #keep(mover) {
    if (mover === YOU && this.save.previous) {
      this.save.previous = null;
      drawBar(this.#sitting, false);
    }
    store(this.save);
  }

  /** No other bot ever stands in for a served one: the match waits for it. @param {Pause} pause */
  async #botAction(pause) {
    const [{ level, match }, run] = [this.#sitting, this.#runs];
    if (!isServed(level)) return localAction(level, match.table, this.coach?.network ?? null);
    const waiting = `Waiting for ${shortLevelName(level)}`;
    const slow = setTimeout(() => run === this.#runs && this.view.say(`${waiting}…`), SLOW);
    while (true) {
      const answer = await servedAction(level, match).catch((/** @type {Error} */ error) => error);
      clearTimeout(slow);
      await pause(0);
      if (typeof answer === "number") return answer;
      this.view.say(`${waiting}: ${shortened(answer.message, 150)}. The match is kept.`, "trouble");
      await pause(0, RETRY);
    }
  }

  /** Give the first of these lessons that is still to come. @param {Lesson[]} lessons */
  #teach(lessons) {
    const lesson = lessons.find(({ name }) => this.save.settings.lessons.includes(name));
    if (lesson) this.#lesson.show(lesson);
  }

  /** @param {string} name */
  #learned(name) {
    const { settings } = this.save;
    settings.lessons = settings.lessons.filter((other) => other !== name);
    store(this.save);
  }

  async #hint() {
    const table = this.#awaited;
    if (!this.coach) return this.view.say("Hints need the hard bot, which did not load.", "warning");
    if (!table) return this.#notNow();
    const advice = await this.coach.hint(table, this.#sitting.level);
    if (table === this.#awaited) this.view.hint(advice);
  }

  #notNow() {
    const { over, turn } = this.#table;
    if (!over && turn !== YOU) this.view.say(`It is ${NAMES[turn]}’s turn.`);
  }
}
