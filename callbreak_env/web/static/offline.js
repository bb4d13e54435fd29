// Installs the service worker, looks out for a new release, and moves the page on when one arrives.
// It loads apart from the game, so it also mends a page that was caught between two releases.

import { button, notify } from "./view/dom.js";

const LOOK_EVERY = 15 * 60_000; // milliseconds

const workers = navigator.serviceWorker; // plain HTTP has none, and the game stays online only
let firstCopy = !workers?.controller; // the worker that is coming holds the release on this page, so it is no news
let touched = false;

function moveOn() {
  const reload = () => location.reload();
  if (touched) notify("Update", "A new version of the game is ready.", button("Reload", reload));
  else reload();
}

/** @param {boolean} again */
async function look(again) {
  try {
    if (again && !(await workers.getRegistration())?.installing) firstCopy = false;
    const registration = await workers.register("sw.js");
    registration.active?.postMessage("check your copy");
    await registration.update();
  } catch {
    // There is no connection, or blocked storage rules out a worker.
  }
}

if (workers) {
  const lookAgain = () => document.hidden || look(true);
  for (const type of ["pointerdown", "keydown"]) window.addEventListener(type, () => (touched = true), { once: true });
  workers.oncontrollerchange = () => {
    if (!firstCopy) moveOn();
    firstCopy = false;
  };
  document.addEventListener("visibilitychange", lookAgain);
  window.addEventListener("online", lookAgain);
  setInterval(lookAgain, LOOK_EVERY);
  look(false);
}
