// Versioned JSON in the browser's storage, which may be full, blocked or damaged.

import { quoted } from "./engine/rules.js";
import { notify } from "./view/dom.js";

const HOME = `callbreak ${new URL(".", import.meta.url).pathname}`; // each copy of the game on a host has its own

class TooNew extends Error {}

/** @template T */
export class Slot {
  /**
   * @param {string} suffix Of its key. @param {number} version @param {string} title What a message calls it.
   * @param {(fields: ReturnType<typeof JSON.parse>) => T} check Throws if the fields are damaged.
   */
  constructor(suffix, version, title, check) {
    this.key = HOME + suffix;
    this.version = version;
    this.title = title;
    this.check = check;
  }

  /** @param {string} text */
  parse(text) {
    const { version, ...fields } = JSON.parse(text);
    if (version > this.version) throw new TooNew(`is of version ${quoted(version)}, newer than this release`);
    if (version !== this.version) throw new Error("damaged");
    return this.check(fields);
  }

  /** What is stored, or null. What cannot be read is set aside, and the player is told. */
  read() {
    const text = this.#text();
    try {
      return text === null ? null : this.parse(text);
    } catch (error) {
      notify(`${this.title} ${error instanceof TooNew ? error.message : "is damaged"}, so it has been set aside.`);
      this.clear();
      put(`${this.key} unreadable`, String(text));
      return null;
    }
  }

  /** @param {object} fields */
  write(fields) {
    return put(this.key, JSON.stringify({ version: this.version, ...fields }));
  }

  clear() {
    localStorage.removeItem(this.key);
  }

  #text() {
    try {
      return localStorage.getItem(this.key);
    } catch {
      return null; // it is blocked, and the first write will say so
    }
  }
}

/** @param {string} key @param {string} text @returns {"saved" | "full" | "blocked"} */
function put(key, text) {
  try {
    localStorage.setItem(key, text);
    return "saved";
  } catch (error) {
    return error instanceof DOMException && error.name === "QuotaExceededError" ? "full" : "blocked";
  }
}
