// Record files, to and from the user's disk. Each line is read only when its match is wanted.

import { latest, Match } from "../engine/match.js";
import { h } from "./dom.js";

/** @import { Level } from "../opponents.js" */

const MEGABYTES = 100;
// One line, or from { to } if an editor has spread a match out. One that is cut off ends where the next begins.
const ENTRY = /^\{ *$[\s\S]*?(?:^\}|(?=^\{)|$(?![\s\S]))|.+/gm;

/** The file's lines, one a match. @param {File} file */
export async function readLines(file) {
  if (file.size > MEGABYTES * 1e6) throw new Error(`it is larger than ${MEGABYTES} MB, so split it first`);
  const reader = new FileReader();
  reader.readAsText(file); // unlike file.text(), this follows a byte order mark
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  if (reader.error) throw reader.error;
  const entries = String(reader.result).match(ENTRY) ?? [];
  const lines = entries.filter((line) => !/^\s*($|#|\/\/|```)/.test(line)); // less blanks and comments
  if (!lines.length) throw new Error("it is empty");
  return lines;
}

/** @param {string} line */
export function readMatch(line) {
  try {
    return Match.fromRecord(JSON.parse(line));
  } catch (error) {
    throw error instanceof SyntaxError ? new Error("it is not a Call Break record, or it is cut off") : error;
  }
}

/** @param {object[]} records @param {string} name */
export function downloadRecords(records, name) {
  const file = new Blob(
    records.map((record) => `${JSON.stringify(record)}\n`),
    { type: "application/jsonl" },
  );
  const link = h("a", { href: URL.createObjectURL(file), download: `callbreak-${name}.jsonl` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The player's own date and time, such as 2026-03-09-1405. @param {Date} date */
export function stamp(date) {
  const local = new Date(date.getTime() - 60_000 * date.getTimezoneOffset());
  return local.toISOString().slice(0, 16).replace("T", "-").replace(":", "");
}

/** Its finished rounds: a record shows every hand, and those of a round in play are secret. @param {Match} match @param {Level} level */
export function download(match, level, date = new Date()) {
  const seen = match.rewound(latest(match.finishedRounds[match.finishedRounds.length - 1]));
  downloadRecords([seen.toRecord()], `${stamp(date)}-${level.replace(/[^\p{L}\p{N}]+/gu, "-")}-${match.id}`);
}
