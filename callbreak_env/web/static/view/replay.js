// The replay viewer: any record, by move or by trick, with all four hands face up.

import { neuralAction } from "../engine/bots.js";
import { CALLS, SEATS, STEPS, winningPlay } from "../engine/table.js";
import { actionWords, does, moveWords, NAMES, points, result, roundName, shortened } from "../engine/words.js";
import { levelOf } from "../opponents.js";
import { cardFace, sorted } from "./cards.js";
import { byId, fill, h, place } from "./dom.js";
import { rulesSummary } from "./house-rules.js";
import { readLines, readMatch } from "./records.js";
import { scoreTable, tally } from "./scores.js";
import { front, open } from "./screens.js";

/** @import { Match } from "../engine/match.js" */
/** @import { Network } from "../engine/network.js" */
/** @import { Table } from "../engine/table.js" */

/** A name whose `head` may be cut, but never its `tail`. @typedef {{ head: string, tail: string }} Name */
/** @typedef {{ name: Name, short: Name, seat: string }} Player `seat` is given where the name may not tell. */

const COLUMN = 5; // the letters that the narrowest column shows

/** Its tail is where it parts from the name that is most like it. @param {string} name @param {string[]} names @returns {Name} */
function toldApart(name, names) {
  const letters = [...name];
  const others = names.filter((other) => other !== name).map((other) => [...other]);
  const shared = Math.max(...others.map((other) => [...letters, null].findIndex((letter, n) => letter !== other[n])));
  if (shared < COLUMN) return { head: shortened(name), tail: "" };
  const from = Math.min(shared - 1, letters.length - COLUMN + 1);
  return {
    head: shortened(letters.slice(0, from).join(""), 18),
    tail: shortened(letters.slice(from).join(""), COLUMN),
  };
}

/** Names that begin alike get their seats too. @param {Match} match @returns {Player[]} */
function playersOf({ players }) {
  const shorts = levelOf(players) ? NAMES : players;
  const alike = new Set(shorts.map((name) => name.trim().slice(0, COLUMN)).filter(Boolean)).size < 4;
  return SEATS.map((n) => ({
    name: toldApart(players[n], players),
    short: toldApart(shorts[n], shorts),
    seat: alike ? `seat ${n}` : "",
  }));
}

/** @param {Name} name */
const nameTag = ({ head, tail }) => h("bdi", "name", h("span", {}, head), tail);

/** @param {Table} table @param {Player} player @param {number} seat */
function openHand(table, player, seat) {
  const plays = table.leading ? table.lastTrick : table.trick;
  const play = plays.find((one) => one.seat === seat);
  const held = sorted(table.cardsOf(seat));
  const total = h("small", {}, `${points(table.totals[seat], table.rules)} pts`);
  return h(
    "section",
    table.turn === seat && !table.over ? "in-turn" : "",
    h("header", {}, nameTag(player.name), player.seat && h("span", {}, player.seat), tally(table, seat), total),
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

/** @param {string} what @param {unknown} error */
function explain(what, error) {
  byId("replay-error").textContent = `${what} cannot be shown: ${/** @type {Error} */ (error).message}.`;
}

/** Opens a file, and chooses among its matches. */
class ReplayFile {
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

const BEAT = 900; // milliseconds a move, when it plays by itself
const FRAMES = STEPS + 1; // in a round

/** Where the last move was made. @param {Table} table */
function whereabouts(table) {
  const [trick, move] = [(table.step - 1) >> 2, ((table.step - 1) % 4) + 1];
  const within = table.step > CALLS ? `Trick ${trick} · Card ${move}` : table.step ? `Call ${move}` : "The deal";
  return `${roundName(table)} · ${within}`;
}

export class Replay {
  #dialog = byId("replay", HTMLDialogElement);
  #slider = byId("replay-step", HTMLInputElement);
  #roundMenu = byId("replay-round", HTMLSelectElement);
  #file = new ReplayFile((match) => this.#show(match));
  /** Each position, with the move that led to it. @type {{ table: Table, action?: number }[]} */
  #frames = [];
  /** @type {Player[]} */
  #players = [];
  #finished = false;
  #timer = 0;

  /** @param {Network | null} network */
  constructor(network) {
    this.network = network;
    this.#dialog.onclose = () => this.#setPlaying(false);
    window.addEventListener("keydown", (event) => {
      const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!way || front() !== this.#dialog || event.altKey || event.metaKey) return;
      event.preventDefault(); // whichever control has the focus
      if (event.shiftKey) this.#stepTrick(way);
      else this.#step(way);
    });
    this.#slider.oninput = () => this.#step(0);
    this.#roundMenu.onchange = () => this.#goTo(FRAMES * this.#roundMenu.selectedIndex);
    byId("replay-trick-back").onclick = () => this.#stepTrick(-1);
    byId("replay-back").onclick = () => this.#step(-1);
    byId("replay-play").onclick = () => this.#setPlaying(!this.#timer);
    byId("replay-on").onclick = () => this.#step(1);
    byId("replay-trick-on").onclick = () => this.#stepTrick(1);
    byId("replay-flip").onclick = () => this.#flip(!this.#dialog.matches(".flipped"));
  }

  /** Show the finished rounds of a match of yours. @param {Match} match @param {Table} table Where to start. */
  open(match, table = match.rounds[0].tables[0]) {
    this.#file.setLines([]);
    this.#show(match, match.finishedRounds);
    this.#goTo(FRAMES * table.round + table.step);
    open("replay");
  }

  /** @param {Match | null} match */
  #show(match, rounds = match?.rounds ?? []) {
    this.#frames = rounds.flatMap(({ tables, actions }) =>
      tables.map((table, n) => ({ table, action: actions[n - 1] })),
    );
    this.#players = match ? playersOf(match) : [];
    this.#finished = Boolean(match?.over);
    this.#slider.max = String(this.#frames.length - 1);
    fill(this.#roundMenu, ...rounds.map((_, n) => new Option(`Round ${n + 1}`)));
    byId("replay-empty").hidden = true;
    for (const id of ["replay-body", "replay-controls"]) byId(id).hidden = !match;
    this.#flip(false);
    this.#setPlaying(false);
    this.#goTo(0);
  }

  /** A small screen shows either the hands or the scores. @param {boolean} scores */
  #flip(scores) {
    this.#dialog.classList.toggle("flipped", scores);
    byId("replay-flip").textContent = scores ? "Hands" : "Scores";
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

  /** Go to the next whole trick, or to the deal or the last call. @param {number} way */
  #stepTrick(way) {
    const from = this.#slider.valueAsNumber;
    let moves = way;
    while (this.#frames[from + moves + way] && this.#frames[from + moves].table.step % 4) moves += way;
    this.#step(moves);
  }

  /** @param {number} index */
  #goTo(index) {
    if (!this.#frames[index]) return;
    const { table } = this.#frames[index];
    if (index === this.#frames.length - 1) this.#setPlaying(false);
    this.#slider.valueAsNumber = index;
    this.#slider.ariaValueText = whereabouts(table);
    this.#roundMenu.selectedIndex = table.round;
    const earlier = Array.from({ length: table.round }, (_, round) => this.#frames[FRAMES * round + STEPS].table);
    const columns = this.#players.map(({ short, seat }) => h("span", {}, nameTag(short), seat && h("small", {}, seat)));
    fill(byId("replay-hands"), ...SEATS.map((seat) => openHand(table, this.#players[seat], seat)));
    fill(byId("replay-sheet"), scoreTable([...earlier, table], columns), h("p", "aside", rulesSummary(table.rules)));
    byId("replay-place").textContent = whereabouts(table);
    byId("replay-caption").textContent = this.#caption(index);
  }

  /** @param {number} index */
  #caption(index) {
    const { table, action } = this.#frames[index];
    const names = this.#players.map(({ short: { head, tail }, seat }) => head + tail + (seat && ` (${seat})`));
    if (action === undefined) return `The cards are dealt. ${does(names[table.turn], "open")}.`;
    const before = this.#frames[index - 1].table;
    const sentences = [moveWords(names[before.turn], action)];
    const advice = this.network && before.distinctActions().length > 1 ? neuralAction(this.network, before, 0) : null;
    if (advice !== null && advice !== before.standIn(action))
      sentences.push(`The hard bot would ${actionWords(advice)}.`);
    if (table.plays.length && table.leading) sentences.push(`${does(names[table.turn], "take")} the trick.`);
    if (this.#finished && index === this.#frames.length - 1)
      sentences.push(result(table, names).replace(/[^!]$/, "$&."));
    return sentences.join(" ");
  }
}
