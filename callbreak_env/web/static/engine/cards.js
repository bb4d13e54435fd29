// Cards and holdings. A card is 13 * suit + rank, and actions 52-64 call 1-13.
// A holding is a set of ranks of one suit, as the bits of a small integer. The kernel keeps a whole hand in
// one word, which here would be a BigInt: too slow for a review, which plays some 100,000 cards.

export const CARDS = 52;
export const CALL_ZERO = 51;
export const SPADE = 3;
export const SUITS = [0, 1, 2, 3];
export const ALL_RANKS = 0x1fff;
export const JACK = 9;
export const DECK = Array.from({ length: CARDS }, (_, card) => card);

const [RANK_LETTERS, SUIT_LETTERS] = ["23456789TJQKA", "CDHS"];
const SIZES = new Uint8Array(ALL_RANKS + 1);
for (let ranks = 1; ranks <= ALL_RANKS; ranks++) SIZES[ranks] = SIZES[ranks >> 1] + (ranks & 1);

/** @param {number} card */
export const suitOf = (card) => Math.floor(card / 13);
/** @param {number} card */
export const rankOf = (card) => card % 13;
/** @param {number} suit @param {number} rank */
export const cardOf = (suit, rank) => 13 * suit + rank;

/** @param {number} ranks @param {number} rank */
export const has = (ranks, rank) => ((ranks >> rank) & 1) === 1;
/** @param {number} ranks */
export const size = (ranks) => SIZES[ranks];
/** @param {number} ranks */
export const highest = (ranks) => 31 - Math.clz32(ranks);
/** @param {number} ranks */
export const lowest = (ranks) => highest(ranks & -ranks);
/** @param {number} rank */
export const above = (rank) => ALL_RANKS & -(2 << rank);
/** @param {number} rank */
export const below = (rank) => (1 << rank) - 1;

/** The ranks of a holding, in rising order. @param {number} ranks */
export function members(ranks) {
  const list = [];
  for (let rest = ranks; rest; rest &= rest - 1) list.push(lowest(rest));
  return list;
}

/** The ranks of `suit` that take a trick which `card` is winning. @param {number} card @param {number} suit */
export const stronger = (card, suit) => (suit === suitOf(card) ? above(rankOf(card)) : suit === SPADE ? ALL_RANKS : 0);
/** Whether `card` takes a trick that `best` is winning. @param {number} card @param {number} best */
export const beats = (card, best) => has(stronger(best, suitOf(card)), rankOf(card));

/** The cards of four holdings, in rising order. @param {(suit: number) => number} holding */
export const cardsIn = (holding) => DECK.filter((card) => has(holding(suitOf(card)), rankOf(card)));
/** The four holdings of some cards. @param {number[]} cards */
export const bySuit = (cards) =>
  SUITS.map((suit) => cards.reduce((ranks, card) => ranks | (suitOf(card) === suit ? 1 << rankOf(card) : 0), 0));

/** Rank then suit, such as TH. @param {number} card */
export const cardName = (card) => RANK_LETTERS[rankOf(card)] + SUIT_LETTERS[suitOf(card)];
const CARD_NAMES = DECK.map(cardName);

/** In capitals, with T for 10 and letters for suits. @param {string} text */
const plain = (text) =>
  text
    .toUpperCase()
    .replaceAll("10", "T")
    .replace(/\s|\ufe0e|\ufe0f/g, "")
    .replace(/[♣♦♥♠♧♢♡♤]/g, (symbol) => SUIT_LETTERS["♣♦♥♠♧♢♡♤".indexOf(symbol) % 4]);

/** A card's number from its name, or -1. @param {string} name */
export function parseCard(name) {
  const key = plain(name);
  return Math.max(CARD_NAMES.indexOf(key), CARD_NAMES.indexOf([...key].reverse().join("")));
}

/** The cards of a text: `QS 10h`, `♠QT54 ♥963`, or `QT54.963.54.AKJ9` from spades down to clubs. @param {string} text */
export function parseCards(text) {
  /** @param {string} suit @param {Iterable<string>} ranks */
  const run = (suit, ranks) => Array.from(ranks, (rank) => parseCard(rank + suit));
  const holdings = plain(text).replaceAll("-", "").split(".");
  if (holdings.length === 4) return holdings.flatMap((ranks, n) => run(SUIT_LETTERS[SPADE - n], ranks));
  return (text.match(/[^\s,]+/g) ?? []).map(plain).flatMap((word) => {
    if (!/^[CDHS]/.test(word)) return parseCard(word);
    return word.split(/(?=[CDHS])/).flatMap(([suit, ...ranks]) => run(suit, ranks));
  });
}

/** Four hands from a fair shuffle. */
export function shuffledHands() {
  const keys = crypto.getRandomValues(new Uint32Array(CARDS));
  const deck = [...DECK].sort((a, b) => keys[a] - keys[b]);
  return [0, 13, 26, 39].map((start) => deck.slice(start, start + 13));
}
