// No tap or key that was meant for one screen acts on the next.
// Quick presses of one key, or on one spot, are a burst, and a burst belongs to the screen on which it began.

import { front, lastSurprise } from "./screens.js";

const QUICK = 800; // milliseconds
const SPOT = 48; // pixels

/** @typedef {{ key: string, x: number, y: number, time: number }} Press A tap has no key, and a key has no spot. */

/** @type {Press & { screen: unknown }} */
let burst = { key: "", x: 0, y: 0, time: -Infinity, screen: null };

/** @param {Press} press */
function note(press) {
  const near = press.key === burst.key && Math.hypot(press.x - burst.x, press.y - burst.y) < SPOT;
  const screen = near && press.time - burst.time < QUICK ? burst.screen : front();
  burst = { ...press, screen: press.time - lastSurprise() < QUICK ? null : screen };
}

/** @param {Event} event */
function dropIfStray(event) {
  if (!event.isTrusted || burst.screen === front() || event.timeStamp - burst.time >= QUICK) return;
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
