"""Many tables under one set of rules: the checked Python face of the kernel, under every game and env."""

import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import psutil

from callbreak_env.cards import ACTIONS, CARDS, SUIT_NAMES, action_name, card_name, members, parse_cards
from callbreak_env.errors import IllegalActionError, as_integer, choose, whole_number
from callbreak_env.kernel import batch
from callbreak_env.kernel.observation import SIZE, decode
from callbreak_env.kernel.table import CALLS, STEPS, TABLE, Array, legal_cards
from callbreak_env.rules import SWITCHES, Rules, RulesLike, as_rules, most_rounds

Observation: TypeAlias = dict[str, Array]
_BYTES_A_TABLE = TABLE.itemsize + 2 * (4 * SIZE + ACTIONS + 64)  # its state, and the results of two steps


def stream_of(seed: object) -> int:
    """The kernel's random stream for a seed; None takes one from the operating system."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64).view(np.int64)[0])


def set_rules(state: Array, rules: Rules) -> None:
    for name in ("rounds", "max_call", *SWITCHES):
        state[name] = getattr(rules, name)
    state["must_beat"] |= rules.must_win
    state["extra_rounds"] = rules.tiebreak == "extra_round"
    state["direction"] = 1 if rules.direction == "clockwise" else 3
    state["dealer_to_opener"] = 1 if rules.opener == "after_dealer" else 3


def observe(state: Array, seats: Array) -> Observation:
    """What one seat sees at each table, in fresh arrays."""
    obs, masks = np.empty((len(state), SIZE), np.float32), np.empty((len(state), ACTIONS), np.int8)
    batch.observe_all(state, seats, obs, masks)
    return {"observation": obs, "action_mask": masks}


def views_of(obs: Mapping[str, Any] | Array) -> Array:
    """The tables that an observation, or a batch of them, shows: the observer in seat 0, no other hand."""
    try:
        vectors = np.ascontiguousarray(obs["observation"] if isinstance(obs, Mapping) else obs, np.float32)
    except (KeyError, TypeError, ValueError):
        raise ValueError("expected an observation as the envs return it: a dict with 'observation'") from None
    if vectors.ndim not in (1, 2) or vectors.shape[-1] != SIZE:
        raise ValueError(
            f"an observation has shape ({SIZE},), or (N, {SIZE}) in a batch, not {vectors.shape}"
        )
    views = np.zeros(vectors.size // SIZE, TABLE)
    wrong = decode(vectors.reshape(-1, SIZE), views)
    if wrong >= 0:
        raise ValueError(f"observation {wrong} shows no position of the game: pass it as the env returned it")
    return views


def why_illegal(table: Any, action: object) -> str:
    """Why the seat in turn may not take `action`, and what it may."""
    if table["step"] == STEPS:
        return "the match is over: start a new one"
    calling, cards = table["step"] < CALLS, members(legal_cards(table))
    legal = "legal cards are " + ", ".join(f"{card_name(card)} ({card})" for card in cards)
    if calling:
        legal = f"legal actions are 52 to {51 + table['max_call']}, which call 1 to {table['max_call']}"
    number = as_integer(action)
    if number is None or not 0 <= number < ACTIONS:
        return f"{action!r:.40} is not an action: give a whole number from 0 to {ACTIONS - 1}; {legal}"
    if calling:
        reason = "it is time to call" if number < CARDS else f"the highest call is {table['max_call']}"
    elif number >= CARDS:
        reason = "the calls are over"
    elif number not in members(table["hand"][table["turn"]]):
        reason = "you do not hold it"
    elif cards[0] // 13 == table["led"] != number // 13:
        reason = f"you must follow {SUIT_NAMES[table['led']]}"
    elif cards[0] // 13 != number // 13 and table["must_trump"]:
        reason = "you must play a spade"
    else:
        reason = f"you must beat {card_name(table['best'])}"
    return f"{action_name(number)} is not legal: {reason}; {legal}"


def _card_numbers(hands: Any) -> Any:
    """`hands` with any names turned into numbers."""
    if isinstance(hands, np.ndarray) and hands.dtype.kind in "UO":
        hands = hands.tolist()
    if isinstance(hands, str):
        return parse_cards(hands)
    if not isinstance(hands, list | tuple):
        return hands
    one_hand = len(hands) != 4 and not any(isinstance(part, list | tuple | np.ndarray) for part in hands)
    if one_hand and not any(isinstance(name, str) and len(name.split()) > 2 for name in hands):
        return parse_cards(hands)
    return [_card_numbers(part) for part in hands]


def _fixed_deals(hands: Any, leading: tuple[int, ...], most: int) -> Array:
    """Bitboards shaped (tables, rounds, 4), from cards shaped `leading` + ([rounds,] 4, 13)."""
    hands, n = _card_numbers(hands), "".join(f"{length}, " for length in leading)
    shapes = f"hands must hold cards shaped ({n}4, 13) or ({n}rounds, 4, 13)"
    try:
        cards = np.asarray(hands)
    except ValueError:
        raise ValueError(f"{shapes}, but its parts differ in length") from None
    batch_axes, round_axes = cards.shape[: len(leading)], cards.shape[len(leading) : -2]
    if cards.shape[-2:] != (4, 13) or batch_axes != leading or len(round_axes) > 1 or cards.size == 0:
        raise ValueError(f"{shapes}, not {cards.shape}")
    if cards.dtype.kind not in "iu" or cards.min() < 0 or cards.max() >= CARDS:
        raise ValueError("hands must hold cards as whole numbers from 0 to 51, or by name")
    cards = cards.astype(np.int64).reshape(*(leading or (1,)), -1, 4, 13)
    if cards.shape[1] > most:
        raise ValueError(f"hands holds {cards.shape[1]} deals for a match of at most {most}: give fewer")
    boards: Array = np.bitwise_or.reduce(1 << cards, axis=-1)
    for row, number in np.argwhere(np.bitwise_or.reduce(boards, axis=-1) != (1 << CARDS) - 1)[:1]:
        counts = np.bincount(cards[row, number].ravel(), minlength=CARDS)
        repeated, missing = card_name(int(counts.argmax())), card_name(int(counts.argmin()))
        raise ValueError(
            f"deal {number + 1}{f' of table {row}' if leading else ''} repeats {repeated} "
            f"and lacks {missing}: deal each of the 52 cards once"
        )
    return boards


class Tables:
    """`count` tables; None means a lone one, whose options and messages have no batch axis."""

    def __init__(
        self, count: int | None, rules: RulesLike = None, reward: str = "score", on_illegal: str = "raise"
    ) -> None:
        self.rules = as_rules(rules)
        self.reward = batch.REWARDS.index(choose("reward", reward, batch.REWARDS))
        self.on_illegal = choose("on_illegal", on_illegal, ("raise", "replace"))
        self._leading = () if count is None else (whole_number("the number of tables", count, 1),)
        count = self._leading[0] if self._leading else 1
        if count > 4096 and count > (fit := psutil.virtual_memory().available // _BYTES_A_TABLE):
            raise ValueError(f"{count:,} tables do not fit in the free memory: use at most {fit:,}")
        self.state: Array = np.zeros(count, TABLE)
        self.deals: Array = np.zeros((count, 0, 4), np.int64)
        self.started = self._warned = False
        set_rules(self.state, self.rules)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Every copy gets arrays of its own: unpickled ones may be read-only, as in Ray."""
        vars(self).update(attributes)
        self.state = self.state.view(np.uint8).copy().view(TABLE)  # far quicker than field by field
        self.deals = self.deals.copy()

    def reset(self, seed: object = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a match everywhere. Without a seed the deals go on from the last one's streams."""
        if not isinstance(options, Mapping | None):
            raise ValueError(f"options must be a dict with 'hands' or 'dealer', not {options!r:.100}")
        hands, dealer = (options or {}).get("hands"), (options or {}).get("dealer")
        most = most_rounds(self.rules)
        deals = self.deals[:, :0].copy() if hands is None else _fixed_deals(hands, self._leading, most)
        dealers = np.full(len(self.state), -1)
        if self._leading and np.shape(dealer) == self._leading:  # type: ignore[arg-type]
            dealers[:] = [whole_number("dealer", seat, 0, 3) for seat in dealer]  # type: ignore[union-attr]
        elif dealer is not None:
            dealers[:] = whole_number("dealer", dealer, 0, 3)
        if seed is not None or not self.started:
            batch.set_keys(self.state, stream_of(seed))
        else:
            batch.next_keys(self.state)
        self.state["match"] = 0
        self.deals, self.started = deals, True
        batch.start(self.state, dealers, deals)

    def check(self, actions: object, active: Array | None = None) -> tuple[Array, Array]:
        """Legal actions for `step`, and which were replaced. Tables that are not `active` get -1."""
        if not self.started:
            raise RuntimeError("call reset() before step()")
        mixed = isinstance(actions, list | tuple) and any(as_integer(action) is None for action in actions)
        given = np.empty(len(actions)) if mixed else np.asarray(actions)  # type: ignore[arg-type]
        if given.shape != self.state.shape or given.dtype.kind not in "iu" or mixed:
            raise IllegalActionError(
                f"expected {len(self.state)} whole numbers, one action a table, "
                f"not {'mixed values' if mixed else given.dtype} shaped {given.shape}"
            )
        legal, replaced = given.astype(np.int64), np.empty(len(given), np.bool_)
        count = batch.replace_illegal(self.state, legal, replaced)
        if active is not None:
            legal[~active], replaced[~active] = -1, False
        if count and replaced.any():
            row = int(replaced.argmax())
            self.object_to(row, int(given[row]))
        return legal, replaced

    def object_to(self, row: int, action: object) -> None:
        """Raise for an illegal action, or warn the first time that one is replaced."""
        if self.on_illegal == "replace" and self._warned:
            return
        message = (f"table {row}: " if self._leading else "") + why_illegal(self.state[row], action)
        if self.on_illegal == "raise":
            raise IllegalActionError(message)
        self._warned = True
        warnings.warn(
            f"{message}. The lowest legal action is played in its place, now and from now on. "
            "Sample with the action mask, or pass on_illegal='raise'.",
            stacklevel=4,
        )

    def step(self, actions: Array, rows: slice = slice(None)) -> tuple[Array, Array]:
        """Play checked actions. Returns rewards by seat, and which matches ended: those stay as they are."""
        state = self.state[rows]
        rewards, done = np.zeros((len(state), 4)), np.zeros(len(state), np.bool_)
        batch.step(state, actions[rows], self.deals[rows], self.reward, self.rules.score_scale, rewards, done)
        return rewards, done
