// What is in front: one screen, and the layers over it. Each layer has an entry in the browser's history,
// so that Back closes it. No tap or key that was meant for one screen acts on the next.

import { byId, closer, dropNews } from "./dom.js";

const SCREENS = /** @type {const} */ (["loading", "welcome", "home", "game"]);
const LIGHT = ["last", "notice-board", "rules", "terms"]; // the dialogs that a tap outside closes

/** A dialog, or anything else that Back leaves. @typedef {{ open: boolean, close: () => void }} Layer */

/** @type {typeof SCREENS[number]} */
let screen = "loading";
/** @type {Layer[]} */
let stacked = [];
let travelling = false; // through the history, to drop the entries of layers that have closed
let surprised = -Infinity; // when a dialog last opened by itself

const layers = () => stacked.filter((layer) => layer.open);
const depth = () => Number(history.state?.layers ?? 0);

export const front = () => layers().at(-1) ?? screen;
export const tableInSight = () => !document.hidden && screen === "game" && !(front() instanceof HTMLDialogElement);

/** @param {typeof SCREENS[number]} name */
export function show(name) {
  if (name === "game" && (screen === "home" || screen === "welcome")) dropNews(); // the menus show it in full
  screen = name;
  for (const id of SCREENS) byId(id).hidden = id !== name;
}

/** @param {Layer} layer */
function stack(layer) {
  stacked = [...layers().filter((other) => other !== layer), layer];
  queueMicrotask(settle);
}

/** @param {string} id @param {boolean} unasked Whether it comes by itself, with no tap or key. */
export function open(id, unasked = false) {
  const dialog = byId(id, HTMLDialogElement);
  if (dialog.open) return;
  if (id === "lesson")
    dialog.show(); // the cards that it speaks of can be played
  else dialog.showModal();
  stack(dialog);
  if (unasked) surprised = performance.now();
}

/**
 * Ask a question, with its dangerous answer well away from the finger that raised it.
 * @param {HTMLElement} pressed @param {string} id @param {HTMLElement} danger
 */
export function confirmAwayFrom(pressed, id, danger) {
  const finger = pressed.getBoundingClientRect();
  open(id);
  for (const spot of ["middle", "top", "bottom"]) {
    byId(id).dataset.spot = spot;
    const { top, bottom } = danger.getBoundingClientRect();
    if (top > finger.bottom + SPOT / 2 || bottom < finger.top - SPOT / 2) return;
  }
}

/** @param {string} id */
export const close = (id) => byId(id, HTMLDialogElement).close();

export function closeAll() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Begin something that is not a dialog, yet that Back leaves. Returns the way out. @param {() => void} left */
export function enter(left) {
  const layer = {
    open: true,
    close() {
      layer.open = false;
      closeAll();
      left();
      queueMicrotask(settle);
    },
  };
  stack(layer);
  return layer.close;
}

/** Show only the top dialog, and make the history as deep as the layers. */
function settle() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.classList.toggle("under", dialog !== front());
  if (travelling) return;
  travelling = depth() > layers().length;
  if (travelling) history.go(layers().length - depth());
  else for (let n = depth() + 1; n <= layers().length; n++) history.pushState({ layers: n }, "");
}

export function prepareScreens() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector("header")?.append(closer("Close", () => dialog.close()));
    dialog.addEventListener("close", settle);
    dialog.onclick = ({ target }) => {
      if (target === dialog && LIGHT.includes(dialog.id)) dialog.close();
    };
  }
  byId("open-notices").onclick = () => {
    byId("notice-board").append(byId("notices"));
    open("notice-board");
  };
  byId("notice-board").onclose = () => {
    dropNews();
    byId("loading").before(byId("notices"));
  };
  window.addEventListener("popstate", () => {
    if (!travelling) for (const layer of layers().slice(depth()).reverse()) layer.close();
    travelling = false;
    settle();
  });
  queueMicrotask(settle); // a reload keeps the entries of the layers that were open
}

const QUICK = 800; // milliseconds
const SPOT = 48; // pixels

/** @typedef {{ key: string, x: number, y: number, time: number }} Press A tap has no key, and a key has no spot. */

/** The last press that counted, and the screen that it was made on. @type {Press & { screen: unknown }} */
let last = { key: "", x: 0, y: 0, time: -Infinity, screen: null };
let strayAt = -Infinity; // when the latest press was, if it is to be ignored

/** A stray press leaves no mark, so a guard ends however often it is tried. @param {Press} press */
function note(press) {
  const near = press.key === last.key && Math.hypot(press.x - last.x, press.y - last.y) < SPOT;
  const repeated = near && press.time - last.time < QUICK && last.screen !== front();
  const stray = repeated || press.time - surprised < QUICK;
  strayAt = stray ? press.time : -Infinity;
  if (!stray) last = { ...press, screen: front() };
}

/** A press that began on another screen is dropped too. @param {Event} event */
function dropIfStray(event) {
  const crossed = last.screen !== front() && event.timeStamp - last.time < QUICK;
  if (!event.isTrusted || !(crossed || event.timeStamp - strayAt < QUICK)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

export function guardPresses() {
  /** @param {PointerEvent} event */
  const onTap = ({ clientX: x, clientY: y, timeStamp: time }) => note({ key: "", x, y, time });
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    note({ key: event.key, x: 0, y: 0, time: event.timeStamp });
    if (event.key === "Enter" && event.repeat) event.preventDefault(); // a held key is one press
  };
  window.addEventListener("pointerdown", onTap, true);
  window.addEventListener("keydown", onKey, true);
  for (const type of ["mousedown", "click"]) window.addEventListener(type, dropIfStray, true); // Enter and Space click too
}
