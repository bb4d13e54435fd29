// The menu: the match in play, and the choices for the next one.

import { parseCard } from "../engine/cards.js";
import { NETWORK_NAME } from "../engine/constants.js";
import { roundName } from "../engine/words.js";
import { shortLevelName } from "../opponents.js";
import { cardFace } from "./cards.js";
import { byId, h, place } from "./dom.js";
import { houseRules, rulesSummary } from "./house-rules.js";

/** @import { Level } from "../opponents.js" */
/** @import { Save, Settings } from "../storage.js" */

/** @type {Record<Level, string>} */
const LEVEL_NOTES = {
  easy: "They play the trick in front of them.",
  normal: "They count the cards.",
  hard: NETWORK_NAME === "hard" ? "They are a trained network." : `They are the network “${NETWORK_NAME}”.`,
};

const levels = () => byId("levels").querySelectorAll("input");

/** @param {(settings: Partial<Settings>) => void} change */
export function bindMenu(change) {
  const fan = () => ["TD", "JC", "QH", "KC", "AS"].map((name, n) => place(cardFace(parseCard(name)), { slot: n - 2 }));
  for (const title of document.querySelectorAll(".menu h1"))
    title.before(h("div", { className: "emblem", ariaHidden: "true" }, ...fan()));
  for (const input of levels()) input.onchange = () => change({ level: input.value });
}

/** @param {Save} save */
export function drawMenu({ settings, level, match }) {
  const unfinished = Boolean(match && !match.over);
  byId("served").hidden = !settings.served;
  byId("served-level", HTMLInputElement).value = settings.served ?? "";
  byId("served-name").textContent = settings.served && shortLevelName(settings.served);
  for (const input of levels()) input.checked = input.value === settings.level;
  const note = LEVEL_NOTES[settings.level] ?? `All three are “${shortLevelName(settings.level)}”.`;
  byId("summary").textContent = `${note}\n${rulesSummary(settings.rules, 24)}`;
  byId("in-play").hidden = !match;
  byId("resume").className = unfinished ? "primary" : "";
  byId("start").className = unfinished ? "" : "primary";
  if (!match) return;
  const stage = match.over ? "Finished" : roundName(match.table);
  byId("standing").textContent = `${stage} · ${shortLevelName(level)} · ${houseRules(match.rules, 14)}`;
}
