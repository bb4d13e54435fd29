// The table on the screen: the bar, the seats, the trick and the prompt. It is given only your seat's view.

import { CALL_ZERO, CARDS } from "../engine/cards.js";
import { CALLS, dealerToOpener, legalCalls, SEATS, winningPlay } from "../engine/table.js";
import {
  actionWords,
  callWords,
  capital,
  cardWords,
  does,
  moveWords,
  NAMES,
  points,
  roundName,
  turnWords,
  YOU,
} from "../engine/words.js";
import { levelName } from "../opponents.js";
import { CallPanel } from "./call.js";
import { cardFace, Hand } from "./cards.js";
import { animate, byId, fill, h, place } from "./dom.js";
import { houseRules } from "./house-rules.js";
import { tally } from "./scores.js";
import { open } from "./screens.js";

/** @import { Play, Table } from "../engine/table.js" */
/** @import { Sitting } from "../game.js" */

/** @param {Sitting} sitting @param {boolean} undoable Whether a match that was given up can be brought back. */
export function drawBar({ match: { table, rules }, level, practice }, undoable) {
  byId("round").textContent = practice ? "Practice" : roundName(table);
  const brief = houseRules(rules, 10).replace("Standard rules", "Standard");
  fill(byId("open-terms"), `${levelName(level)} · `, h("span", "brief", brief), h("span", "full", houseRules(rules)));
  for (const id of ["open-menu", "open-sheet", "open-terms"]) byId(id).hidden = practice;
  for (const id of ["leave-practice", "unscored"]) byId(id).hidden = !practice;
  byId("undo").hidden = practice || !undoable;
  byId("open-last").hidden = !byId("undo").hidden; // there is no last trick yet
}

/** @param {Table} view @param {number} seat */
function drawSeat(view, seat) {
  const held = seat === YOU ? 0 : 13 - view.playedBy(seat).length;
  const backs = Array.from({ length: held }, (_, n) => place(h("i"), { slot: n - (held - 1) / 2 }));
  const dealer = view.seatAfter(view.opener, -dealerToOpener(view.rules)) === seat;
  const box = byId(`seat-${seat}`);
  box.ariaLabel = NAMES[seat];
  box.classList.toggle("in-turn", view.turn === seat && !view.over);
  fill(
    box,
    h("span", { className: "avatar", ariaHidden: "true" }, ...backs, h("b", {}, NAMES[seat][0])),
    h(
      "span",
      "plate",
      h("b", {}, NAMES[seat]),
      tally(view, seat),
      h("small", {}, `${points(view.totals[seat], view.rules)} pts`),
      dealer && h("span", { className: "dealer", role: "img", ariaLabel: "dealer", title: "Dealer" }, "D"),
    ),
  );
}

/** @param {number} card @param {string} caption */
const captioned = (card, caption, className = "") =>
  h("figure", className, cardFace(card), h("figcaption", {}, caption));

/** @param {Play[]} plays */
export function showLastTrick(plays) {
  const best = plays.length ? winningPlay(plays) : null;
  const cards = plays.map((play) => captioned(play.card, NAMES[play.seat], play === best ? "winning" : ""));
  const words = best
    ? `${NAMES[plays[0].seat]} led. ${NAMES[best.seat]} took it.`
    : "No trick has been played in this round yet.";
  fill(byId("last-body"), best && h("div", "row", ...cards), h("p", {}, words));
  open("last");
}

/** The transform that puts the middle of `element` on that of `target`. @param {Element} element @param {DOMRect} target */
function towards(element, target) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return `translate(${target.x - x + (target.width - width) / 2}px, ${target.y - y + (target.height - height) / 2}px)`;
}

/** @param {number} seat */
const seatBox = (seat) => byId(`seat-${seat}`).getBoundingClientRect();

export class TableView {
  #trick = byId("trick");
  #yourMove = false;
  #keyboard = false; // whether a key was the last thing pressed

  /** @param {(action: number) => void} choose @param {() => number} flight A card's time in the air. */
  constructor(choose, flight) {
    this.hand = new Hand(choose);
    this.call = new CallPanel(choose);
    this.flight = flight;
    window.addEventListener("pointerdown", () => (this.#keyboard = false), true);
    window.addEventListener("keydown", () => (this.#keyboard = true), true);
  }

  /** The focus follows the turn for a player on the keys, but never leaves a control that they have gone to. */
  get #movesFocus() {
    return this.#keyboard && !document.activeElement?.matches(".bar button, #hint");
  }

  #focusYourMove() {
    if (this.call.form.hidden) this.hand.focus(0);
    else this.call.focus();
  }

  /** If no control has the focus, give it to what comes next: the scores, the call, or a card. */
  regainFocus() {
    const focused = document.activeElement;
    if (focused !== document.body && focused?.getClientRects().length) return false;
    if (!byId("proceed").hidden) byId("proceed").focus();
    else if (this.#keyboard && this.#yourMove) this.#focusYourMove();
    return true;
  }

  /** @param {string} text @param {"" | "turn" | "advice" | "warning" | "trouble"} tone */
  say(text, tone = "") {
    if (byId("prompt").textContent === text) return; // a screen reader would say it again
    Object.assign(byId("prompt"), { textContent: text, className: tone });
  }

  /** Tell screen readers what the others can see. @param {string} text */
  #announce(text) {
    const log = byId("log");
    log.append(h("p", {}, text));
    if (log.childElementCount > 8) log.firstElementChild?.remove();
  }

  /** Show a position, with nothing for you to do. @param {Table} view @param {Play[]} plays */
  draw(view, plays = view.trick) {
    for (const seat of SEATS) drawSeat(view, seat);
    const shown = new Map([...this.#trick.children].map((face) => [face.ariaLabel, face]));
    const faces = plays.map((play) => {
      const ariaLabel = `${NAMES[play.seat]}: ${cardWords(play.card)}`;
      const face = shown.get(ariaLabel) ?? Object.assign(cardFace(play.card), { ariaLabel });
      face.classList.add(`from-${play.seat}`);
      face.classList.toggle("winning", plays.length > 1 && play === winningPlay(plays));
      return face;
    });
    fill(this.#trick, ...faces);
    this.hand.draw(view.cardsOf(YOU), []);
    this.call.form.hidden = true;
    byId("proceed").hidden = !view.over || plays.length > 0;
    byId("hint").ariaDisabled = "true";
    this.#yourMove = false;
    this.say("");
  }

  deal() {
    this.hand.deal(this.flight());
    this.#announce(`${byId("round").textContent}.`);
  }

  /** Give you the move. @param {Table} view */
  offer(view) {
    const calling = view.calling;
    if (calling) this.call.open(legalCalls(view.rules), view.cardsOf(YOU));
    else this.hand.draw(view.cardsOf(YOU), view.legalActions());
    byId("hint").ariaDisabled = "false";
    this.#yourMove = true;
    this.say(calling ? callWords(view.rules) : turnWords(view), "turn");
    if (this.#movesFocus) this.#focusYourMove();
  }

  /** Show a move and the position after it. A finished trick stays on the table. @param {number} seat @param {number} action @param {Table} view */
  move(seat, action, view) {
    const from = this.hand.buttons.get(action)?.getBoundingClientRect() ?? seatBox(seat);
    const finished = action < CARDS && view.leading;
    this.draw(view, finished ? view.lastTrick : view.trick);
    if (action >= CARDS) return this.#called(seat, view);
    this.#announce(moveWords(NAMES[seat], action));
    if (finished) this.say(`${does(NAMES[view.turn], "take")} the trick.`);
    const face = this.#trick.children[this.#trick.childElementCount - 1];
    animate(face, [{ transform: `${towards(face, from)} scale(${seat === YOU ? 1 : 0.5})` }, {}], {
      duration: this.flight(),
    });
  }

  /** @param {number} seat @param {Table} view */
  #called(seat, view) {
    const revealed = view.rules.hidden_calls && view.step === CALLS ? SEATS : [seat];
    for (const caller of revealed) {
      const [name, call] = [NAMES[caller], view.calls[caller]];
      this.#announce(call ? moveWords(name, CALL_ZERO + call) : `${name} has called.`);
      const tally = byId(`seat-${caller}`).querySelector(".tally");
      if (tally) animate(tally, [{ transform: "scale(1.7)" }, {}], { duration: 1.5 * this.flight() });
    }
  }

  /** Sweep the trick to its winner. @param {number} seat */
  gather(seat) {
    for (const face of this.#trick.children) {
      const frames = [{}, { transform: `${towards(face, seatBox(seat))} scale(0.4)`, opacity: 0 }];
      animate(face, frames, { duration: this.flight(), easing: "ease-in", fill: "forwards" });
    }
  }

  /** @param {number} card @param {string} reason */
  refuse(card, reason) {
    this.hand.shake(card);
    this.say(reason, "warning");
  }

  /** @param {{ action: number, reason: string, chances?: number[] }} advice */
  hint({ action, reason, chances }) {
    if (chances) this.call.hint(action - CALL_ZERO, chances);
    else this.hand.hint(action);
    if (this.#movesFocus) (action < CARDS ? this.hand.buttons.get(action) : this.call)?.focus();
    this.say(` ${reason}`, "advice");
    byId("prompt").prepend(h("b", {}, `${capital(actionWords(action))}.`));
  }

  /** A key, while nothing covers the table. @param {KeyboardEvent} event */
  press(event) {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const calling = !this.call.form.hidden;
    if (event.key === "Enter" && !event.repeat) {
      if (this.regainFocus() && byId("hand").contains(document.activeElement)) event.preventDefault(); // show the card first
      if (calling && this.call.form.contains(document.activeElement)) this.call.enter(event);
    }
    if (calling && /^\d$/.test(event.key) && !event.repeat) this.call.type(Number(event.key));
    if (!way || this.call.form.contains(document.activeElement)) return;
    event.preventDefault();
    if (calling && !byId("hand").contains(document.activeElement)) this.call.focus();
    else this.hand.focus(way);
  }
}
