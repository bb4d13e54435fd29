// The replay viewer: any record, a move at a time, with all four hands face up.

import { advise } from "../engine/coach.js";
import { distinctActions, standIn } from "../engine/moves.js";
import { currentTrick, lastTrick, SEATS, STEPS, winningPlay } from "../engine/table.js";
import { cardFace, sorted } from "./card.js";
import { byId, fill, h, place } from "./dom.js";
import { readLines, readMatch } from "./record-file.js";
import { tally } from "./seat.js";
import { adviceWords, does, moveWords, points, result } from "./words.js";

const BEAT = 900; // milliseconds a move, when it plays by itself

/** @import { Match, Round } from "../engine/match.js" */
/** @import { Network } from "../engine/network.js" */
/** @import { Table } from "../engine/table.js" */

/** @param {string} name */
const shortened = (name) => ([...name].length > 24 ? `${[...name].slice(0, 23).join("")}…` : name);

/** @param {Table} table @param {string} name @param {number} seat */
function handRow(table, name, seat) {
  const plays = table.trick ? currentTrick(table) : lastTrick(table);
  const play = plays.find((one) => one.seat === seat);
  const held = sorted(table.hand[seat]);
  const total = h("small", {}, `${points(table.totals[seat], table.rules)} pts`);
  return h(
    "section",
    table.turn === seat && table.step < STEPS ? "in-turn" : "",
    h("header", {}, h("bdi", {}, name), tally(table, seat), total),
    place(h("div", "held", ...held.map(cardFace)), { count: held.length }),
    h(
      "div",
      {
        className: play && play === winningPlay(plays) ? "laid winning" : "laid",
        role: "group",
        ariaLabel: "On the table",
      },
      play && cardFace(play.card),
    ),
  );
}

export class Replay {
  #dialog = byId("replay", HTMLDialogElement);
  #slider = byId("replay-step", HTMLInputElement);
  #roundMenu = byId("replay-round", HTMLSelectElement);
  #matchNumber = byId("replay-match", HTMLInputElement);
  /** @type {string[]} */
  #lines = [];
  /** Each position, with the move that led to it. @type {{ table: Table, action?: number }[]} */
  #frames = [];
  /** @type {string[]} */
  #names = [];
  #finished = false;
  #timer = 0;

  /** @param {Network | null} network */
  constructor(network) {
    this.network = network;
    const picker = byId("replay-file", HTMLInputElement);
    picker.onchange = async () => {
      await this.#openFile(picker.files?.[0]);
      picker.value = ""; // so that choosing the same file again counts as a change
    };
    this.#dialog.ondragover = (event) => event.preventDefault();
    this.#dialog.ondrop = (event) => {
      event.preventDefault();
      this.#openFile(event.dataTransfer?.files[0]);
    };
    this.#dialog.onclose = () => this.#setPlaying(false);
    this.#dialog.onkeydown = ({ key, target }) => {
      const way = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (way && !(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) this.#step(way);
    };
    this.#matchNumber.onchange = () => {
      const number = Math.min(Math.max(Math.trunc(this.#matchNumber.valueAsNumber) || 1, 1), this.#lines.length);
      this.#matchNumber.valueAsNumber = number;
      this.#attempt(`Match ${number}`, () => this.#show(readMatch(this.#lines[number - 1])));
    };
    this.#slider.oninput = () => this.#step(0);
    this.#roundMenu.onchange = () => this.#goTo((STEPS + 1) * this.#roundMenu.selectedIndex);
    byId("replay-back").onclick = () => this.#step(-1);
    byId("replay-on").onclick = () => this.#step(1);
    byId("replay-play").onclick = () => this.#setPlaying(!this.#timer);
  }

  open() {
    byId("replay-error").textContent = "";
    this.#dialog.showModal();
  }

  /** Show some rounds of a match, starting at one position. @param {Match} match @param {Round[]} rounds @param {Table} table */
  openAt(match, rounds, table) {
    this.#setLines([]);
    this.#show(match, rounds);
    this.#goTo((STEPS + 1) * table.round + table.step);
    this.open();
  }

  /** @param {File | undefined} file */
  async #openFile(file) {
    if (!file) return;
    await this.#attempt(`“${shortened(file.name)}”`, async () => {
      const lines = await readLines(file);
      this.#show(readMatch(lines[0]));
      this.#setLines(lines);
    });
  }

  /** A failure is explained, and leaves the viewer as it was. @param {string} what @param {() => unknown} open */
  async #attempt(what, open) {
    try {
      await open();
      byId("replay-error").textContent = "";
    } catch (error) {
      byId("replay-error").textContent = `${what} cannot be shown: ${/** @type {Error} */ (error).message}.`;
    }
  }

  /** @param {string[]} lines */
  #setLines(lines) {
    this.#lines = lines;
    Object.assign(this.#matchNumber, { value: 1, max: lines.length });
    byId("replay-count").textContent = `of ${lines.length.toLocaleString("en")}`;
    byId("replay-matches").hidden = lines.length < 2;
  }

  /** @param {Match} match */
  #show(match, rounds = match.rounds) {
    this.#frames = rounds.flatMap(({ tables, actions }) =>
      tables.map((table, n) => ({ table, action: actions[n - 1] })),
    );
    const names = match.players.map(shortened);
    this.#names = names.map((name, seat) =>
      names.indexOf(name) === names.lastIndexOf(name) && name ? name : `${name} (seat ${seat})`,
    );
    this.#finished = match.over;
    this.#slider.max = String(this.#frames.length - 1);
    fill(this.#roundMenu, ...rounds.map((_, n) => new Option(`Round ${n + 1}`)));
    byId("replay-empty").hidden = true;
    byId("replay-controls").hidden = false;
    this.#setPlaying(false);
    this.#goTo(0);
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    clearInterval(this.#timer);
    if (playing && this.#slider.value === this.#slider.max) this.#goTo(0);
    this.#timer = playing ? setInterval(() => this.#goTo(this.#slider.valueAsNumber + 1), BEAT) : 0;
    byId("replay-play").textContent = playing ? "Pause" : "Play";
  }

  /** @param {number} way */
  #step(way) {
    this.#setPlaying(false);
    this.#goTo(this.#slider.valueAsNumber + way);
  }

  /** @param {number} index */
  #goTo(index) {
    if (!this.#frames[index]) return;
    const { table } = this.#frames[index];
    if (index === this.#frames.length - 1) this.#setPlaying(false);
    this.#slider.valueAsNumber = index;
    this.#slider.ariaValueText = `Round ${table.round + 1}, move ${table.step}`;
    this.#roundMenu.selectedIndex = table.round;
    fill(byId("replay-hands"), ...SEATS.map((seat) => handRow(table, this.#names[seat], seat)));
    byId("replay-caption").textContent = this.#caption(index);
  }

  /** @param {number} index */
  #caption(index) {
    const [{ table, action }, names] = [this.#frames[index], this.#names];
    if (action === undefined) return `The cards are dealt. ${does(names[table.turn], "open")}.`;
    const before = this.#frames[index - 1].table;
    const sentences = [moveWords(names[before.turn], action)];
    const advice = this.network && distinctActions(before).length > 1 ? advise(this.network, before).action : null;
    if (advice !== null && advice !== standIn(before, action)) sentences.push(adviceWords(advice));
    if (table.plays.length && !table.trick) sentences.push(`${does(names[table.turn], "take")} the trick.`);
    if (this.#finished && index === this.#frames.length - 1)
      sentences.push(result(table, names).replace(/[^!]$/, "$&."));
    return sentences.join(" ");
  }
}
