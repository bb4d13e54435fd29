// Progress: your results by level and over time, and the matches that are kept.

import { PRESETS } from "../engine/constants.js";
import { Match } from "../engine/match.js";
import { asRules } from "../engine/rules.js";
import { counted, ordinal, points, shortened } from "../engine/words.js";
import { LEVELS, levelName, levelOf } from "../opponents.js";
import { asKept, askToLast, isLasting, KEPT_MATCHES, keptMatches, restore } from "../storage.js";
import { button, byId, fill, h, place } from "./dom.js";
import { download, downloadRecords, readLines, readMatch, stamp } from "./records.js";
import { open } from "./screens.js";

/** @import { Kept } from "../storage.js" */
/** @import { Replay } from "./replay.js" */
/** @import { Review } from "./review.js" */

const MOST_LINES = 1000; // of a file to restore from
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** `what` for each round of some matches, or NaN. @param {Kept[]} matches @param {"made" | "lost"} what */
function aRound(matches, what) {
  const known = matches.filter((kept) => kept[what] !== null);
  return known.reduce((sum, kept) => sum + Number(kept[what]), 0) / known.reduce((sum, { rounds }) => sum + rounds, 0);
}

/** @param {number} share */
const asPercent = (share) => (Number.isNaN(share) ? "–" : `${Math.round(100 * share)}%`);
/** The rules of a kept match, whose record may be damaged. @param {Kept} kept */
function rulesOf({ match }) {
  try {
    return asRules("rules" in match ? match.rules : null);
  } catch {
    return PRESETS.standard;
  }
}

/** The finished matches of yours in a file. One with no date is taken to be as old as the file. @param {File} file */
async function matchesIn(file) {
  const lines = await readLines(file);
  if (lines.length > MOST_LINES) throw new Error(`it has over ${MOST_LINES} lines, so it is not from Download all`);
  const [found, problems] = [/** @type {Kept[]} */ ([]), /** @type {string[]} */ ([])];
  const undated = /** @type {Kept[]} */ ([]);
  for (const [n, line] of lines.entries()) {
    try {
      const [match, { finished }] = [readMatch(line), JSON.parse(line)];
      const [level, time] = [levelOf(match.players), typeof finished === "string" && Date.parse(finished)];
      if (!level || !match.over) throw new Error("it is not a finished match of this game");
      found.push(asKept(match, level, new Date(time || file.lastModified - lines.length + n)));
      if (!time) undated.push(found[found.length - 1]);
    } catch (error) {
      problems.push(/** @type {Error} */ (error).message);
    }
  }
  if (!found.length) throw new Error(problems[0]);
  return { found, undated, problems };
}

/** @param {Kept[]} matches @param {(lost: number) => string} asPoints */
function byLevel(matches, asPoints) {
  const heads = ["Level", "Matches won", "Calls made", "Points lost a round"];
  const rows = [...new Set([...LEVELS, ...matches.map(({ level }) => level)])].map((level) => {
    const some = matches.filter((kept) => kept.level === level);
    const wins = some.length ? `${some.filter(({ place }) => place === 1).length} of ${some.length}` : "–";
    const cells = [wins, asPercent(aRound(some, "made")), asPoints(aRound(some, "lost"))];
    return h("tr", {}, h("th", { scope: "row" }, levelName(level)), ...cells.map((text) => h("td", {}, text)));
  });
  const head = h("tr", {}, ...heads.map((text) => h("th", { scope: "col" }, text)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...rows));
}

/** A bar for each match. @param {string} title @param {Kept[]} matches @param {"made" | "lost"} what @param {(value: number) => string} words */
function chart(title, matches, what, words) {
  const values = matches.map((kept) => aRound([kept], what));
  const top = Math.ceil(Math.max(1, ...values.filter(Number.isFinite)));
  const bars = values.map((value) => place(h("i", { title: words(value) }), { height: (value || 0) / top }));
  const ariaLabel = `From the oldest match to the latest: ${values.map(words).join(", ")}`;
  return h(
    "figure",
    `chart ${what}`,
    h("figcaption", {}, title),
    h("div", "scale", h("span", {}, words(top)), h("span", {}, "0")),
    h("div", { className: "bars", role: "img", ariaLabel }, ...bars),
    h("div", "span", h("span", {}, "Oldest"), h("span", {}, "Latest match")),
  );
}

export class Progress {
  /** @param {Replay} replay @param {Review | null} review */
  constructor(replay, review) {
    this.replay = replay;
    this.review = review;
    byId("history-limit").textContent = String(KEPT_MATCHES);
    byId("download-all").onclick = () => {
      const records = keptMatches().map(({ match, finished }) => ({ ...match, finished }));
      downloadRecords(records, `${stamp(new Date())}-all-${records.length}`);
    };
    const picker = byId("restore", HTMLInputElement);
    picker.onchange = async () => {
      if (picker.files?.length) await this.#restore(picker.files[0]);
      picker.value = ""; // so that choosing the same file again counts as a change
    };
  }

  /** @param {File} file */
  async #restore(file) {
    try {
      const { found, undated, problems } = await matchesIn(file);
      const { added, leftOut, dropped } = restore(found, undated);
      this.open();
      byId("restored").textContent = [
        added || leftOut ? `Restored ${added} of ${found.length}.` : "Every match in the file is here already.",
        dropped ? `The oldest ${dropped} here made way.` : "",
        leftOut
          ? `There is no room for ${leftOut} more, ${undated.length ? "older or undated" : "as the newest are kept"}.`
          : "",
        problems.length ? `${problems.length} could not be read: ${problems[0]}.` : "",
      ]
        .filter(Boolean)
        .join(" ");
    } catch (error) {
      byId("restored").textContent =
        `“${shortened(file.name)}” cannot be restored: ${/** @type {Error} */ (error).message}.`;
    }
  }

  open() {
    const matches = keptMatches();
    byId("no-history").hidden = matches.length > 0;
    byId("history").hidden = !matches.length;
    fill(byId("kept"), ...matches.map((kept) => this.#entry(kept)).reverse());
    this.#drawFigures();
    byId("restored").textContent = "";
    byId("download-all").hidden = !matches.length;
    byId("at-risk").hidden = isLasting() || !matches.length;
    if (matches.length) askToLast().then((granted) => (byId("at-risk").hidden = granted));
    open("progress");
    this.review?.reviews.catchUp(() => this.#drawFigures());
  }

  /** In the points of the latest match, as its review is. */
  #drawFigures() {
    const matches = keptMatches();
    if (!matches.length) return;
    const rules = rulesOf(matches[matches.length - 1]);
    const mixed = matches.some((kept) => rulesOf(kept).score_scale !== rules.score_scale);
    const asPoints = (/** @type {number} */ lost) => (Number.isNaN(lost) ? "–" : points(Math.round(10 * lost), rules));
    fill(
      byId("figures"),
      byLevel(matches, asPoints),
      mixed &&
        h("p", "aside", `Points are as in your latest match, where a call of 3 scores ${3 * rules.score_scale}.`),
      chart("Points lost to mistakes, a round", matches, "lost", asPoints),
      chart("Calls made", matches, "made", asPercent),
    );
  }

  /** @param {Kept} kept */
  #entry({ finished, level, place, rounds, made, match: record }) {
    const [{ review, replay }, date] = [this, new Date(finished)];
    const [when, problem] = [WHEN.format(date), h("p", { className: "error", role: "alert" })];
    /** @param {string} text @param {(match: Match) => void} act */
    const action = (text, act) => {
      const onclick = () => {
        try {
          act(Match.fromRecord(record));
        } catch (error) {
          problem.textContent = `This match cannot be shown: ${/** @type {Error} */ (error).message}.`;
        }
      };
      return button(text, onclick, `${text} the match of ${when}`);
    };
    return h(
      "li",
      {},
      h("b", place === 1 ? "medal first" : "medal", ordinal(place)),
      h("p", {}, `${levelName(level)} · ${made} of ${counted(rounds, "call")} made`, h("small", {}, when)),
      h(
        "footer",
        {},
        review && action("Review", (match) => review.open(match, level)),
        action("Replay", (match) => replay.open(match)),
        action("Download", (match) => download(match, level, date)),
      ),
      problem,
    );
  }
}
