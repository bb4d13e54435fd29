// Runs the match: whose turn it is, the pauses between moves, and what each button at the table does.

import { neuralAction, ruleAction } from "./engine/bots.js";
import { CARDS } from "./engine/cards.js";
import { advise } from "./engine/coach.js";
import { PERSONALITIES } from "./engine/constants.js";
import { Match } from "./engine/match.js";
import { seatView } from "./engine/observation.js";
import { CALLS, dutyBroken, freshDeal, lastTrick, STEPS } from "./engine/table.js";
import { store } from "./save.js";
import { byId, sleep } from "./view/dom.js";
import { showReview } from "./view/review.js";
import { download, showSheet } from "./view/sheet.js";
import { TableView } from "./view/table.js";
import { showLastTrick } from "./view/trick.js";
import { NAMES, whyForbidden, YOU } from "./view/words.js";

const PACE = { slow: 1.7, normal: 1, fast: 0.45 };
const [THINK, ADMIRE, FLIGHT, DEAL] = [650, 900, 260, 700]; // milliseconds at normal speed
const DOUBLE_TAP = 400; // no turn of yours begins sooner than this after a tap, at any speed

/** @import { Network } from "./engine/network.js" */
/** @import { Table } from "./engine/table.js" */
/** @import { Save } from "./save.js" */
/** @import { Replay } from "./view/replay.js" */

const covered = () => document.hidden || byId("game").hidden || document.querySelector("dialog[open]") !== null;

export class Game {
  #runs = 0; // each run of the match ends the one before
  /** Where you have the move, once the table is ready for it. @type {Table | null} */
  #awaited = null;

  /** @param {Save} save @param {Network | null} network @param {Replay} replay @param {() => void} newMatch */
  constructor(save, network, replay, newMatch) {
    this.save = save;
    this.network = network;
    this.view = new TableView(
      (action) => this.#choose(action),
      () => FLIGHT * this.#pace,
    );

    byId("hint").onclick = () => this.#hint();
    byId("open-last").onclick = () => showLastTrick(lastTrick(this.#match.table));
    byId("open-sheet").onclick = () => this.#showSheet();
    byId("proceed").onclick = () => this.#showSheet();
    byId("download").onclick = () => download(this.#match);
    byId("open-review").onclick = () => network && showReview(network, this.#match, replay);
    byId("next").onclick = () => {
      byId("sheet", HTMLDialogElement).close();
      if (this.#match.over) newMatch();
      else if (this.#match.table.step === STEPS) {
        this.#match.deal(freshDeal(this.#match.rules));
        this.#dealt();
      }
    };
    window.addEventListener("keydown", (event) => {
      const id = { h: "hint", l: "open-last", s: "open-sheet" }[event.key.toLowerCase()];
      if (covered() || event.ctrlKey || event.metaKey || event.altKey) return;
      if (id) byId(id).click();
      else this.view.press(event);
    });
  }

  get #match() {
    if (!this.save.match) throw new Error("no match has been started");
    return this.save.match;
  }

  get #pace() {
    return PACE[this.save.settings.speed];
  }

  start() {
    const { level, rules } = this.save.settings;
    const players = NAMES.map((name, seat) => (seat === YOU ? name : `${name} (${level})`));
    this.save.level = level;
    this.save.match = new Match(rules, Math.floor(4 * Math.random()), players, freshDeal(rules));
    this.#dealt();
  }

  resume() {
    if (this.save.match) this.#run(async (pause) => pause(0, DOUBLE_TAP));
  }

  #dealt() {
    store(this.save);
    this.#run(async (pause) => {
      this.view.deal();
      await pause(DEAL, DOUBLE_TAP);
    });
  }

  /** @param {number} action */
  #choose(action) {
    const table = this.#awaited;
    if (!table) return this.#notNow();
    if (table.step < CALLS && action < CARDS) return this.view.refuse(action, "Make your call first.");
    const duty = dutyBroken(table, action);
    if (duty) return this.view.refuse(action, whyForbidden(table, duty));
    this.#run((pause) => this.#move(action, pause));
  }

  /**
   * Do `first`, then let the bots move until it is your turn or the round ends.
   * @typedef {(paced: number, least?: number) => Promise<void>} Pause
   * @param {(pause: Pause) => Promise<void>} first
   */
  async #run(first) {
    const run = ++this.#runs;
    /** It lasts while the table is out of sight, and never ends once a later run has begun. @type {Pause} */
    const pause = async (paced, least = 0) => {
      await sleep(Math.max(paced * this.#pace, least));
      while (run === this.#runs && covered()) await sleep(200);
      if (run !== this.#runs) await new Promise(() => {});
    };
    this.#awaited = null;
    this.view.draw(seatView(this.#match.table, YOU));
    await first(pause);
    while (this.#match.table.step < STEPS && this.#match.table.turn !== YOU) {
      await pause(THINK);
      await this.#move(this.#botAction(this.#match.table), pause);
    }
    const { table } = this.#match;
    if (table.step === STEPS) return this.#showSheet();
    this.#awaited = table;
    this.view.offer(seatView(table, YOU));
  }

  /** @param {number} action @param {Pause} pause */
  async #move(action, pause) {
    const before = this.#match.table;
    this.#match.step(action);
    store(this.save);
    const after = seatView(this.#match.table, YOU);
    this.view.move(before.turn, action, after);
    if (after.step <= CALLS || after.trick) return;
    await pause(ADMIRE, DOUBLE_TAP);
    this.view.gather(after.turn);
    await pause(FLIGHT);
    this.view.draw(after);
  }

  /** @param {Table} table */
  #botAction(table) {
    const [{ level }, boldness] = [this.save, PERSONALITIES[NAMES[table.turn].toLowerCase()]];
    if (level === "hard" && this.network) return neuralAction(this.network, table, boldness);
    return ruleAction(level === "easy" ? "easy" : "normal", table, boldness);
  }

  #hint() {
    if (!this.network) this.view.say("Hints need the hard bot, which did not load.", "warning");
    else if (this.#awaited) this.view.hint(advise(this.network, this.#awaited));
    else this.#notNow();
  }

  #notNow() {
    const { step, turn } = this.#match.table;
    if (step < STEPS && turn !== YOU) this.view.say(`It is ${NAMES[turn]}’s turn.`);
  }

  #showSheet() {
    showSheet(this.#match, this.network !== null);
  }
}
