// Why a move is good, or another is not: one sentence, from facts that the mover can see.

import {
  above,
  beats,
  CALL_ZERO,
  cardOf,
  has,
  highest,
  rankOf,
  SPADE,
  SUITS,
  size,
  stronger,
  suitOf,
} from "./cards.js";

/** @import { Table } from "./table.js" */

const SUIT_WORDS = ["club", "diamond", "heart", "spade"];
const COURT = ["jack", "queen", "king", "ace"];
const [KING, ACE] = [11, 12];

/** @param {number} card */
const the = (card) => `the ${COURT[(card % 13) - 9] ?? (card % 13) + 2} of ${SUIT_WORDS[suitOf(card)]}s`;
/** @param {number} count @param {string} thing */
const counted = (count, thing) => `${count || "no"} ${thing}${count === 1 ? "" : "s"}`;
/** @param {string} words */
const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}.`;

/** What the mover knows about one of its legal cards. @param {Table} table @param {string[]} names @param {number} card */
function factsOf(table, names, card) {
  const [{ leading, turn }, suit, rank, legal] = [table, suitOf(card), rankOf(card), table.legalActions()];
  const [led, hidden] = [leading ? suit : table.led, table.unseen(suit)];
  /** @param {number} one */
  const takes = (one) => leading || beats(one, table.best);
  /** @param {number} one */
  const sure = (one) => takes(one) && !SUITS.some((any) => table.threats(any) & stronger(one, any));
  const [cheaper, kept] = [legal.filter((one) => suitOf(one) === suit && one < card), table.held(suit) ^ (1 << rank)];
  const ruffer = table.seatsBehind.find(
    (seat) => !table.mayHold(seat, led) && table.mayHold(seat, SPADE) & stronger(card, SPADE),
  );
  const need = table.calls[turn] - table.won[turn];
  return {
    it: the(card),
    /** @param {number} ranks */
    top: (ranks) => the(cardOf(suit, highest(ranks))),
    suit: SUIT_WORDS[suit],
    led: SUIT_WORDS[led],
    best: !leading && the(table.best),
    leads: leading,
    trump: suit === SPADE,
    offSuit: suit !== led,
    low: !cheaper.length,
    beats: takes(card),
    cheapestWinner: takes(card) && !cheaper.some(takes),
    sure: sure(card),
    cheapestSure: sure(card) && !cheaper.some(sure),
    canWin: legal.some(takes),
    /** The unseen cards above it, and those of them that a seat still to play may hold. */
    higher: hidden & above(rank),
    threats: table.threats(suit) & above(rank),
    /** The rest of its suit in the hand, and the unseen cards above the highest of them. */
    kept,
    overKept: kept ? hidden & above(highest(kept)) : 0,
    out: size(hidden),
    spadesOut: size(table.unseen(SPADE)),
    spades: size(table.held(SPADE)),
    /** A seat still to play that is known to be out of the suit led, and may hold a spade that beats it. */
    ruffer: ruffer === undefined ? null : `${names[ruffer]} is out of ${SUIT_WORDS[led]}s`,
    /** A side suit that the mover is out of, and the others are not. */
    ruffable: SUIT_WORDS.find((_, side) => side !== SPADE && !table.held(side) && table.unseen(side)),
    need: need > 0 && need <= table.tricksLeft ? `, and you need ${counted(need, "more trick")}` : "",
  };
}

/** @typedef {ReturnType<typeof factsOf>} Facts */
/**
 * @typedef {object} Point What speaks for a card, or against it.
 * @property {boolean} [against]
 * @property {(facts: Facts, other: Facts | null) => unknown} holds
 * @property {(facts: Facts) => string} words
 */

/** The most telling come first. @type {Point[]} */
const POINTS = [
  {
    holds: (f) => !f.leads && f.cheapestSure,
    words: (f) => `${f.it} is your cheapest sure winner${f.need}`,
  },
  {
    against: true,
    holds: (f) => f.beats && f.ruffer && (f.trump || !f.low || !f.higher),
    words: (f) => `${f.ruffer} and may ${f.trump ? "overtrump" : "trump"} ${f.it}`,
  },
  {
    against: true,
    holds: (f) => !f.beats && !f.higher,
    words: (f) => `${f.it} is the highest ${f.suit} left, and is wasted on this trick`,
  },
  {
    against: true,
    holds: (f) => !f.beats && f.trump && f.offSuit,
    words: (f) => `${f.it} spends a trump without winning the trick`,
  },
  {
    holds: (f) => f.offSuit && f.cheapestWinner,
    words: (f) => `you have no ${f.led}s, and ${f.it} is your cheapest trump that beats ${f.best}`,
  },
  {
    holds: (f) => f.leads && f.trump && !f.higher && f.out,
    words: (f) => `${f.it} cannot be beaten, and draws trumps while the others hold ${counted(f.out, "spade")}`,
  },
  {
    holds: (f) => f.leads && f.sure,
    words: (f) => `nobody can beat ${f.it}${f.need}`,
  },
  {
    holds: (f) => f.beats && !f.trump && !f.higher && !f.ruffer && (!f.leads || f.out > 2),
    words: (f) => `${f.it} is the highest ${f.suit} left, and nobody after you is known to be able to trump it`,
  },
  {
    against: true,
    holds: (f) => f.leads && !f.trump && !f.higher && f.out && f.out < 3 && f.spadesOut,
    words: (f) => `the others hold only ${counted(f.out, f.suit)}, so somebody has none and may trump ${f.it}`,
  },
  {
    against: true,
    holds: (f) => !f.beats && !f.low,
    words: (f) => `${f.it} cannot win this trick, and you hold a lower ${f.suit}`,
  },
  {
    holds: (f) => f.beats && size(f.higher) === 1 && f.threats && f.overKept === f.higher,
    words: (f) => `if ${f.it} draws out ${f.top(f.higher)}, ${f.top(f.kept)} is the highest ${f.suit} left`,
  },
  {
    against: true,
    holds: (f) => f.beats && !f.low && f.threats && size(f.higher) < 3,
    words: (f) => `${f.top(f.threats)} is still out, and can beat ${f.it}`,
  },
  {
    against: true,
    holds: (f) => size(f.kept) === 1 && size(f.overKept) === 1 && size(f.higher) > 1,
    words: (f) => `${f.it} is the last guard of ${f.top(f.kept)}, and ${f.top(f.overKept)} is still out`,
  },
  {
    against: true,
    holds: (f) => f.leads && f.trump && f.ruffable,
    words: (f) => `you have no ${f.ruffable}s, so ${f.it} could trump one later`,
  },
  {
    holds: (f) => (f.leads || f.offSuit) && !f.trump && !f.kept && f.spades && f.out,
    words: (f) => `${f.it} is your last ${f.suit}, so after it you can trump ${f.suit}s`,
  },
  {
    holds: (f) => !f.trump && !f.offSuit && f.low && f.ruffer,
    words: (f) => `${f.ruffer} and may trump, so risk only a low ${f.suit}`,
  },
  {
    holds: (f) => (f.leads || f.offSuit) && !f.trump && size(f.kept) === 1 && f.spades && f.out > 3,
    words: (f) => `${f.it} leaves you 1 ${f.suit}, so you may soon trump ${f.suit}s`,
  },
  {
    holds: (f) => f.leads && f.trump && f.out && 3 * f.spades > f.out,
    words: (f) => `${f.it} draws trumps: you hold ${f.spades}, and the other three hold ${f.out} between them`,
  },
  {
    holds: (f) => !f.canWin && f.low,
    words: (f) => `you cannot beat ${f.best}, so let your lowest ${f.suit} go`,
  },
  {
    holds: (f, other) =>
      f.beats && !f.low && f.threats && (other?.suit !== f.suit || size(f.threats) < size(other.threats)),
    words: (f) => `the players after you hold at most ${counted(size(f.threats), f.suit)} above ${f.it}`,
  },
  {
    holds: (f) => f.kept && size(f.overKept) < size(f.higher),
    words: (f) => `${f.it} keeps ${f.top(f.kept)} for a later trick`,
  },
  {
    holds: (f) => !f.leads && f.beats,
    words: (f) => `${f.it} beats ${f.best}${f.need}`,
  },
  {
    holds: (f) => (f.leads || f.offSuit) && !f.trump && f.spades,
    words: (f) => `${f.it} keeps your ${f.spades === 1 ? "trump" : "trumps"} for later`,
  },
];

/**
 * Why to play `card`. Given the card that was `played` instead, it is the first point that tells the two apart.
 * @param {Table} table @param {string[]} names @param {number} card @param {number} [played] @returns {string}
 */
export function cardReason(table, names, card, played) {
  if (table.legalActions().length === 1) return "It is the only card that you may play.";
  if (table.distinctActions().length === 1)
    return "No card still in play lies between your choices, so they are equal.";
  const [good, bad] = [factsOf(table, names, card), played === undefined ? null : factsOf(table, names, played)];
  for (const { against, holds, words } of POINTS) {
    const [its, other] = against ? [bad, good] : [good, bad];
    if (its && holds(its, other) && !(other && holds(other, its))) return sentence(words(its));
  }
  if (bad) return cardReason(table, names, card);
  return sentence(
    `${good.it} leaves you ${counted(size(good.kept), good.suit)}, and the others hold ${good.out || "none"}`,
  );
}

/**
 * What the hand holds, and its chance of making each of `actions`.
 * @param {Table} table @param {number[]} chances Of at least so many tricks. @param {number[]} actions
 */
export function callReason(table, chances, actions) {
  const [aces, kings] = [ACE, KING].map((rank) => SUITS.filter((suit) => has(table.held(suit), rank)).length);
  const held = `${counted(aces, "ace")}, ${counted(kings, "king")} and ${counted(size(table.held(SPADE)), "spade")}`;
  const odds = actions.map((action, n) => {
    const percent = Math.min(Math.max(Math.round(100 * chances[action - CALL_ZERO]), 1), 99);
    return `${action - CALL_ZERO} about ${percent}%${n ? "" : " of the time"}`;
  });
  return `With ${held}, you make a call of ${odds.join(", and ")}.`;
}
