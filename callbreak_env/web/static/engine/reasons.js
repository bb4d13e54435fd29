// Why one card and not another: what it does, a fact of the position that tells the two apart, and where the
// playouts found the difference. What a sentence says may happen did happen in the playouts, and what it says must
// happen follows from the play. tests/web/coaching.py reads each one back.

import {
  above,
  beats,
  below,
  cardOf,
  highest,
  members,
  rankOf,
  SPADE,
  SUITS,
  size,
  stronger,
  suitOf,
} from "./cards.js";
import { JUDGEMENT, WIN } from "./constants.js";
import { isClose } from "./judgement.js";
import { atStake, standing } from "./standings.js";
import { SEATS } from "./table.js";
import { capital, cardWords, costWords, counted, fitted, pronouns, rankWords, SUIT_NAMES, some } from "./words.js";

/** @import { Comparison } from "./judgement.js" */
/** @import { Outcome } from "./playouts.js" */
/** @import { Table } from "./table.js" */

/** A danger that comes true in a smaller share of the playouts is not worth a word. */
const RARE = 0.05;

/** @param {number} share */
const often = (share) => `${share % 1 ? Math.min(Math.max(Math.round(100 * share), 1), 99) : 100 * share}%`;
/** @param {number} suit */
const aCardOf = (suit) => SUIT_NAMES[suit].slice(0, -1);

/**
 * What the mover can tell about one of its legal cards.
 * @param {Table} view @param {string[]} names @param {number} card @param {(card: number) => string} the
 * @param {Outcome} outcome Of the card that stands in for it.
 */
function factsOf(view, names, card, the, outcome) {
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
    likely: outcome.taken([outcome.action]) >= 0.5,
    /** Whether only a trump can beat it. */
    master: takes(card) && suit !== SPADE && !(view.threats(suit) & above(rank)),
    trumped: outcome.taken(trumps, view.seatsBehind) >= RARE,
    ruffer: ruffer !== undefined && `${names[ruffer]} is out of ${SUIT_NAMES[led]} and may`,
    topper: topper !== undefined && `${the(topper)} is still out and could beat`,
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

/**
 * What any card does to this trick, in a few words, and the rest of a fuller sentence.
 * @param {Facts} one @param {Table} view @param {string[]} names
 */
function effectOf(one, view, names) {
  if (one.sure) return [`${one.it} wins the trick`, ", so you lead to the next"];
  if (!one.takes && view.behind)
    return [`${one.it} cannot win the trick`, `, and leaves you ${some(one.kept, one.suit)}`];
  if (!one.takes) return [`${one.it} leaves the trick to ${names[view.winner]}`, ", who leads to the next"];
  const few =
    view.leading && one.out > 0 && one.out < 3 ? `the others hold only ${counted(one.out, one.suit)} and ` : "";
  const ruff = one.ruffer
    ? `${one.ruffer} ${one.trump ? "overtrump" : "trump"} it`
    : one.trumped && `${few}it may be ${one.trump ? "overtrumped" : "trumped"}`;
  const top =
    one.topper &&
    (one.higher.length > 1 ? `the others hold ${counted(one.higher.length, one.suit)} above it` : `${one.topper} it`);
  const danger = one.ruffer || few ? ruff || top : top || ruff;
  const likely = `${one.it} is likely to ${one.likely ? "win" : "lose"} the trick`;
  return [likely, danger ? `, ${one.likely ? "though" : "as"} ${danger}` : ""];
}

/** What the advised card does to this trick that the other does not. The most telling come first. @type {Point[]} */
const FOR_NOW = [
  (a, b, { view, the }) => {
    if (!a.takes || b.takes) return false;
    const verb = a.trump && suitOf(view.best) !== SPADE ? "trumps" : "beats";
    const risk = a.likely ? "and wins the trick unless it is trumped" : "but is likely to be trumped";
    const hope = a.master ? risk : "so it takes a better card to win the trick";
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
  (a, b) => a.sure && b.topper && `nobody can beat ${a.it}, but ${b.topper} ${b.it}`,
  (a, b) => a.sure && b.trumped && `nobody can beat ${a.it}, but ${b.it} could be trumped`,
  (a, b) => a.master && a.likely && !a.ruffer && b.topper && `only a trump can beat ${a.it}, but ${b.topper} ${b.it}`,
  (a, b) => !a.takes && b.takes && `${a.it} lets this trick go, and saves ${b.it} for later`,
  (a, b, { view }) =>
    view.leading &&
    !a.likely &&
    b.likely &&
    !a.master &&
    `${a.it} is likely to give up the lead, and saves ${b.it} for later`,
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
  (a, b, { view, oneSuit }) =>
    oneSuit &&
    b.card < a.card &&
    (!a.takes || b.sure) &&
    b.higher.length > 0 &&
    !view.leading &&
    `${a.it} ${a.takes ? "wins" : "loses"} this trick too, and keeps ${b.it} for one that you would rather lose`,
];

/** What it does for later tricks. @type {Point[]} */
const FOR_LATER = [
  (a, b, { the, oneSuit }) =>
    a.topper &&
    a.higher.length === 1 &&
    String(a.overHeir) === String(a.higher) &&
    (oneSuit ? b.card < a.card : b.higher.length > 1) &&
    `if ${a.it} draws out ${the(a.higher[0])}, ${the(a.heir)} will be the highest ${a.suit} left. ${capital(b.it)} can wait`,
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
];

/** What speaks against the other card. These follow a sentence on the advised one. @type {Point[]} */
const AGAINST = [
  (a, b, { oneSuit }) =>
    oneSuit && a.lowest && b.master && !b.likely && `${b.it} is likely to be trumped, so keep that back`,
  (a, b, { oneSuit }) => !oneSuit && !a.ruffer && b.ruffer && `${b.ruffer} ${b.trump ? "overtrump" : "trump"} ${b.it}`,
  (a, b, { view, oneSuit }) =>
    view.leading &&
    !oneSuit &&
    a.out > 2 &&
    b.trumped &&
    b.out > 0 &&
    b.out < 3 &&
    `the others hold only ${counted(b.out, b.suit)}, so somebody has none and may trump ${b.it}`,
  (a, b, { oneSuit }) => oneSuit && a.lowest && b.topper && `${b.topper} ${b.it}, so keep that back`,
  (a, b, { oneSuit }) =>
    oneSuit &&
    b.takes &&
    a.threats < b.threats &&
    `${b.it} is easier to beat, with ${counted(b.higher.length, b.suit)} out above it`,
  (a, b) => !a.trump && b.trump && !b.takes && `${b.it} would spend a trump without winning the trick`,
  (a, b, { oneSuit }) =>
    !oneSuit &&
    !a.takes &&
    !b.takes &&
    a.higher.length > 0 &&
    !b.higher.length &&
    b.out > 2 &&
    `nobody else holds a ${b.suit} above ${b.it}, so keep that`,
  (a, b, { the, oneSuit }) =>
    !oneSuit &&
    !b.trump &&
    b.kept === 1 &&
    b.overHeir.length === 1 &&
    b.higher.length > 1 &&
    a.kept !== 1 &&
    `${b.it} is the last guard of ${the(b.heir)}, and ${the(b.overHeir[0])} is still out`,
  (a, b, { view }) => {
    const suit = SUITS.find((side) => !view.held(side) && view.unseen(side));
    const keeps = view.leading && !a.trump && b.trump && b.higher.length > 0 && suit !== undefined;
    return keeps && `you have no ${SUIT_NAMES[suit]}, so keep ${b.it} to trump one`;
  },
];

/**
 * Where most of the gain in margin lies: in the call of a `seat`, in `extras`, or with neither in no one place.
 * @param {Table} view @param {Comparison<Outcome>} comparison
 */
function sourceOf({ turn }, { advised, other }) {
  /** In thirtieths of a point of margin, for a tenth of score. */
  const weight = (/** @type {number} */ seat) => (seat === turn ? 3 : -1);
  const extras = SEATS.map((seat) => weight(seat) * (advised.extra(seat) - other.extra(seat)));
  const calls = SEATS.map((seat) => weight(seat) * (advised.score(seat) - other.score(seat)) - extras[seat]);
  const most = Math.max(...calls);
  const inExtras = extras.reduce((sum, extra) => sum + extra);
  const seat = most >= Math.max(inExtras, 30 * JUDGEMENT.leastGain) ? calls.indexOf(most) : null;
  return { seat, extras: inExtras > most };
}

/**
 * What the playouts found: in the round, in the match if most of the gain lies there, and in whose tricks.
 * @param {Table} view @param {string[]} names @param {Comparison<Outcome>} comparison @param {Facts} a @param {Facts} b
 */
function findingsOf(view, names, comparison, a, b) {
  const [{ advised, other, gain }, { turn, rules }] = [comparison, view];
  const source = sourceOf(view, comparison);
  const seat = source.seat ?? turn;
  const [another, name] = [seat !== turn, names[seat]];
  /** @param {string} what @param {number} mine @param {number} theirs */
  const shares = (what, mine, theirs) =>
    often(mine) !== often(theirs) &&
    `After ${a.it}, ${what} in ${often(mine)} of playouts; after ${b.it}, in ${often(theirs)}.`;

  const makes = another ? `${name} makes ${pronouns(name).their} call` : "you make your call";
  const extra = advised.extra(turn) - other.extra(turn); // a tenth is a trick
  const round =
    source.seat === null
      ? source.extras &&
        extra >= 0.1 &&
        `In the playouts, ${a.it} brings you ${extra.toFixed(1)} more extra tricks than ${b.it}.`
      : shares(makes, advised.made(seat), other.made(seat));
  const forTheMatch = 2 * atStake(view) * WIN * (advised.wins - other.wins) > gain;
  const match = forTheMatch && shares("you win the match", advised.wins, other.wins);
  const plain = `In the playouts, ${a.it} gains about ${costWords(Math.max(gain, 0.1), rules)} on ${b.it}.`;

  const shifts = SUITS.map((suit) => (another ? -1 : 1) * (advised.tricks(seat, suit) - other.tricks(seat, suit)));
  const shift = Math.max(...shifts);
  const wins = another ? `${name} wins ${shift.toFixed(1)} fewer` : `you win ${shift.toFixed(1)} more`;
  const how = shift >= 0.05 && `With ${a.it}, ${wins} tricks with ${SUIT_NAMES[shifts.indexOf(shift)]}, on average.`;
  const risk = another && other.made(turn) - advised.made(turn) >= RARE && "That is worth the risk to your own.";
  return { another, round, match, plain, how, risk: round && risk };
}

/** The sentences that two cards allow. @param {Table} view @param {string[]} names @param {Comparison<Outcome>} comparison */
function wordsFor(view, names, comparison, played = comparison.other.action) {
  const { advised, other, clear } = comparison;
  const oneSuit = suitOf(advised.action) === suitOf(other.action);
  /** @param {number} card */
  const the = (card) => `the ${oneSuit && suitOf(card) === suitOf(other.action) ? rankWords(card) : cardWords(card)}`;
  const [a, b] = [factsOf(view, names, advised.action, the, advised), factsOf(view, names, played, the, other)];
  const sentence = (/** @type {string | false | undefined} */ words) => (words ? `${capital(words)}.` : "");
  /** @param {Point[]} points */
  const firstOf = (points) => sentence(points.map((point) => point(a, b, { view, the, oneSuit })).find(Boolean));
  const [effect, otherwise] = [a, b].map((one) => effectOf(one, view, names));
  const findings = findingsOf(view, names, comparison, a, b);
  // Plans for your own later tricks do not explain a gain in another's call.
  const plans = !(clear && findings.another);
  const thrifty = oneSuit && a.card < b.card && (a.sure || !b.takes);
  const fact = firstOf(FOR_NOW) || (plans && firstOf(FOR_LATER));
  return {
    ...findings,
    fact: fact || sentence(effect.join("")),
    brief: sentence(effect[0]),
    against: !fact && (plans || oneSuit) && firstOf(AGAINST),
    otherwise: !fact && String(otherwise).replace(b.it, a.it) !== String(effect) && sentence(otherwise.join("")),
    close: sentence(isClose(comparison) && !thrifty && `${b.it} is about as good`),
    standing: atStake(view) > 0 && standing(view, names),
  };
}

/** @param {Table} view */
export function noChoice(view) {
  if (view.legalActions().length > 1) return "Your choices are equal: nobody else holds a card between them.";
  return view.calling ? "It is the only call that the rules allow." : "It is the only card that you may play.";
}

/** What this card does, and why not the other. @param {Table} view @param {string[]} names @param {Comparison<Outcome>} comparison */
export function cardHint(view, names, comparison) {
  const words = wordsFor(view, names, comparison);
  if (!comparison.clear) return fitted(words.fact, words.against, words.close, words.standing);
  const finding = words.match || words.round || words.plain;
  const fact = fitted(words.fact, finding).endsWith(finding) ? words.fact : words.brief;
  return fitted(fact, finding, words.standing, words.against);
}

/**
 * What the cards do, and where the points went.
 * @param {Table} view @param {string[]} names @param {Comparison<Outcome>} comparison @param {number} played
 */
export function cardReview(view, names, comparison, played) {
  const { fact, against, otherwise, how, round, risk, match, plain, standing } = wordsFor(
    view,
    names,
    comparison,
    played,
  );
  const findings = [round || (!match && plain), risk, match && standing, match];
  return [fact, against || otherwise, how, ...findings].filter(Boolean).join(" ");
}
