// Progress: your results by level and over time, and the matches that are kept.

import { Match } from "../engine/match.js";
import { KEPT_MATCHES, keptMatches } from "../storage.js";
import { button, byId, fill, h, place } from "./dom.js";
import { download, downloadRecords, stamp } from "./records.js";
import { open } from "./screens.js";
import { capital, counted, LEVELS, ordinal } from "./words.js";

/** @import { Kept } from "../storage.js" */
/** @import { Replay } from "./replay.js" */
/** @import { Review } from "./review.js" */

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** `what` for each round of some matches, or NaN. @param {Kept[]} matches @param {"made" | "lost"} what */
function aRound(matches, what) {
  const known = matches.filter((kept) => kept[what] !== null);
  return known.reduce((sum, kept) => sum + Number(kept[what]), 0) / known.reduce((sum, { rounds }) => sum + rounds, 0);
}

/** @param {number} share */
const asPercent = (share) => (Number.isNaN(share) ? "–" : `${Math.round(100 * share)}%`);
/** @param {number} lost */
const asPoints = (lost) => (Number.isNaN(lost) ? "–" : lost.toFixed(1));

/** @param {Kept[]} matches */
function byLevel(matches) {
  const heads = ["Level", "Matches won", "Calls made", "Points lost a round"];
  const rows = LEVELS.map((level) => {
    const some = matches.filter((kept) => kept.level === level);
    const wins = some.length ? `${some.filter(({ place }) => place === 1).length} of ${some.length}` : "–";
    const cells = [wins, asPercent(aRound(some, "made")), asPoints(aRound(some, "lost"))];
    return h("tr", {}, h("th", { scope: "row" }, capital(level)), ...cells.map((text) => h("td", {}, text)));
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
      const records = keptMatches().map(({ match }) => match);
      downloadRecords(records, `${stamp(new Date())}-all-${records.length}`);
    };
  }

  open() {
    const matches = keptMatches();
    byId("no-history").hidden = matches.length > 0;
    byId("history").hidden = !matches.length;
    fill(byId("kept"), ...matches.map((kept) => this.#entry(kept)).reverse());
    this.#drawFigures();
    open("progress");
    this.review?.reviews.catchUp(() => this.#drawFigures());
  }

  #drawFigures() {
    const matches = keptMatches();
    fill(
      byId("figures"),
      byLevel(matches),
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
      h("p", {}, `${capital(level)} · ${made} of ${counted(rounds, "call")} made`, h("small", {}, when)),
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
