// Installs the service worker, and moves the page on when a new release arrives.

import { h, notify } from "./view/dom.js";

export function workOffline() {
  let touched = false;
  for (const type of ["pointerdown", "keydown"]) window.addEventListener(type, () => (touched = true), { once: true });
  try {
    const workers = navigator.serviceWorker;
    let installed = Boolean(workers.controller);
    workers.oncontrollerchange = () => {
      if (installed && touched) {
        const reload = h("button", { type: "button", onclick: () => location.reload() }, "Reload");
        notify("A new version of the game is ready.", reload);
      } else if (installed) location.reload();
      installed = true;
    };
    workers
      .register("sw.js")
      .then((registration) => registration.update())
      .catch(() => {}); // no connection
  } catch {
    // Plain HTTP and blocked storage both rule out a worker. The game then needs a connection to start.
  }
}
