// The settings dialog: the speed, and every house rule.

import { MAX_ROUNDS, PRESETS } from "../engine/constants.js";
import { sameRules, upTo } from "../engine/rules.js";
import { byId, fill, h } from "./dom.js";
import { counted } from "./words.js";

/** @import { Rules } from "../engine/rules.js" */
/** @import { Save } from "../save.js" */

/** @param {number} last @returns {[number, string][]} */
const numbers = (last) => upTo(last).map((n) => [n, String(n)]);

/** A rule with no choices is a switch. @type {Record<keyof Rules, { label: string, help?: string, choices?: [string | number, string][] }>} */
const CONTROLS = {
  must_beat: { label: "Must beat", help: "When following suit, beat the winning card if you can." },
  must_win: { label: "Must win", help: "Take the lead whenever you can, with a spade if need be." },
  must_trump: { label: "Must trump", help: "Out of the suit led, play a spade, even a losing one." },
  hidden_calls: { label: "Hidden calls", help: "Nobody sees a call until all four have called." },
  rounds: { label: "Rounds", choices: numbers(MAX_ROUNDS) },
  max_call: { label: "Highest call", choices: numbers(13) },
  direction: {
    label: "Direction",
    choices: [
      ["clockwise", "Clockwise"],
      ["anticlockwise", "Anticlockwise"],
    ],
  },
  opener: {
    label: "Who opens",
    choices: [
      ["after_dealer", "After the dealer"],
      ["before_dealer", "Before the dealer"],
    ],
  },
  tiebreak: {
    label: "A tie for first",
    choices: [
      ["shared", "Is shared"],
      ["extra_round", "Is played off"],
    ],
  },
  score_scale: {
    label: "A call of 3 scores",
    choices: [
      [1, "3 points"],
      [10, "30 points"],
    ],
  },
};
const RULE_NAMES = /** @type {(keyof Rules)[]} */ (Object.keys(CONTROLS));

/** @param {Rules} rules */
export function rulesSummary(rules) {
  const switches = RULE_NAMES.filter((name) => rules[name] === true).map((name) => CONTROLS[name].label.toLowerCase());
  const standard = sameRules({ ...rules, rounds: PRESETS.standard.rounds }, PRESETS.standard);
  return `${[counted(rules.rounds, "round"), standard ? "standard rules" : switches.join(", ") || "house rules"].join(", ")}.`;
}

/** Returns the function that opens the dialog. @param {Save} save @param {() => void} changed */
export function bindSettings(save, changed) {
  const dialog = byId("settings", HTMLDialogElement);
  const [speed, preset] = [byId("speed", HTMLSelectElement), byId("preset", HTMLSelectElement)];

  const controls = RULE_NAMES.map((name) => {
    const { label, help, choices } = CONTROLS[name];
    const options = choices?.map(([value, text]) => new Option(text, String(value)));
    const control = options
      ? h("select", { name }, ...options)
      : h("input", { name, type: "checkbox", role: "switch" });
    control.onchange = () => {
      const value = "checked" in control ? control.checked : choices?.[control.selectedIndex][0];
      update({ rules: { ...save.settings.rules, [name]: value } });
    };
    byId("house-rules").append(h("label", "setting", h("span", {}, label, help && h("small", {}, help)), control));
    return { name, control };
  });

  function draw() {
    const { rules } = save.settings;
    speed.value = save.settings.speed;
    preset.value = Object.keys(PRESETS).find((name) => sameRules(PRESETS[name], rules)) ?? "";
    for (const { name, control } of controls) {
      if ("checked" in control) control.checked = Boolean(rules[name]);
      else control.value = String(rules[name]);
    }
  }

  /** @param {Partial<Save["settings"]>} change */
  function update(change) {
    Object.assign(save.settings, change);
    draw();
    changed();
  }

  const presets = Object.keys(PRESETS).map((name) => new Option(name[0].toUpperCase() + name.slice(1), name));
  fill(preset, ...presets, h("option", { value: "", disabled: true }, "Your own"));
  preset.onchange = () => update({ rules: PRESETS[preset.value] });
  speed.onchange = () => update({ speed: /** @type {Save["settings"]["speed"]} */ (speed.value) });
  byId("settings-done").onclick = () => dialog.close();
  return () => {
    draw();
    dialog.showModal();
  };
}
