// A record file from the user's disk. Each line is read only when its match is wanted.

import { Match } from "../engine/match.js";

const MEGABYTES = 100;
// One line, or from { to } if an editor has spread a match out.
const ENTRY = /^\{ *$[\s\S]*?(?:^\}|$(?![\s\S]))|.+/gm;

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
