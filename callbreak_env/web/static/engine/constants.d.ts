// site.py writes constants.js from the Python package's own values.
import type { Rules } from "./rules.js";

/** "hard", or the name of the user's own checkpoint. */
export const NETWORK_NAME: string;
/** Whether the site comes from `callbreak serve`, which may seat a bot of its own. */
export const HAS_SERVER: boolean;
export const PRESETS: Record<string, Rules>;
export const MAX_ROUNDS: number;
export const MAX_EXTRA_ROUNDS: number;
export const BIG_CALL: number;
/** The rules that a score depends on. Their values, joined by commas, are the keys of `SCORES`. */
export const SCORING_RULES: (keyof Rules)[];
export const SCORES: Record<string, number[][]>;
export const PERSONALITIES: Record<string, number>;
export const SPADE_HONOURS: number[][];
export const SIDE_HONOURS: number[][];
export const SPADE_LENGTH: number[];
export const SHORT_SUIT: number[];
export const BASE_TRICKS: number;
export const TRICKS_A_WORTH: number;
export const TRICKS_SPREAD: number;
export const LEAN: number;
export const LEANING: number[];
export const HOPELESS: number;
/** The share of a last round's call that the match decides. */
export const LAST_CALL_WEIGHT: number;
/** The points that a certain win is worth. */
export const WIN: number;
export const RIVAL: { room: number; call: number; spreads: number[] };
export const CALL_TEMPERATURE: number;
export const HABITS: { usual: Record<string, number>; scale: number; prior: number; kept: number; early: number };
export const ROLLOUT: {
  position: Record<string, number>;
  card: Record<string, number>;
} & Record<"positionFeatures" | "cardFeatures" | "outOfReach" | "trunk" | "scorer" | "mix", number>;
export const SEARCH: { stages: number[] } & Record<
  "candidates" | "pointsALogit" | "priorDeals" | "window" | "upperBound" | "minGain",
  number
>;
export const DEALER: Record<"pool" | "callNoise" | "oddCall" | "ruledOut", number>;
export const JUDGEMENT: { deals: number[] } & Record<
  "trust" | "leastGain" | "errors" | "leastCost" | "matchShare",
  number
>;
/** For each group of the network's inputs: each field's first column, and the group's `size`. */
export const COLUMNS: Record<string, Record<string, number>>;
