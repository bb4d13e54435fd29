// The panel where you make your call: choose a number, then confirm it.

import { CALL_ZERO } from "../engine/cards.js";
import { upTo } from "../engine/rules.js";
import { byId, fill, h, place } from "./dom.js";
import { percent } from "./words.js";

export class CallPanel {
  form = byId("call", HTMLFormElement);
  #confirm = byId("confirm-call", HTMLButtonElement);
  /** @type {HTMLInputElement[]} */
  #inputs = [];

  /** @param {(action: number) => void} choose */
  constructor(choose) {
    this.form.onchange = () => this.#drawButton();
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#chosen) choose(CALL_ZERO + this.#chosen);
    };
  }

  get #chosen() {
    return this.#inputs.findIndex((input) => input.checked) + 1;
  }

  #drawButton() {
    this.#confirm.disabled = !this.#chosen;
    this.#confirm.textContent = this.#chosen ? `Call ${this.#chosen}` : "Choose your call";
  }

  /** @param {number} highest */
  open(highest) {
    this.#inputs = upTo(highest).map((call) => h("input", { type: "radio", name: "call", value: String(call) }));
    const labels = this.#inputs.map((input) => h("label", {}, input, h("b", {}, input.value), h("small")));
    fill(byId("calls"), h("legend", "unseen", "Your call"), ...labels);
    place(this.form, { columns: highest > 7 ? Math.ceil(highest / 2) : highest });
    this.form.hidden = false;
    this.#drawButton();
  }

  /** @param {number} call */
  select(call) {
    this.#inputs[call - 1]?.click();
    this.#inputs[call - 1]?.focus();
  }

  focus() {
    this.#inputs[Math.max(this.#chosen - 1, 0)].focus();
  }

  /** @param {number} call @param {number[]} chances Of winning at least each number of tricks. */
  hint(call, chances) {
    this.form.querySelectorAll("small").forEach((small, n) => {
      fill(small, percent(chances[n + 1]), h("span", "unseen", " chance to make it"));
      small.parentElement?.classList.toggle("hinted", n + 1 === call);
    });
    this.select(call);
  }
}
