// Starts the game: loads the weights and the save, and joins the menu to the table.

import { parseCard } from "./engine/cards.js";
import { NETWORK_NAME } from "./engine/constants.js";
import { warmNetwork } from "./engine/warm.js";
import { Game } from "./game.js";
import { load, onOtherTabSave, store } from "./save.js";
import { cardFace } from "./view/card.js";
import { byId, notify, prepareDialogs } from "./view/dom.js";
import { Replay } from "./view/replay.js";
import { bindSettings, rulesSummary } from "./view/settings.js";

const LEVEL_NOTES = {
  easy: "They play the trick in front of them.",
  normal: "They count the cards.",
  hard: NETWORK_NAME === "hard" ? "They are a trained network." : `They are the network “${NETWORK_NAME}”.`,
};

async function loadNetwork() {
  try {
    return warmNetwork(await (await fetch("weights.safetensors")).arrayBuffer());
  } catch {
    notify(
      "The hard bot could not be loaded, so the normal one stands in and there are no hints. Reload to try again.",
    );
    return null;
  }
}

const network = await loadNetwork();
const save = load();
const replay = new Replay(network);
const game = new Game(save, network, replay, newMatch);
const levels = [...byId("levels").querySelectorAll("input")];
const unfinished = () => Boolean(save.match && !save.match.over);

function drawMenu() {
  const { level, rules } = save.settings;
  for (const input of levels) input.checked = input.value === level;
  byId("summary").textContent = `${LEVEL_NOTES[level]}\n${rulesSummary(rules)}`;
  byId("resume").hidden = !save.match;
  byId("resume").className = unfinished() ? "primary" : "";
  byId("start").className = unfinished() ? "" : "primary";
}

/** @param {"home" | "game"} screen */
function show(screen) {
  for (const id of ["loading", "home", "game"]) byId(id).hidden = id !== screen;
  drawMenu();
}

function newMatch() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show("game");
  game.start();
}

function askForNewMatch() {
  if (unfinished()) byId("give-up", HTMLDialogElement).showModal();
  else newMatch();
}

function resume() {
  show(save.match ? "game" : "home");
  game.resume();
}

function settingsChanged() {
  store(save);
  drawMenu();
}

prepareDialogs();
byId("emblem").append(...["TD", "JC", "QH", "KD", "AS"].map(parseCard).map(cardFace));
for (const input of levels) {
  input.onchange = () => {
    save.settings.level = /** @type {typeof save.settings.level} */ (input.value);
    settingsChanged();
  };
}
byId("open-menu").onclick = () => {
  show("home");
  byId("resume").focus();
};
byId("resume").onclick = resume;
byId("start").onclick = askForNewMatch;
byId("settings-start").onclick = askForNewMatch;
byId("restart").onclick = ({ detail }) => detail < 2 && newMatch(); // not the second half of a double tap
byId("keep").onclick = () => byId("give-up", HTMLDialogElement).close();
byId("open-settings").onclick = bindSettings(save, settingsChanged);
byId("open-rules").onclick = () => byId("rules", HTMLDialogElement).showModal();
byId("open-replay").onclick = () => replay.open();
onOtherTabSave((other) => {
  Object.assign(save, other);
  byId("sheet", HTMLDialogElement).close();
  if (byId("game").hidden) drawMenu();
  else resume();
});
resume();
