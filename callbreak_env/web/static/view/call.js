// The panel where you make your call: choose a number, then confirm it.

import { CALL_ZERO } from "../engine/cards.js";
import { percent } from "../engine/words.js";
import { byId, fill, h, place } from "./dom.js";

const TWO_DIGITS = 1000; // milliseconds within which a digit follows a 1 to make one number

export class CallPanel {
  form = byId("call", HTMLFormElement);
  #confirm = byId("confirm-call", HTMLButtonElement);
  /** @type {HTMLInputElement[]} */
  #inputs = [];
  #hand = "";
  #oneTyped = -Infinity; // when, if 1 was the last digit

  /** @param {(action: number) => void} choose */
  constructor(choose) {
    this.form.onchange = () => this.#drawButton();
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#chosen) choose(CALL_ZERO + this.#chosen);
    };
  }

  get #checked() {
    return this.#inputs.find((input) => input.checked);
  }

  get #chosen() {
    return Number(this.#checked?.value ?? 0);
  }

  #drawButton() {
    this.#confirm.disabled = !this.#chosen;
    this.#confirm.textContent = this.#chosen ? `Call ${this.#chosen}` : "Choose your call";
  }

  /** @param {number[]} calls @param {number[]} hand A choice stays for as long as the hand is the same. */
  open(calls, hand) {
    const chosen = String(hand) === this.#hand ? this.#chosen : 0;
    this.#hand = String(hand);
    this.#inputs = calls.map((call) =>
      h("input", { type: "radio", name: "call", value: String(call), checked: call === chosen }),
    );
    const labels = this.#inputs.map((input) => h("label", {}, input, h("b", {}, input.value), h("small")));
    fill(byId("calls"), h("legend", "unseen", "Your call"), ...labels);
    place(this.form, { columns: calls.length > 7 ? Math.ceil(calls.length / 2) : calls.length });
    this.form.hidden = false;
    this.#drawButton();
  }

  /** @param {number} call */
  select(call) {
    const input = this.#inputs.find(({ value }) => Number(value) === call);
    input?.click();
    return input;
  }

  /** @param {number} digit */
  type(digit) {
    const [now, teen] = [performance.now(), String(10 + digit)];
    const joined = now - this.#oneTyped < TWO_DIGITS && this.#inputs.some(({ value }) => value === teen);
    this.#oneTyped = digit === 1 && !joined ? now : -Infinity;
    this.select(joined ? 10 + digit : digit)?.focus();
  }

  focus() {
    (this.#checked ?? this.#inputs[0]).focus();
  }

  /** Enter makes the chosen call. Until there is one, it chooses the call that has the focus. @param {KeyboardEvent} event */
  enter(event) {
    if (this.#chosen) return; // the form submits itself
    event.preventDefault();
    this.#inputs.find((input) => input === document.activeElement)?.click();
  }

  /** @param {number} call @param {number[]} chances Of winning at least each number of tricks. */
  hint(call, chances) {
    this.form.querySelectorAll("small").forEach((small, n) => {
      const own = Number(this.#inputs[n].value);
      fill(small, percent(chances[own]), h("span", "unseen", " chance to make it"));
      small.parentElement?.classList.toggle("hinted", own === call);
    });
    this.select(call);
  }
}
