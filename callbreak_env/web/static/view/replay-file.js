// The replay viewer's file: opening one, and choosing among its matches.

import { byId } from "./dom.js";
import { readLines, readMatch } from "./record-file.js";
import { shortened } from "./words.js";

/** @import { Match } from "../engine/match.js" */

/** @param {string} what @param {unknown} error */
function explain(what, error) {
  byId("replay-error").textContent = `${what} cannot be shown: ${/** @type {Error} */ (error).message}.`;
}

export class ReplayFile {
  #number = byId("replay-match", HTMLInputElement);
  /** @type {string[]} */
  #lines = [];

  /** @param {(match: Match | null) => void} show Null for a damaged match. */
  constructor(show) {
    this.show = show;
    const [dialog, picker] = [byId("replay"), byId("replay-file", HTMLInputElement)];
    picker.onchange = async () => {
      await this.#open(picker.files?.[0]);
      picker.value = ""; // so that choosing the same file again counts as a change
    };
    dialog.ondragover = (event) => event.preventDefault();
    dialog.ondrop = (event) => {
      event.preventDefault();
      this.#open(event.dataTransfer?.files[0]);
    };
    this.#number.onchange = () => this.#choose(Math.trunc(this.#number.valueAsNumber) || 1);
  }

  /** @param {string[]} lines */
  setLines(lines) {
    this.#lines = lines;
    this.#number.max = String(lines.length);
    byId("replay-count").textContent = `of ${lines.length.toLocaleString("en")}`;
    byId("replay-matches").hidden = lines.length < 2;
    byId("replay-error").textContent = "";
  }

  /** A file with nothing to show leaves the viewer as it was. @param {File | undefined} file */
  async #open(file) {
    if (!file) return;
    try {
      const lines = await readLines(file);
      const several = lines.length > 1 && lines.some((line) => line.includes('"deals"'));
      if (!several) readMatch(lines[0]);
      this.setLines(lines);
      this.#choose(1);
    } catch (error) {
      explain(`“${shortened(file.name)}”`, error);
    }
  }

  /** @param {number} wanted */
  #choose(wanted) {
    const number = Math.min(Math.max(wanted, 1), this.#lines.length);
    this.#number.valueAsNumber = number;
    try {
      this.show(readMatch(this.#lines[number - 1]));
      byId("replay-error").textContent = "";
    } catch (error) {
      this.show(null);
      explain(`Match ${number}`, error);
    }
  }
}
