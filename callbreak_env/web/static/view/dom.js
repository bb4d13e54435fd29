// Small helpers over the DOM. Nothing here reads text as HTML, so a name in a record stays a name.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id @param {new () => T} [kind] @returns {T}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`the page lacks #${id}`);
  return /** @type {T} */ (element);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Text is a class name.
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

/** @param {string} text @param {() => void} onclick @param {string} [ariaLabel] */
export const button = (text, onclick, ariaLabel) => h("button", { type: "button", onclick, ariaLabel }, text);

/** Set custom properties, for the style sheets to lay out. @param {HTMLElement} element @param {Record<string, number>} values */
export function place(element, values) {
  for (const [name, value] of Object.entries(values)) element.style.setProperty(`--${name}`, String(value));
  return element;
}

/** @param {number} milliseconds @returns {Promise<void>} */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The first of these events to reach the window. @param {string[]} names */
export const nextOf = (names) =>
  new Promise((resolve) => {
    for (const name of names) window.addEventListener(name, resolve, { once: true });
  });

/** Move an element, unless the player has asked for less motion. @param {Element} element @param {Keyframe[]} frames @param {KeyframeAnimationOptions} options */
export function animate(element, frames, options) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  element.animate(frames, { easing: "ease-out", ...options });
}

/** @param {string} label @param {() => void} onclick */
export function closer(label, onclick) {
  const icon = svg("svg", { "aria-hidden": "true" }, svg("use", { href: "#i-close" }));
  return h("button", { type: "button", className: "close", ariaLabel: label, onclick }, icon);
}

/** On the table, where a notice would cover something, a button in the bar stands for them all. */
function drawNoticeButton() {
  const latest = byId("notices").lastElementChild;
  byId("open-notices").hidden = !latest;
  byId("latest-notice").textContent = latest?.getAttribute("data-label") ?? "";
  if (!latest) byId("notice-board", HTMLDialogElement).close();
}

/** @param {Iterable<Element>} notices */
function remove(notices) {
  for (const notice of notices) notice.remove();
  drawNoticeButton();
}

/**
 * Say how things stand, until it is dismissed or withdrawn.
 * @param {string} label A word or two, for the bar. @param {string} text @param {Child} [action]
 */
export function notify(label, text, action, className = "notice") {
  if (byId("notices").textContent.includes(text)) return;
  const notice = h("div", className, h("p", {}, text), action);
  notice.append(closer("Dismiss", () => remove([notice])));
  notice.dataset.label = label;
  byId("notices").append(notice);
  drawNoticeButton();
}

/** Say what has happened. It goes once it has been seen in full. @param {string} label @param {string} text */
export const tell = (label, text) => notify(label, text, null, "notice news");
export const dropNews = () => remove(byId("notices").querySelectorAll(".news"));

/** @param {string} label */
export const withdraw = (label) => remove(byId("notices").querySelectorAll(`[data-label="${label}"]`));
