// The settings dialog: how the table behaves, and every house rule, in groups that unfold one at a time.

import { PRESETS } from "../engine/constants.js";
import { isChanged, presetOf, RULE_NAMES, withPreset } from "../engine/rules.js";
import { capital } from "../engine/words.js";
import { byId, fill, h } from "./dom.js";
import { changesAmong, GROUPS, ruleWords, valueWords } from "./house-rules.js";
import { LESSONS } from "./lessons.js";
import { close, open } from "./screens.js";
import { sound } from "./sound.js";

/** @import { Rules } from "../engine/rules.js" */
/** @import { Save, Settings } from "../storage.js" */

/** One rule's row, and the function that fills it in. @param {keyof Rules} name @param {(value: unknown) => void} set */
function ruleRow(name, set) {
  const { label, choices } = ruleWords(PRESETS.standard)[name];
  const [help, pending] = [h("small"), h("small", "pending")];
  const options = choices?.map(([value, text]) => new Option(text, String(value)));
  const control = options ? h("select", { name }, ...options) : h("input", { name, type: "checkbox", role: "switch" });
  control.onchange = () => set("checked" in control ? control.checked : choices?.[control.selectedIndex][0]);

  /** @param {Rules} rules @param {Rules} inForce */
  function draw(rules, inForce) {
    if ("checked" in control) control.checked = Boolean(rules[name]);
    else control.value = String(rules[name]);
    const words = ruleWords(rules)[name];
    help.textContent = words.help ?? "";
    for (const [n, option] of options?.entries() ?? []) {
      option.text = words.choices?.[n][1] ?? "";
      const chosen = { ...rules, [name]: Number(option.value) };
      option.disabled = chosen.min_call > chosen.max_call;
    }
    const now = valueWords(inForce, name).toLowerCase();
    pending.textContent = rules[name] === inForce[name] ? "" : `For the next match. In this one: ${now}.`;
  }
  return { draw, row: h("label", "setting", h("span", {}, label, help, pending), control) };
}

/** Returns the function that opens the dialog. @param {Save} save @param {(settings: Partial<Settings>) => void} change */
export function bindSettings(save, change) {
  const [speed, preset] = ["speed", "preset"].map((id) => byId(id, HTMLSelectElement));
  const [sounds, autoplay, lessons] = ["sounds", "autoplay", "lessons"].map((id) => byId(id, HTMLInputElement));
  const [reset, undo] = ["reset-rules", "undo-rules"].map((id) => byId(id, HTMLButtonElement));
  /** The rules that a preset or a reset has just replaced. @type {Rules | null} */
  let replaced = null;

  const groups = Object.entries(GROUPS).map(([title, names]) => {
    const rows = names.map((name) => ruleRow(name, (value) => setRules({ ...save.settings.rules, [name]: value })));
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
    reset.disabled = !RULE_NAMES.some((name) => isChanged(rules, name));
    undo.hidden = !replaced;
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

  /** @param {Rules} rules @param {Rules | null} undoTo */
  function setRules(rules, undoTo = null) {
    replaced = undoTo;
    update({ rules });
  }

  const presets = Object.keys(PRESETS).map((name) => new Option(capital(name), name));
  fill(preset, ...presets, h("option", { value: "", disabled: true }, "Your own"));
  preset.onchange = () => setRules(withPreset(save.settings.rules, preset.value), replaced ?? save.settings.rules);
  speed.onchange = () => update({ speed: /** @type {Settings["speed"]} */ (speed.value) });
  autoplay.onchange = () => update({ autoplay: autoplay.checked });
  lessons.onchange = () => update({ lessons: lessons.checked ? LESSONS : [] });
  sounds.onchange = () => {
    update({ sounds: sounds.checked });
    sound(save.settings, "trick");
  };
  reset.onclick = () => {
    setRules(PRESETS.standard, save.settings.rules);
    undo.focus();
  };
  undo.onclick = () => {
    if (replaced) setRules(replaced);
    preset.focus({ preventScroll: true });
  };
  byId("settings-done").onclick = () => close("settings");
  return () => {
    draw();
    open("settings");
  };
}
