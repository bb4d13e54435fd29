// Where the hard bot would have played a finished round differently.

import { CALL_ZERO, CARDS } from "../engine/cards.js";
import { review } from "../engine/coach.js";
import { latest } from "../engine/match.js";
import { distinctActions } from "../engine/moves.js";
import { currentTrick, STEPS } from "../engine/table.js";
import { byId, fill, h } from "./dom.js";
import { captioned } from "./trick.js";
import { counted, NAMES, percent, YOU } from "./words.js";

/** @import { Match } from "../engine/match.js" */
/** @import { Network } from "../engine/network.js" */
/** @import { Replay } from "./replay.js" */

/** @param {ReturnType<typeof review>[number]} difference @param {() => void} onclick */
function entry({ table, made, advice }, onclick) {
  const title = made < CARDS ? `Trick ${(table.plays.length >> 2) + 1}` : "Your call";
  const button = h("button", { type: "button", ariaLabel: `${title}: see all hands`, onclick }, "See all hands");
  const head = h("header", {}, h("h3", {}, title), button);
  if (made >= CARDS) {
    const [yours, its] = [made, advice.action].map((action) => {
      const call = action - CALL_ZERO;
      return [h("b", {}, String(call)), ` (${percent(advice.chances[call])} to make).`];
    });
    return h("li", {}, head, h("p", {}, "You called ", ...yours, h("br"), "It would call ", ...its));
  }
  const before = currentTrick(table).map(({ seat, card }) => captioned(card, NAMES[seat], "context"));
  if (!before.length) before.push(h("p", "context", "It was your lead."));
  const choices = [captioned(made, "You", "yours"), captioned(advice.action, "Hard bot", "advised")];
  return h("li", {}, head, h("div", "row", ...before, ...choices));
}

/** @param {Network} network @param {Match} match @param {Replay} replay */
export function showReview(network, match, replay) {
  const finished = match.rounds.filter((round) => latest(round).step === STEPS);
  const menu = byId("review-round", HTMLSelectElement);
  const draw = () => {
    const round = finished[menu.selectedIndex];
    const differences = review(network, round, YOU);
    const choices = round.tables.filter((table) => table.turn === YOU && distinctActions(table).length > 1).length;
    const [call, won] = [latest(round).calls[YOU], latest(round).won[YOU]];
    const agreed = differences.length ? `${choices - differences.length} of your` : "all of your";
    const entries = differences.map((one) => entry(one, () => replay.openAt(match, finished, one.table)));
    fill(
      byId("review-body"),
      h(
        "p",
        {},
        `You called ${call} and won ${won}. Seeing only what you saw, the hard bot agrees with ${agreed} ${counted(choices, "choice")}.`,
      ),
      h("ol", {}, ...entries),
    );
  };
  fill(menu, ...finished.map((_, n) => new Option(`Round ${n + 1}`)));
  menu.selectedIndex = finished.length - 1;
  menu.onchange = draw;
  draw();
  byId("review", HTMLDialogElement).showModal();
}
