// Cards, and sets of them as bitboards. A card is 13 * suit + rank; actions 52-64 call 1-13.

export const CARDS = 52;
export const CALL_ZERO = 51;
export const SPADE = 3;
export const SUITS = [0, 1, 2, 3];
export const DECK = (1n << 52n) - 1n;

const ALL = Array.from({ length: CARDS }, (_, card) => card);
const NAMES = ALL.map((card) => "23456789TJQKA"[card % 13] + "CDHS"[Math.floor(card / 13)]);

/** @param {number} card */
export const suitOf = (card) => Math.floor(card / 13);
/** @param {number} card */
export const bit = (card) => 1n << BigInt(card);
/** @param {bigint} cards @param {number} card */
export const has = (cards, card) => (cards & bit(card)) !== 0n;
/** @param {number} suit */
export const suitCards = (suit) => 0x1fffn << BigInt(13 * suit);
export const SPADES = suitCards(SPADE);
/** Every jack, queen, king and ace. */
export const FACES = SUITS.reduce((set, suit) => set | (0xfn << BigInt(13 * suit + 9)), 0n);

/** The higher cards of the same suit. @param {number} card */
export const above = (card) => suitCards(suitOf(card)) & -bit(card + 1);
/** The lower cards of the same suit. @param {number} card */
export const below = (card) => suitCards(suitOf(card)) & (bit(card) - 1n);
/** The cards that take a trick which `card` is winning. @param {number} card */
export const stronger = (card) => above(card) | (suitOf(card) === SPADE ? 0n : SPADES);

/** @param {bigint} cards */
export function highest(cards) {
  const top = Math.floor(Number(cards) / 2 ** 32); // 52 bits fit a number exactly
  return top ? 63 - Math.clz32(top) : 31 - Math.clz32(Number(cards));
}
/** @param {bigint} cards */
export const lowest = (cards) => highest(cards & -cards);
/** @param {number[]} cards */
export const setOf = (cards) => cards.reduce((set, card) => set | bit(card), 0n);

/** The cards of a set, in rising order. @param {bigint} cards */
export function members(cards) {
  const list = [];
  for (let rest = cards; rest; rest &= rest - 1n) list.push(lowest(rest));
  return list;
}

/** @param {bigint} cards */
export function size(cards) {
  let count = 0;
  for (let rest = cards; rest; rest &= rest - 1n) count += 1;
  return count;
}

/** Rank then suit, such as TH. @param {number} card */
export const cardName = (card) => NAMES[card];

/** A card's number from its name, or -1. @param {string} name */
export function parseCard(name) {
  const key = name
    .toUpperCase()
    .replace("10", "T")
    .replace(/[♣♦♥♠]/, (symbol) => "CDHS"["♣♦♥♠".indexOf(symbol)]);
  return Math.max(NAMES.indexOf(key), NAMES.indexOf([...key].reverse().join("")));
}

/** Four hands from a fair shuffle. */
export function shuffledHands() {
  const keys = crypto.getRandomValues(new Uint32Array(CARDS));
  const deck = [...ALL].sort((a, b) => keys[a] - keys[b]);
  return [0, 13, 26, 39].map((start) => setOf(deck.slice(start, start + 13)));
}
