// A player at the table: cards in hand, tricks against the call, and total.

import { size } from "../engine/cards.js";
import { CALLS, dealerToOpener, STEPS, seatAfter } from "../engine/table.js";
import { byId, fill, h, place } from "./dom.js";
import { counted, NAMES, points, YOU } from "./words.js";

/** @import { Table } from "../engine/table.js" */

/** Tricks against the call, such as 2/3, marked once it is made or out of reach. @param {Table} table @param {number} seat */
export function tally(table, seat) {
  const [call, won, left] = [table.calls[seat], table.won[seat], 13 - (table.plays.length >> 2)];
  const called = table.step > seatAfter(table, 0, seat - table.opener);
  if (!call)
    return h(
      "span",
      { className: "tally", role: "img", ariaLabel: called ? "call hidden" : "no call yet" },
      called ? "?" : "–",
    );
  const [state, mark] = won >= call ? ["made", "✓"] : won + left < call ? ["missed", "✗"] : ["", ""];
  const words = `called ${call}, won ${counted(won, "trick")}`;
  const text = table.step < CALLS ? `Call ${call}` : `${won}/${call}${mark && ` ${mark}`}`;
  return h("span", { className: `tally ${state}`, role: "img", ariaLabel: words }, text);
}

/** @param {Table} view @param {number} seat */
export function drawSeat(view, seat) {
  const held = seat === YOU ? 0 : 13 - size(view.played[seat]);
  const backs = Array.from({ length: held }, (_, n) => place(h("i"), { slot: n - (held - 1) / 2 }));
  const dealer = seatAfter(view, view.opener, -dealerToOpener(view.rules)) === seat;
  const box = byId(`seat-${seat}`);
  box.ariaLabel = NAMES[seat];
  box.classList.toggle("in-turn", view.turn === seat && view.step < STEPS);
  fill(
    box,
    h("span", { className: "avatar", ariaHidden: "true" }, ...backs, h("b", {}, NAMES[seat][0])),
    h(
      "span",
      "plate",
      h("b", {}, NAMES[seat]),
      tally(view, seat),
      h("small", {}, `${points(view.totals[seat], view.rules)} pts`),
      dealer && h("span", { className: "dealer", role: "img", ariaLabel: "dealer", title: "Dealer" }, "D"),
    ),
  );
}
