// The settings dialog: the speed, and every house rule, in groups that unfold one at a time.

import { BIG_CALL, MAX_ROUNDS, PRESETS } from "../engine/constants.js";
import { BIG_CALL_SCORES, isChanged, sameRules, upTo } from "../engine/rules.js";
import { byId, fill, h } from "./dom.js";
import { counted } from "./words.js";

/** @import { Rules } from "../engine/rules.js" */
/** @import { Save } from "../save.js" */

/** @param {number[]} values @returns {[number, string][]} */
const numbers = (values) => values.map((n) => [n, String(n)]);

/** A rule with no choices is a switch. @type {Record<keyof Rules, { label: string, help?: string, choices?: [string | number, string][] }>} */
const CONTROLS = {
  must_beat: { label: "Must beat", help: "When following suit, beat the winning card if you can." },
  must_win: { label: "Must win", help: "Take the lead whenever you can, with a spade if need be." },
  must_trump: { label: "Must trump", help: "Out of the suit led, play a spade, even a losing one." },
  trump_to_win: { label: "Trump to win", help: "Out of the suit led, play a spade if it takes the lead." },
  no_spade_opening: { label: "No spade opening", help: "The first trick may not be led with a spade." },
  hidden_calls: { label: "Hidden calls", help: "Nobody sees a call until all four have called." },
  rounds: { label: "Rounds", choices: numbers(upTo(MAX_ROUNDS)) },
  min_call: { label: "Lowest call", choices: numbers(upTo(13)) },
  max_call: { label: "Highest call", choices: numbers(upTo(13)) },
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
  overtricks: {
    label: "An extra trick scores",
    choices: [
      ["tenth", "A tenth"],
      ["nothing", "Nothing"],
    ],
  },
  big_call_score: {
    label: `A call of ${BIG_CALL} or more scores`,
    choices: [[0, "As usual"], ...numbers(BIG_CALL_SCORES)],
  },
  redeal: {
    label: "Deal again",
    help: "If a hand has no spade, or no jack, queen, king or ace.",
    choices: [
      ["never", "Never"],
      ["no_spade", "No spade"],
      ["no_face", "No face card"],
      ["either", "Either"],
    ],
  },
};
/** @type {Record<string, (keyof Rules)[]>} */
const GROUPS = {
  "The match": ["rounds", "tiebreak", "direction", "opener", "redeal"],
  Calling: ["min_call", "max_call", "hidden_calls"],
  Playing: ["must_beat", "must_win", "must_trump", "trump_to_win", "no_spade_opening"],
  Scoring: ["overtricks", "big_call_score", "score_scale"],
};
const RULE_NAMES = /** @type {(keyof Rules)[]} */ (Object.keys(CONTROLS));

/** @param {Rules} rules */
export function rulesSummary(rules) {
  const switches = RULE_NAMES.filter((name) => rules[name] === true).map((name) => CONTROLS[name].label.toLowerCase());
  const standard = sameRules({ ...rules, rounds: PRESETS.standard.rounds }, PRESETS.standard);
  return `${[counted(rules.rounds, "round"), standard ? "standard rules" : switches.join(", ") || "house rules"].join(", ")}.`;
}

/** How some of the rules differ from the standard ones. @param {Rules} rules @param {(keyof Rules)[]} names */
function changesAmong(rules, names) {
  const changes = names
    .filter((name) => isChanged(rules, name))
    .map((name) => {
      const { label, choices } = CONTROLS[name];
      if (!choices) return label;
      return `${label}: ${choices.find(([value]) => value === rules[name])?.[1].toLowerCase() ?? rules[name]}`;
    });
  return changes.join(" · ") || "Standard";
}

/** Returns the function that opens the dialog. @param {Save} save @param {() => void} changed */
export function bindSettings(save, changed) {
  const dialog = byId("settings", HTMLDialogElement);
  const [speed, preset] = [byId("speed", HTMLSelectElement), byId("preset", HTMLSelectElement)];

  /** @param {keyof Rules} name */
  function setting(name) {
    const { label, help, choices } = CONTROLS[name];
    const options = choices?.map(([value, text]) => new Option(text, String(value)));
    const control = options
      ? h("select", { name }, ...options)
      : h("input", { name, type: "checkbox", role: "switch" });
    control.onchange = () => {
      const value = "checked" in control ? control.checked : choices?.[control.selectedIndex][0];
      update({ rules: { ...save.settings.rules, [name]: value } });
    };
    return { name, control, row: h("label", "setting", h("span", {}, label, help && h("small", {}, help)), control) };
  }

  const groups = Object.entries(GROUPS).map(([title, names]) => {
    const [settings, changes] = [names.map(setting), h("small")];
    const summary = h("summary", "setting", h("span", {}, h("b", {}, title), changes));
    byId("house-rules").append(h("details", { name: "group" }, summary, ...settings.map(({ row }) => row)));
    return { names, settings, changes };
  });

  function draw() {
    const { rules } = save.settings;
    speed.value = save.settings.speed;
    preset.value = Object.keys(PRESETS).find((name) => sameRules(PRESETS[name], rules)) ?? "";
    for (const { names, changes } of groups) changes.textContent = changesAmong(rules, names);
    for (const { name, control } of groups.flatMap(({ settings }) => settings)) {
      if ("checked" in control) control.checked = Boolean(rules[name]);
      else control.value = String(rules[name]);
      for (const option of control.querySelectorAll("option")) {
        const chosen = { ...rules, [name]: Number(option.value) };
        option.disabled = chosen.min_call > chosen.max_call;
      }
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
