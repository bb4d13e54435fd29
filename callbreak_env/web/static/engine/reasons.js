// Why a move is good, or another is not: one sentence, from facts that the mover can see.

import {
  above,
  below,
  bit,
  CALL_ZERO,
  has,
  highest,
  members,
  SPADE,
  SPADES,
  SUITS,
  size,
  stronger,
  suitCards,
  suitOf,
} from "./cards.js";
import { distinctActions, mayHold, seatsBehind } from "./moves.js";
import { legalCards, unseen } from "./table.js";

/** @import { Table } from "./table.js" */

const SUIT_NAMES = ["club", "diamond", "heart", "spade"];
const COURT = ["jack", "queen", "king", "ace"];
const [KING, ACE] = [11, 12];

/** @param {number} card */
const the = (card) => `the ${COURT[(card % 13) - 9] ?? (card % 13) + 2} of ${SUIT_NAMES[suitOf(card)]}s`;
/** @param {number} count @param {string} thing */
const counted = (count, thing) => `${count || "no"} ${thing}${count === 1 ? "" : "s"}`;
/** @param {string} words */
const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}.`;

/** What the mover knows about one of its legal cards. @param {Table} table @param {number} card */
function factsOf(table, card) {
  const [{ trick }, suit, hand, hidden] = [table, suitOf(card), table.hand[table.turn], unseen(table)];
  const [led, behind, legal] = [trick?.led ?? suit, seatsBehind(table), legalCards(table)];
  const threats = behind.reduce((all, seat) => all | mayHold(table, seat), 0n) & (suitCards(led) | SPADES);
  /** @param {number} one */
  const beats = (one) => !trick || has(stronger(trick.best), one);
  /** @param {number} one */
  const sure = (one) => beats(one) && !(threats & stronger(one));
  const kept = hand & suitCards(suit) & ~bit(card);
  const cheaper = members(legal & below(card));
  return {
    card,
    suit: SUIT_NAMES[suit],
    led: SUIT_NAMES[led],
    trick,
    trump: suit === SPADE,
    offSuit: suit !== led,
    beats: beats(card),
    sure: sure(card),
    cheapestSure: sure(card) && !cheaper.some(sure),
    cheapestWinner: beats(card) && !cheaper.some(beats),
    canWin: members(legal).some(beats),
    low: !cheaper.length,
    higher: hidden & above(card),
    higherBehind: threats & above(card),
    out: size(hidden & suitCards(suit)),
    spadesOut: size(hidden & SPADES),
    spades: size(hand & SPADES),
    kept,
    overKept: kept ? hidden & above(highest(kept)) : 0n,
    /** A seat still to play that is known to be out of the suit led, and may hold a spade to beat this card. */
    ruffer: behind.find((seat) => {
      const cards = mayHold(table, seat);
      return !(cards & suitCards(led)) && cards & SPADES & stronger(card);
    }),
    /** A side suit that the mover is out of, and the others are not. */
    ruffable: SUIT_NAMES.find((_, side) => side !== SPADE && !(hand & suitCards(side)) && hidden & suitCards(side)),
    need: table.calls[table.turn] - table.won[table.turn],
    left: size(hand),
  };
}

/** @typedef {ReturnType<typeof factsOf>} Facts */
/** @typedef {(facts: Facts, names: string[]) => unknown} Point It gives words if it holds of the card. */

/** @param {Facts} facts */
const need = ({ need, left }) => (need > 0 && need <= left ? `, and you need ${counted(need, "more trick")}` : "");

/** What speaks for a card, and what against it, with the most telling first. @type {["for" | "against", Point][]} */
const POINTS = [
  ["for", (f) => f.trick && f.cheapestSure && `${the(f.card)} is your cheapest sure winner${need(f)}`],
  [
    "against",
    (f, names) =>
      f.beats &&
      f.ruffer !== undefined &&
      (f.trump || !f.low || !f.higher) &&
      `${names[f.ruffer]} is out of ${f.led}s and may ${f.trump ? "overtrump" : "trump"} ${the(f.card)}`,
  ],
  ["against", (f) => !f.beats && !f.higher && `${the(f.card)} is the highest ${f.suit} left, and is wasted here`],
  ["against", (f) => !f.beats && f.trump && f.offSuit && `${the(f.card)} spends a trump without winning the trick`],
  [
    "for",
    (f) =>
      f.offSuit &&
      f.cheapestWinner &&
      `you have no ${f.led}s, and ${the(f.card)} is your cheapest trump that beats the cards played`,
  ],
  ["for", (f) => !f.trick && f.sure && !f.trump && `nobody can beat or trump ${the(f.card)}${need(f)}`],
  [
    "for",
    (f) =>
      f.beats &&
      !f.trump &&
      !f.higher &&
      f.ruffer === undefined &&
      (f.trick || f.out > 2) &&
      `${the(f.card)} is the highest ${f.suit} left, and nobody after you has shown that they can trump it`,
  ],
  [
    "against",
    (f) =>
      !f.trick &&
      !f.trump &&
      f.out < 3 &&
      f.spadesOut &&
      !f.higher &&
      `the others hold ${counted(f.out, f.suit)} between them, so somebody has none and may trump`,
  ],
  ["against", (f) => f.trick && !f.beats && !f.low && `${the(f.card)} cannot win, so a lower ${f.suit} would do`],
  [
    "against",
    (f) =>
      f.higherBehind &&
      f.beats &&
      size(f.higher) < 3 &&
      !f.low &&
      `${the(highest(f.higherBehind))} is still out, and can beat ${the(f.card)}`,
  ],
  [
    "against",
    (f) =>
      size(f.kept) === 1 &&
      size(f.overKept) === 1 &&
      f.low &&
      f.out > 1 &&
      `${the(f.card)} is the last guard of ${the(highest(f.kept))}, and ${the(highest(f.overKept))} is still out`,
  ],
  [
    "for",
    (f) =>
      !f.trick &&
      f.trump &&
      !f.higher &&
      f.out &&
      `${the(f.card)} cannot be beaten, and draws trumps while the others hold ${counted(f.out, "spade")}`,
  ],
  [
    "for",
    (f) =>
      f.beats &&
      f.kept &&
      size(f.higherBehind) === 1 &&
      f.overKept === f.higherBehind &&
      f.higher === f.higherBehind &&
      `if ${the(f.card)} draws out ${the(highest(f.higher))}, ${the(highest(f.kept))} is the highest ${f.suit} left`,
  ],
  [
    "against",
    (f) =>
      !f.trick && f.trump && f.ruffable && `you have no ${f.ruffable}s, so ${the(f.card)} could trump them instead`,
  ],
  [
    "for",
    (f) =>
      (!f.trick || f.offSuit) &&
      !f.trump &&
      !f.kept &&
      f.spades &&
      f.out &&
      `${the(f.card)} is your last ${f.suit}, so after it you can trump ${f.suit}s`,
  ],
  [
    "for",
    (f, names) =>
      !f.trump &&
      f.low &&
      !f.offSuit &&
      f.ruffer !== undefined &&
      `${names[f.ruffer]} is out of ${f.led}s and may trump, so risk only your lowest ${f.suit}`,
  ],
  [
    "for",
    (f) =>
      (!f.trick || f.offSuit) &&
      !f.trump &&
      size(f.kept) === 1 &&
      f.spades &&
      f.out > 3 &&
      `${the(f.card)} leaves you one ${f.suit}, so you may soon trump ${f.suit}s`,
  ],
  ["for", (f) => f.trick && !f.canWin && f.low && `you cannot beat ${the(f.trick.best)}, so let a low ${f.suit} go`],
  ["for", (f) => f.sure && `${the(f.card)} is sure to take the trick${need(f)}`],
  [
    "for",
    (f) =>
      f.trick &&
      f.beats &&
      !f.low &&
      `${the(f.card)} beats ${the(f.trick.best)}, and ${counted(size(f.higherBehind), `higher ${f.suit}`)} can follow it`,
  ],
  ["for", (f) => f.kept & above(f.card) && `${the(f.card)} keeps ${the(highest(f.kept))} for a later trick`],
  [
    "for",
    (f) =>
      !f.trick &&
      f.trump &&
      f.out &&
      `${the(f.card)} draws trumps: you hold ${f.spades}, and the others hold ${f.out} between them`,
  ],
  ["for", (f) => !f.trump && (!f.trick || f.offSuit) && f.spades && `${the(f.card)} keeps your trumps for later`],
];

/**
 * Why to play `card`, and not `instead` if that is given: the first point that tells the two apart.
 * @param {Table} table @param {string[]} names @param {number} card @param {number} [instead]
 */
export function cardReason(table, names, card, instead) {
  if (size(legalCards(table)) === 1) return "It is the only card that you may play.";
  if (distinctActions(table).length === 1) return "No card still in play lies between your choices, so they are equal.";
  const [good, bad] = [factsOf(table, card), instead === undefined ? null : factsOf(table, instead)];
  for (const [side, point] of POINTS) {
    const [its, other] = side === "for" ? [good, bad] : [bad, good];
    const words = its && point(its, names);
    if (typeof words === "string" && !(other && point(other, names))) return sentence(words);
  }
  if (bad) return cardReason(table, names, card);
  return sentence(`${the(card)} leaves you ${counted(size(good.kept), good.suit)}, and the others hold ${good.out}`);
}

/**
 * What the hand holds, and its chance of making each of `actions`.
 * @param {Table} table @param {number[]} chances Of at least so many tricks. @param {number[]} actions
 */
export function callReason({ hand, turn }, chances, actions) {
  const [aces, kings] = [ACE, KING].map((rank) => SUITS.filter((suit) => has(hand[turn], 13 * suit + rank)).length);
  const held = `${counted(aces, "ace")}, ${counted(kings, "king")} and ${counted(size(hand[turn] & SPADES), "spade")}`;
  const odds = actions.map((action, n) => {
    const percent = Math.min(Math.max(Math.round(100 * chances[action - CALL_ZERO]), 1), 99);
    return `${action - CALL_ZERO} about ${percent}%${n ? "" : " of the time"}`;
  });
  return `With ${held}, you make a call of ${odds.join(", and ")}.`;
}
