// Installs the service worker, and moves the page on when a new release arrives.
// It loads apart from the game, so it also mends a page that was caught between two releases.

import { h, notify } from "./view/dom.js";

let touched = false;
for (const type of ["pointerdown", "keydown"]) window.addEventListener(type, () => (touched = true), { once: true });

function moveOn() {
  const reload = () => location.reload();
  if (touched)
    notify("A new version of the game is ready.", h("button", { type: "button", onclick: reload }, "Reload"));
  else reload();
}

try {
  const workers = navigator.serviceWorker;
  let installed = Boolean(workers.controller);
  workers.oncontrollerchange = () => {
    if (installed) moveOn();
    installed = true;
  };
  await (await workers.register("sw.js")).update();
} catch {
  // There is no connection; or plain HTTP or blocked storage rules out a worker, and the game stays online only.
}
