// Runs a round at the table: whose turn it is, the pauses between moves, and your moves and hints.

import { neuralAction, ruleAction } from "./engine/bots.js";
import { CARDS } from "./engine/cards.js";
import { hint } from "./engine/coach.js";
import { PERSONALITIES } from "./engine/constants.js";
import { CALLS } from "./engine/table.js";
import { store } from "./storage.js";
import { byId, sleep } from "./view/dom.js";
import { lessonAfter, lessonBefore, showLesson } from "./view/lessons.js";
import { tableInSight } from "./view/screens.js";
import { sound } from "./view/sound.js";
import { drawBar, showLastTrick, TableView } from "./view/table.js";
import { NAMES, whyForbidden, YOU } from "./view/words.js";

/** @import { Match } from "./engine/match.js" */
/** @import { Network } from "./engine/network.js" */
/** @import { Table } from "./engine/table.js" */
/** @import { Level, Save } from "./storage.js" */

const PACE = { slow: 1.7, normal: 1, fast: 0.45 };
const [THINK, ADMIRE, FLIGHT, DEAL] = [650, 900, 260, 700]; // milliseconds at normal speed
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

  /** @param {Save} save @param {Network | null} network */
  constructor(save, network) {
    this.save = save;
    this.network = network;
    this.view = new TableView(
      (action) => this.#choose(action),
      () => FLIGHT * this.#pace,
    );

    byId("hint").onclick = () => this.#hint();
    byId("open-last").onclick = () => showLastTrick(this.#table.lastTrick);
    byId("proceed").onclick = () => this.#sitting.ended(false);
    window.addEventListener("keydown", (event) => {
      const id = { h: "hint", l: "open-last", s: "open-sheet" }[event.key.toLowerCase()];
      if (!tableInSight() || event.ctrlKey || event.metaKey || event.altKey) return;
      if (!id) this.view.press(event);
      else if (!byId(id).hidden) byId(id).click();
    });
  }

  get #sitting() {
    if (!this.#seated) throw new Error("no match has been started");
    return this.#seated;
  }

  get #table() {
    return this.#sitting.match.table;
  }

  get #pace() {
    return PACE[this.save.settings.speed];
  }

  /** Play on from where a sitting stands. @param {Sitting} sitting @param {boolean} dealing Whether its cards are new. */
  sit(sitting, dealing = false) {
    this.#seated = sitting;
    drawBar(sitting);
    this.#run(async (pause) => {
      if (dealing) this.view.deal();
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
    while (!this.#table.over && (this.#table.turn !== YOU || this.#forced)) {
      await pause(THINK);
      await this.#move(this.#table.turn === YOU ? this.#table.legalActions()[0] : this.#botAction(this.#table), pause);
    }
    if (this.#table.over) return this.#sitting.ended(true);
    this.#awaited = this.#table;
    this.view.offer(this.#table.view(YOU));
    this.#teach(lessonBefore(this.#table));
  }

  /** Whether your card plays itself. */
  get #forced() {
    return this.save.settings.autoplay && !this.#table.calling && this.#table.legalActions().length === 1;
  }

  /** @param {number} action @param {Pause} pause */
  async #move(action, pause) {
    const [before, { settings }] = [this.#table, this.save];
    this.#sitting.match.step(action);
    if (!this.#sitting.practice) store(this.save);
    const after = this.#table.view(YOU);
    this.view.move(before.turn, action, after);
    sound(settings, action < CARDS ? "card" : "call");
    this.#teach(lessonAfter(before, action));
    if (after.step <= CALLS || !after.leading) return;
    await pause(ADMIRE, DOUBLE_TAP);
    this.view.gather(after.turn);
    if (after.turn === YOU) sound(settings, "trick");
    await pause(FLIGHT);
    this.view.draw(after);
  }

  /** @param {Table} table */
  #botAction(table) {
    const [{ level }, boldness] = [this.#sitting, PERSONALITIES[NAMES[table.turn].toLowerCase()]];
    if (level === "hard" && this.network) return neuralAction(this.network, table, boldness);
    return ruleAction(level === "easy" ? "easy" : "normal", table, boldness);
  }

  /** Give a lesson, if it is still to come. @param {ReturnType<typeof lessonBefore>} lesson */
  #teach(lesson) {
    const { settings } = this.save;
    if (!lesson || !settings.lessons.includes(lesson.name)) return;
    settings.lessons = settings.lessons.filter((name) => name !== lesson.name);
    store(this.save);
    showLesson(lesson);
  }

  #hint() {
    if (!this.network) this.view.say("Hints need the hard bot, which did not load.", "warning");
    else if (this.#awaited) this.view.hint(hint(this.network, this.#awaited, NAMES));
    else this.#notNow();
  }

  #notNow() {
    const { over, turn } = this.#table;
    if (!over && turn !== YOU) this.view.say(`It is ${NAMES[turn]}’s turn.`);
  }
}
