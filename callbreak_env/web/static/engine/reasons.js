// Why one move and not another: a fact of the position that tells the two apart, and where the playouts found
// the difference. What a sentence says may happen did happen in the playouts, and what it says must happen
// follows from the play. tests/web/coaching.py reads each one back.

import {
  above,
  beats,
  below,
  CALL_ZERO,
  cardOf,
  has,
  highest,
  members,
  rankOf,
  SPADE,
  SUITS,
  size,
  stronger,
  suitOf,
} from "./cards.js";
import { legalCalls, SEATS, score } from "./table.js";
import { capital, cardWords, costWords, counted, points, rankWords, SUIT_NAMES } from "./words.js";

/** @import { Comparison, Outcome } from "./playouts.js" */
/** @import { Table } from "./table.js" */

/** A mistake costs at least this many points. */
export const LEAST_COST = 0.15;
/** A smaller gain is not worth a word. */
const LEAST_GAIN = 0.05;
/** Nor is a danger that comes true in a smaller share of the playouts. */
const RARE = 0.05;
/** The letters that a hint has room for at the table. */
const ROOM = 160;
const [KING, ACE] = [11, 12];
/** @type {Record<string, string>} */
const PRONOUNS = { Pasang: "his", Kiran: "his", Maya: "her" };

/** @param {number} share */
const often = (share) => `${share % 1 ? Math.min(Math.max(Math.round(100 * share), 1), 99) : 100 * share}%`;
/** @param {number} count @param {string} thing */
const some = (count, thing) => (count ? counted(count, thing) : `no ${thing}s`);
/** @param {number} suit */
const aCardOf = (suit) => SUIT_NAMES[suit].slice(0, -1);

/**
 * What the mover can tell about one of its legal cards.
 * @param {Table} view @param {string[]} names @param {Outcome} outcome @param {(card: number) => string} the
 */
function factsOf(view, names, outcome, the) {
  const { action: card } = outcome;
  const [suit, rank, { leading }] = [suitOf(card), rankOf(card), view];
  const [led, unseen, kept] = [leading ? suit : view.led, view.unseen(suit), view.held(suit) ^ (1 << rank)];
  const cardsOf = (/** @type {number} */ ranks, of = suit) => members(ranks).map((one) => cardOf(of, one));
  const takes = (/** @type {number} */ one) => leading || beats(one, view.best);
  const sure = (/** @type {number} */ one) =>
    takes(one) && !SUITS.some((any) => view.threats(any) & stronger(one, any));
  const lower = cardsOf(view.legal(suit) & below(rank));
  const trumps = takes(card) && led !== SPADE ? cardsOf(stronger(card, SPADE), SPADE) : [];
  const ruffer = view.seatsBehind.find((seat) => !view.mayHold(seat, led) && outcome.taken(trumps, [seat]) >= RARE);
  const topper = cardsOf(takes(card) ? unseen & above(rank) : 0)
    .filter((one) => outcome.taken([one]) >= RARE)
    .sort((a, b) => outcome.taken([b]) - outcome.taken([a]))[0];
  return {
    card,
    it: the(card),
    suit: aCardOf(suit),
    trump: suit === SPADE,
    lowest: !lower.length,
    takes: takes(card),
    cheapestTaker: takes(card) && !lower.some(takes),
    sure: sure(card),
    cheapestSure: sure(card) && !lower.some(sure),
    /** Whether only a trump can beat it, and mostly none does. */
    master: takes(card) && suit !== SPADE && !(view.threats(suit) & above(rank)) && outcome.taken([card]) >= 0.5,
    trumped: outcome.taken(trumps, view.seatsBehind) >= RARE,
    ruffer: ruffer !== undefined && `${names[ruffer]} is out of ${SUIT_NAMES[led]} and may`,
    topped: topper !== undefined && `${the(topper)} is still out and could beat ${the(card)}`,
    /** How many of its suit the others hold, and which of them are above it. */
    out: size(unseen),
    higher: cardsOf(unseen & above(rank)),
    threats: size(view.threats(suit) & above(rank)),
    /** The rest of its suit in the hand, the highest of those, and the unseen cards above that. */
    kept: size(kept),
    heir: cardOf(suit, highest(kept)),
    overHeir: kept ? cardsOf(unseen & above(highest(kept))) : [],
  };
}

/** @typedef {ReturnType<typeof factsOf>} Facts */
/** @typedef {{ view: Table, the: (card: number) => string, oneSuit: boolean }} Setting */
/** @typedef {(a: Facts, b: Facts, setting: Setting) => string | false} Point For the advised card, against the other. */

/** Why the advised card is the likelier to win this trick. The most telling come first. @type {Point[]} */
const FOR_WINNING = [
  (a, b, { view, the }) => {
    if (!a.takes || b.takes) return false;
    const verb = a.trump && suitOf(view.best) !== SPADE ? "trumps" : "beats";
    const hope = a.master ? "and wins the trick unless it is trumped" : "so it takes a better card to win the trick";
    return `${a.it} ${verb} ${the(view.best)}, ${a.sure ? "and wins the trick" : hope}. ${capital(b.it)} cannot win`;
  },
  (a, b, { view }) =>
    view.leading &&
    a.trump &&
    !b.trump &&
    a.sure &&
    a.out > 0 &&
    `${a.it} cannot be beaten, and draws trumps: the others hold ${a.out}. ${capital(b.it)} can wait`,
  (a, b) => a.sure && b.ruffer && `nobody can beat ${a.it}, but ${b.ruffer} ${b.trump ? "overtrump" : "trump"} ${b.it}`,
  (a, b) => a.sure && b.topped && `nobody can beat ${a.it}, but ${b.topped}`,
  (a, b) => a.sure && b.trumped && `nobody can beat ${a.it}, but ${b.it} could be trumped`,
  (a, b) => a.master && !a.ruffer && b.topped && `only a trump can beat ${a.it}, but ${b.topped}`,
];

/** Why the other card would be a waste. These hold only where no lower card would do. @type {Point[]} */
const FOR_THRIFT = [
  (a, b, { oneSuit }) =>
    oneSuit && a.cheapestSure && b.sure && `${a.it} is already sure to win the trick, so you can save ${b.it}`,
  (a, b, { view, the, oneSuit }) =>
    oneSuit &&
    !view.leading &&
    a.cheapestTaker &&
    b.takes &&
    `${a.it} is your cheapest card that beats ${the(view.best)}, and keeps ${b.it} for later`,
  (a, b, { view, the, oneSuit }) =>
    oneSuit && a.lowest && !b.takes && `neither card beats ${the(view.best)}, so give up ${a.it} and keep ${b.it}`,
];

/** What else tells them apart. @type {Point[]} */
const FOR_LATER = [
  (a, b, { oneSuit }) =>
    oneSuit && a.lowest && !a.trump && b.ruffer && `${b.ruffer} trump, so risk ${a.it} and not ${b.it}`,
  (a, b, { oneSuit }) =>
    !oneSuit &&
    !a.ruffer &&
    b.ruffer &&
    `${b.ruffer} ${b.trump ? "overtrump" : "trump"} ${b.it}, so play ${a.it} instead`,
  (a, b, { view, oneSuit }) =>
    view.leading &&
    (oneSuit ? a.lowest : a.out > 2) &&
    b.trumped &&
    !b.higher.length &&
    b.out > 0 &&
    b.out < 3 &&
    `the others hold only ${counted(b.out, b.suit)}, so somebody has none and may trump ${b.it}`,
  (a, b, { the, oneSuit }) =>
    a.topped &&
    a.higher.length === 1 &&
    String(a.overHeir) === String(a.higher) &&
    (oneSuit ? b.card < a.card : b.higher.length > 1) &&
    `if ${a.it} draws out ${the(a.higher[0])}, ${the(a.heir)} will be the highest ${a.suit} left. ${capital(b.it)} can wait`,
  (a, b, { oneSuit }) => oneSuit && a.lowest && b.topped && `${b.topped}, so keep it back and play ${a.it}`,
  (a, b, { oneSuit }) =>
    oneSuit &&
    b.takes &&
    a.threats < b.threats &&
    `the others hold ${counted(b.higher.length, b.suit)} above ${b.it}, and ${a.higher.length ? `only ${a.higher.length}` : "none"} above ${a.it}`,
  (a, b) =>
    !a.trump && b.trump && !b.takes && `${b.it} would spend a trump without winning the trick, so throw ${a.it}`,
  (a, b, { oneSuit }) =>
    !oneSuit &&
    !a.takes &&
    !b.takes &&
    a.higher.length > 0 &&
    !b.higher.length &&
    b.out > 2 &&
    `nobody else holds a ${b.suit} above ${b.it}, so keep it and throw ${a.it}`,
  (a, b, { the, oneSuit }) =>
    !oneSuit &&
    !b.trump &&
    b.kept === 1 &&
    b.overHeir.length === 1 &&
    b.higher.length > 1 &&
    a.kept !== 1 &&
    `${b.it} is the last guard of ${the(b.heir)}, and ${the(b.overHeir[0])} is still out`,
  (a, b, { view, oneSuit }) => {
    const shortens = !oneSuit && !a.trump && view.held(SPADE) > 0 && view.tricksLeft > 3 && (view.leading || !b.takes);
    if (!shortens || (!b.trump && b.kept <= a.kept)) return false;
    if (!a.kept && a.out > 3)
      return `${a.it} is your last ${a.suit}, so you can then trump ${a.suit}s. ${capital(b.it)} can wait`;
    return (
      a.kept === 1 &&
      a.lowest &&
      a.out > 6 &&
      !b.trump &&
      `${a.it} leaves you 1 ${a.suit}, so you may soon trump ${a.suit}s. ${capital(b.it)} would leave you ${counted(b.kept, b.suit)}`
    );
  },
  (a, b, { view }) =>
    view.leading &&
    a.trump &&
    !b.trump &&
    a.out > 0 &&
    2 * (a.kept + 1) > a.out &&
    `${a.it} draws trumps: you hold ${a.kept + 1}, and the other three hold ${a.out} between them. ${capital(b.it)} can wait`,
  (a, b, { view }) => {
    const suit = SUITS.find((side) => !view.held(side) && view.unseen(side));
    const keeps = view.leading && !a.trump && b.trump && b.higher.length > 0 && suit !== undefined;
    return keeps && `you have no ${SUIT_NAMES[suit]}, so keep ${b.it} to trump one, and lead ${a.it}`;
  },
];

/**
 * Where most of the gain lies: in the call of a `seat`, in `extras`, or with neither in no one place.
 * @param {Table} view @param {Comparison} comparison
 */
function sourceOf({ turn }, { advised, other }) {
  /** In thirtieths of a point of margin, for a tenth of score. */
  const weight = (/** @type {number} */ seat) => (seat === turn ? 3 : -1);
  const extras = SEATS.map((seat) => weight(seat) * (advised.extra(seat) - other.extra(seat)));
  const calls = SEATS.map((seat) => weight(seat) * (advised.score(seat) - other.score(seat)) - extras[seat]);
  const most = Math.max(...calls);
  const inExtras = extras.reduce((sum, extra) => sum + extra);
  return { seat: most >= Math.max(inExtras, 30 * LEAST_GAIN) ? calls.indexOf(most) : null, extras: inExtras > most };
}

/** The sentences that two cards allow. @param {Table} view @param {string[]} names @param {Comparison} comparison */
function wordsFor(view, names, comparison) {
  const { advised, other, gain } = comparison;
  const oneSuit = suitOf(advised.action) === suitOf(other.action);
  /** @param {number} card */
  const the = (card) => `the ${oneSuit && suitOf(card) === suitOf(other.action) ? rankWords(card) : cardWords(card)}`;
  const [a, b] = [advised, other].map((outcome) => factsOf(view, names, outcome, the));
  const [{ seat, extras }, { turn, rules }] = [sourceOf(view, comparison), view];
  const another = seat !== null && seat !== turn;

  /** @param {Point[]} candidates */
  function firstOf(candidates) {
    const words = candidates.map((point) => point(a, b, { view, the, oneSuit })).find(Boolean);
    return words ? `${capital(words)}.` : "";
  }

  function found() {
    const after = (/** @type {Facts} */ one) =>
      one.sure && !(a.takes && b.takes) ? "if you win this trick now" : `after ${one.it}`;
    const extra = advised.extra(turn) - other.extra(turn); // a tenth is a trick
    if (extras && extra >= 0.1)
      return `${a.it} brings you ${extra.toFixed(1)} more extra tricks than ${b.it}, on average`;
    const [mine, theirs] = [advised, other].map((outcome) => often(outcome.made(seat ?? turn)));
    if (seat === null || mine === theirs)
      return `${a.it} gains about ${costWords(Math.max(gain, 0.1), rules)} on ${b.it}`;
    if (!another) return `you make your call ${mine} of the time ${after(a)}, and ${theirs} ${after(b)}`;
    const who = `${names[seat]} makes ${PRONOUNS[names[seat]] ?? "their"} call`;
    const risk = other.made(turn) - advised.made(turn) >= RARE ? ". That is worth the risk to your own" : "";
    return `${who} ${theirs} of the time ${after(b)}, and ${mine} ${after(a)}${risk}`;
  }

  const [winning, thrift, finding] = [firstOf(FOR_WINNING), firstOf(FOR_THRIFT), `In the playouts, ${found()}.`];
  const fact = winning || thrift || firstOf(FOR_LATER);
  // Plans for your own later tricks do not explain a gain in another's call.
  const both = `${another ? winning || thrift : fact} ${finding}`.trim();
  return { a, b, another, thrift, fact, finding, both };
}

/** @param {Table} view */
export function noChoice(view) {
  if (view.legalActions().length > 1) return "Your choices are equal: nobody else holds a card between them.";
  return view.calling ? "It is the only call that the rules allow." : "It is the only card that you may play.";
}

/** Why this card and not the other. @param {Table} view @param {string[]} names @param {Comparison} comparison */
export function cardHint(view, names, comparison) {
  const [{ gain, clear }, { a, b, another, thrift, fact, finding, both }] = [
    comparison,
    wordsFor(view, names, comparison),
  ];
  if (clear && gain >= LEAST_GAIN) return both.length <= ROOM ? both : another ? finding : fact;
  if (clear && gain <= -LEAST_COST) {
    return `The hard bot prefers it, though the playouts favour ${b.it} by about ${costWords(-gain, view.rules)}.`;
  }
  if (fact && fact === thrift) return fact;
  return fact ? `${fact} The choice is close.` : `The choice between ${a.it} and ${b.it} is close.`;
}

/**
 * What the advised call and the best other one are worth, by the forecast that the call pad shows.
 * @param {Table} view @param {number[]} chances Of at least so many tricks. @param {number} action
 */
export function callHint(view, chances, action) {
  const [{ rules }, call] = [view, action - CALL_ZERO];
  /** In tenths. @param {number} called */
  const worth = (called) =>
    chances.reduce((sum, chance, won) => sum + (chance - (chances[won + 1] ?? 0)) * score(rules, called, won), 0);
  const [other] = legalCalls(rules)
    .filter((one) => one !== call)
    .sort((a, b) => worth(b) - worth(a));
  const [aces, kings] = [ACE, KING].map((rank) => SUITS.filter((suit) => has(view.held(suit), rank)).length);
  const held = `${some(aces, "ace")}, ${some(kings, "king")} and ${some(size(view.held(SPADE)), "spade")}`;
  const [mine, theirs] = [call, other].map((one) => points(Math.round(worth(one)), rules));
  const [gain, last] = [(worth(call) - worth(other)) / 10, view.round + 1 >= rules.rounds];
  const against = last ? " But the hard bot plays to win the match." : ` The hard bot still prefers ${call}.`;
  const verdict = gain >= LEAST_COST ? "" : gain > -LEAST_COST ? " The choice is close." : against;
  const reason = `With ${held}, a call of ${call} scores about ${mine} on average, and ${other} about ${theirs}.${verdict}`;
  return { other: CALL_ZERO + other, reason };
}

/** Why a move was a mistake, and where the points went. @param {Table} view @param {string[]} names @param {Comparison} comparison */
export function reviewReason(view, names, comparison) {
  if (!view.calling) return wordsFor(view, names, comparison).both;
  const [better, played] = [comparison.advised, comparison.other].map((outcome) => ({
    call: outcome.action - CALL_ZERO,
    worth: points(Math.round(outcome.score(view.turn)), view.rules),
    made: often(outcome.made(view.turn)),
  }));
  const { call, made } = better.call > played.call ? better : played;
  return (
    `In the playouts, your call of ${played.call} scores ${played.worth} on average, and a call of ${better.call} ` +
    `scores ${better.worth}. You win at least ${call} tricks ${made} of the time.`
  );
}
