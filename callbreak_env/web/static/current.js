// The match in play: its start, its score sheet between rounds, and its finish.

import { Match } from "./engine/match.js";
import { freshDeal } from "./engine/table.js";
import { YOU } from "./engine/words.js";
import { playersAt } from "./opponents.js";
import { isLasting, store } from "./storage.js";
import { byId, withdraw } from "./view/dom.js";
import { showTerms } from "./view/house-rules.js";
import { download } from "./view/records.js";
import { celebrate, showSheet } from "./view/scores.js";
import { close, closeAll, confirmAwayFrom, show } from "./view/screens.js";
import { sound } from "./view/sound.js";

/** @import { Game } from "./game.js" */
/** @import { Save } from "./storage.js" */
/** @import { Review } from "./view/review.js" */

export class CurrentMatch {
  /** @param {Save} save @param {Game} game @param {Review | null} review */
  constructor(save, game, review) {
    this.save = save;
    this.game = game;
    this.review = review;
    byId("open-sheet").onclick = () => this.#showSheet(false);
    byId("open-terms").onclick = () => showTerms({ level: save.level, rules: this.#match.rules }, save.settings);
    byId("download").onclick = () => download(this.#match, save.level);
    byId("open-review").onclick = () => review?.open(this.#match, save.level);
    byId("next").onclick = () => this.#next();
    byId("restart").onclick = () => this.start();
    byId("keep").onclick = () => close("give-up");
    byId("undo").onclick = () => this.#undo();
  }

  get #match() {
    if (!this.save.match) throw new Error("no match has been started");
    return this.save.match;
  }

  /** @param {HTMLElement} pressed */
  askToStart(pressed) {
    if (this.save.match && !this.save.match.over) confirmAwayFrom(pressed, "give-up", byId("restart"));
    else this.start();
  }

  start() {
    const { level, rules } = this.save.settings;
    const { match } = this.save;
    if (match && !match.over) this.save.previous ??= { level: this.save.level, match };
    withdraw("New bot");
    this.save.level = level;
    this.save.match = new Match(rules, Math.floor(4 * Math.random()), playersAt(level), freshDeal(rules));
    store(this.save);
    closeAll();
    this.resume({ dealing: true });
  }

  /** Go back to the match that was given up. */
  #undo() {
    Object.assign(this.save, this.save.previous, { previous: null });
    store(this.save);
    this.resume();
  }

  /** @param {Parameters<Game["sit"]>[1]} how */
  resume(how = {}) {
    const { match, level } = this.save;
    show(match ? "game" : "home");
    if (match) this.game.sit({ match, level, practice: false, ended: (justNow) => this.#ended(justNow) }, how);
  }

  #next() {
    close("sheet");
    if (this.#match.over) this.start();
    else if (this.#match.table.over) {
      this.#match.deal(freshDeal(this.#match.rules));
      store(this.save);
      this.resume({ dealing: true });
    }
  }

  /** @param {boolean} justNow */
  #ended(justNow) {
    const { rounds, table, over } = this.#match;
    this.#showSheet(justNow);
    this.review?.reviews.of(rounds[table.round], this.save.level); // so that it is ready when it is asked for
    if (!over) return;
    this.review?.reviews.catchUp();
    if (!justNow) return;
    const won = table.placeOf(YOU) === 1;
    celebrate(won);
    sound(this.save.settings, won ? "win" : "end");
  }

  /** @param {boolean} unasked */
  #showSheet(unasked) {
    showSheet(this.#match, this.save.level, { coached: this.review !== null, unasked, lasting: isLasting() });
  }
}
