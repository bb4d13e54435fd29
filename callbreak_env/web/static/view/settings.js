// The settings dialog: how the table behaves, and every house rule, in groups that unfold one at a time.

import { PRESETS } from "../engine/constants.js";
import { isChanged, presetOf, RULE_NAMES, withPreset } from "../engine/rules.js";
import { byId, fill, h } from "./dom.js";
import { changesAmong, GROUPS, RULE_WORDS, valueWords } from "./house-rules.js";
import { LESSONS } from "./lessons.js";
import { close, open } from "./screens.js";
import { sound } from "./sound.js";
import { capital } from "./words.js";

/** @import { Rules } from "../engine/rules.js" */
/** @import { Save, Settings } from "../storage.js" */

/** One rule's row, and the function that fills it in. @param {keyof Rules} name @param {(value: unknown) => void} set */
function ruleRow(name, set) {
  const [{ label, help, choices }, pending] = [RULE_WORDS[name], h("small", "pending")];
  const options = choices?.map(([value, text]) => new Option(text, String(value)));
  const control = options ? h("select", { name }, ...options) : h("input", { name, type: "checkbox", role: "switch" });
  control.onchange = () => set("checked" in control ? control.checked : choices?.[control.selectedIndex][0]);

  /** @param {Rules} rules @param {Rules} inForce */
  function draw(rules, inForce) {
    if ("checked" in control) control.checked = Boolean(rules[name]);
    else control.value = String(rules[name]);
    for (const option of options ?? []) {
      const chosen = { ...rules, [name]: Number(option.value) };
      option.disabled = chosen.min_call > chosen.max_call;
    }
    const now = valueWords(inForce, name).toLowerCase();
    pending.textContent = rules[name] === inForce[name] ? "" : `For the next match. In this one: ${now}.`;
  }
  return { draw, row: h("label", "setting", h("span", {}, label, help && h("small", {}, help), pending), control) };
}

/** Returns the function that opens the dialog. @param {Save} save @param {(settings: Partial<Settings>) => void} change */
export function bindSettings(save, change) {
  const [speed, preset] = ["speed", "preset"].map((id) => byId(id, HTMLSelectElement));
  const [sounds, autoplay, lessons] = ["sounds", "autoplay", "lessons"].map((id) => byId(id, HTMLInputElement));

  const groups = Object.entries(GROUPS).map(([title, names]) => {
    const rows = names.map((name) =>
      ruleRow(name, (value) => update({ rules: { ...save.settings.rules, [name]: value } })),
    );
    const [changes, pending] = [h("small"), h("small", "pending", "Changed for the next match.")];
    const summary = h("summary", "setting", h("span", {}, h("b", {}, title), changes, pending));
    byId("house-rules").append(h("details", { name: "group" }, summary, ...rows.map(({ row }) => row)));
    return { names, rows, changes, pending };
  });

  function draw() {
    const { settings, match } = save;
    const [{ rules }, inForce] = [settings, match && !match.over ? match.rules : settings.rules];
    speed.value = settings.speed;
    sounds.checked = settings.sounds;
    autoplay.checked = settings.autoplay;
    lessons.checked = settings.lessons.length > 0;
    preset.value = presetOf(rules) ?? "";
    byId("reset-rules").hidden = !RULE_NAMES.some((name) => isChanged(rules, name));
    for (const { names, rows, changes, pending } of groups) {
      changes.textContent = changesAmong(rules, names).join(" · ") || "Standard";
      pending.hidden = names.every((name) => rules[name] === inForce[name]);
      for (const row of rows) row.draw(rules, inForce);
    }
  }

  /** @param {Partial<Settings>} settings */
  function update(settings) {
    change(settings);
    draw();
  }

  const presets = Object.keys(PRESETS).map((name) => new Option(capital(name), name));
  fill(preset, ...presets, h("option", { value: "", disabled: true }, "Your own"));
  preset.onchange = () => update({ rules: withPreset(save.settings.rules, preset.value) });
  speed.onchange = () => update({ speed: /** @type {Settings["speed"]} */ (speed.value) });
  autoplay.onchange = () => update({ autoplay: autoplay.checked });
  lessons.onchange = () => update({ lessons: lessons.checked ? LESSONS : [] });
  sounds.onchange = () => {
    update({ sounds: sounds.checked });
    sound(save.settings, "trick");
  };
  byId("reset-rules").onclick = () => {
    update({ rules: PRESETS.standard });
    preset.focus();
  };
  byId("settings-done").onclick = () => close("settings");
  return () => {
    draw();
    open("settings");
  };
}
