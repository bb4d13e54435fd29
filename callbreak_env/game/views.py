"""What a seat knows: `Views` for a batch of the kernel's rows, and `View` for one in readable form."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, cast

import numpy as np

from callbreak_env.arrays import Array, Observation, first_of, is_lone
from callbreak_env.cards import ACTIONS, CALLS, CARDS, OPTIONS, STEPS, action_name, card_names, members
from callbreak_env.errors import whole_number
from callbreak_env.game.history import (
    TABLE_HABITS,
    decode_history,
    empty_history,
    observe_history,
    write_history,
    write_movers_habits,
)
from callbreak_env.kernel import batch, reasons
from callbreak_env.kernel.moves import list_options, take_options
from callbreak_env.kernel.sampler import sample_one
from callbreak_env.kernel.table import SCORES, SCORING_COLUMNS, TABLE
from callbreak_env.observations.batch import observe_all
from callbreak_env.observations.option_fields import OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.options import NO_NOTES, write_view
from callbreak_env.observations.packed import BYTE, PACKED_SIZE, decode_packed, why_misshapen, why_refused
from callbreak_env.observations.vector import SIZES, decode
from callbreak_env.rules import VERSION_1_RULES, Rules, changes, codes_of, rules_of


def stream_of(seed: object) -> int:
    """The kernel's random stream for a seed; None takes one from the operating system."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64).view(np.int64)[0])


@functools.lru_cache(256)
def _blank_row(rules: Rules) -> bytes:
    state = np.zeros(1, TABLE)
    for column, code in codes_of(rules).items():
        state[column] = code
    return state.tobytes()


def blank_rows(rules: Rules, count: int = 1) -> Array:
    """Rows under `rules`, not yet dealt."""
    return np.frombuffer(bytearray(_blank_row(rules)) * count, TABLE)


def version_for(rule_sets: Iterable[Rules], wanted: int | None = None) -> int:
    """The version of the observation: the `wanted` one, or else the oldest that can express the rules."""
    needs = [name for rules in rule_sets for name in changes(rules) if name in VERSION_1_RULES]
    version = (
        int(bool(needs)) if wanted is None else whole_number("observation_version", wanted, 0, len(SIZES) - 1)
    )
    if needs and version == 0:
        raise ValueError(
            f"observation_version=0 has no room for the rule {needs[0]}: leave it out, or give 1"
        )
    return version


def _new_rows(count: int, allocate: Callable[..., Any]) -> Array:
    """NumPy takes several times as long to allocate a few records as to allocate their bytes."""
    return np.frombuffer(allocate(count * TABLE.itemsize, np.uint8), TABLE)


def aligned_floats(*shape: int) -> Array:
    """An empty array that starts on a cache line. NumPy's own arrays do not."""
    count = math.prod(shape)
    room = np.empty(count + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:count].reshape(shape)


def _new_vectors(count: int, size: int) -> Array:
    """A large batch is quicker to write if it is aligned."""
    return np.empty((count, size), np.float32) if count < 256 else aligned_floats(count, size)


def _numbers_of(obs: Mapping[str, Any] | Array) -> Array:
    if isinstance(obs, Mapping) and "position" in obs:
        raise ValueError(
            "this is the options view, and a bot or a View needs the ordinary observation: "
            "make the env with observation='dict', or take env.game.observe(seat)"
        )
    with contextlib.suppress(KeyError, TypeError, ValueError):
        numbers = np.asarray(obs["observation"] if isinstance(obs, Mapping) else obs)
        return numbers if numbers.dtype == np.uint8 else np.asarray(numbers, np.float32, order="C")
    raise ValueError("expected an observation as the envs return it: a dict with 'observation'")


def _decoded_packed(numbers: Array) -> tuple[Array, int]:
    """A buffer may have kept the bytes as wider numbers."""
    if numbers.shape[-1:] != (PACKED_SIZE,):
        raise ValueError(why_misshapen(numbers.shape))
    numbers = numbers.reshape(-1, PACKED_SIZE)
    with np.errstate(invalid="ignore"):
        rows = numbers.astype(np.uint8, order="C")
    if numbers.dtype != np.uint8 and (changed := (rows != numbers).any(axis=1)).any():
        raise ValueError(why_refused(int(changed.argmax())))
    state = _new_rows(len(rows), np.zeros)
    if (wrong := decode_packed(rows, state)) >= 0:
        raise ValueError(why_refused(wrong, rows[wrong, BYTE.layout]))
    return state, int(rows[:, BYTE.version].max(initial=0))


def _decoded_vectors(vectors: Array) -> tuple[Array, int]:
    state = _new_rows(vectors.size // vectors.shape[-1], np.zeros)
    if (wrong := decode(vectors.reshape(-1, vectors.shape[-1]), state)) >= 0:
        raise ValueError(f"observation {wrong} shows no position of the game: pass it as the env returned it")
    return state, SIZES.index(vectors.shape[-1])


def decoded_rows(obs: Mapping[str, Any] | Array) -> tuple[Array, int, Array | None]:
    """The rows that an observation, or a batch of them, shows: the observer in seat 0, no other hand. Then
    the observation's version, and any history."""
    numbers = _numbers_of(obs)
    if numbers.ndim not in (1, 2) or (
        numbers.shape[-1] not in (*SIZES, PACKED_SIZE) and numbers.itemsize > 1
    ):
        raise ValueError(
            f"an observation has shape ({SIZES[0]},), or (N, {SIZES[0]}) in a batch, with {SIZES[1]} "
            f"numbers in version 1 and {PACKED_SIZE} if it is packed, not {numbers.shape}"
        )
    packed = numbers.itemsize == 1 or numbers.shape[-1] == PACKED_SIZE
    state, version = _decoded_packed(numbers) if packed else _decoded_vectors(numbers)
    return state, version, decode_history(obs, state) if isinstance(obs, Mapping) else None


class Rows:
    """What `Tables` and `Views` can both tell. `state` is for the packages that may import the kernel."""

    notes: Array = NO_NOTES  # of the play, for the options view

    def __init__(self, state: Array, version: int = len(SIZES) - 1, history: Array | None = None) -> None:
        self.state, self.version = state, version  # that of its observations
        self.history = history  # None if the matches are not remembered

    def __len__(self) -> int:
        return len(self.state)

    @property
    def turn(self) -> Array:
        return self.state["turn"]

    @property
    def round(self) -> Array:
        return self.state["round"]

    @property
    def just_dealt(self) -> Array:
        return self.state["step"] < 1

    @property
    def calling(self) -> Array:
        return self.state["step"] < CALLS

    @property
    def tricks_left(self) -> Array:
        """With the one in play, once the calls are in."""
        left: Array = (STEPS + 3 - self.state["step"]) // 4
        return left

    @property
    def over(self) -> Array:
        return self.state["step"] >= STEPS

    def scores(self, rows: Array | slice = slice(None)) -> Array:
        """`Rules.scores` at every table, or at those in `rows`: tenths by call and tricks, (N, 14, 14)."""
        scores: Array = SCORES[tuple(self.state[column][rows] for column in SCORING_COLUMNS)]
        return scores

    def views(self, rows: Array | None = None, out: "Views | None" = None, history: bool = True) -> "Views":
        """What the seat in turn knows, at every table or at those numbered in `rows`. `out` is reused.
        Any history is copied too, unless it is not wanted."""
        rows = np.arange(len(self.state)) if rows is None else rows
        views = Views(_new_rows(len(rows), np.empty), self.version) if out is None else out
        batch.copy_views(self.state, rows, views.state)
        views.history = self.history.take(rows) if history and self.history is not None else None
        return views

    def write(
        self, seats: Array, obs: Observation, actions: Array | None = None, reused: bool = False
    ) -> None:
        """Fill the arrays of an observation in any form, with or without history, for one seat at each table.
        The options view has `actions` too, and is quicker if it is `reused` from an earlier call."""
        if actions is None:
            observe_all(self.state, seats, self.version, obs["observation"], obs["action_mask"])
        else:
            options = obs["options"].reshape(-1, OPTION_SIZE)
            write_view(
                self.state, seats, obs["position"], options, obs["action_mask"], actions, self.notes, reused
            )
        if "moves" in obs:
            write_history(self.state, self.history, seats, obs)

    def empty(self, form: str, history: bool = False) -> tuple[Observation, Array | None]:
        """Arrays for `write`, by an env's `observation`."""
        count, actions = len(self.state), None
        if form == "options":
            obs: Observation = {
                "position": np.empty((count, POSITION_SIZE), np.float32),
                "options": np.empty((count, OPTIONS, OPTION_SIZE), np.float32),
            }
            actions = np.empty((count, OPTIONS), np.int64)
        elif form == "packed":
            obs = {"observation": np.empty((count, PACKED_SIZE), np.uint8)}
        else:
            obs = {"observation": _new_vectors(count, SIZES[self.version])}
        obs["action_mask"] = np.empty((count, ACTIONS if actions is None else OPTIONS), np.int8)
        return obs | empty_history(count) if history else obs, actions

    def observe_options(self, seats: Array | None = None, history: bool = False) -> tuple[Observation, Array]:
        """The options view of one seat at each table, and the action behind each option."""
        view, actions = self.empty("options", history)
        self.write(self.turn.copy() if seats is None else seats, view, actions)
        return view, cast(Array, actions)

    def observe(self, seats: Array | None = None, history: bool = False, packed: bool = False) -> Observation:
        """What one seat sees at each table: by default the seat in turn."""
        obs, _ = self.empty("packed" if packed else "dict", history)
        self.write(self.turn.copy() if seats is None else seats, obs)
        return obs

    def observe_history(self, seats: Array) -> Observation:
        """The keys that `history=True` adds."""
        return observe_history(self.state, self.history, seats)

    def write_habits(self, rows: Array, inputs: Array) -> None:
        """End a network's `inputs` at these tables with the mover's `habits`: zeros, with no history."""
        if self.history is None:
            inputs[:, -TABLE_HABITS:] = 0
        else:
            write_movers_habits(self.state, self.history, rows, inputs)

    def options(self) -> tuple[Array, Array]:
        """The distinct actions at each table, (N, OPTIONS) and filled out with -1, and how many there are."""
        actions, counts = np.empty((len(self), OPTIONS), np.int64), np.empty(len(self), np.int64)
        list_options(self.state, actions, counts)
        return actions, counts

    def legalised(self, actions: Array) -> tuple[Array, Array]:
        """`actions` with the lowest legal one in place of each that is not, and which those are."""
        legal, replaced = actions.astype(np.int64), np.empty(len(self), np.bool_)
        batch.replace_illegal(self.state, legal, replaced)
        return legal, replaced

    def actions_of_options(self, indices: Array) -> tuple[Array, Array]:
        """The action behind each index, with the first option's where there is none, and which those are."""
        actions, missing = indices.astype(np.int64), np.empty(len(self), np.bool_)
        take_options(self.state, actions, missing)
        return actions, missing

    def why_no_option(self, row: int, index: object) -> str:
        if self.over[row]:
            return self.why_illegal(row, index)
        actions, counts = self.views(np.array([row])).options()
        offered = ", ".join(
            f"{n} ({action_name(action)})" for n, action in enumerate(actions[0, : counts[0]])
        )
        return f"there is no option {index!r:.40}: give an option's index, one of {offered}"

    def why_illegal(self, row: int, action: object) -> str:
        return reasons.why_illegal(self.state[row], action)


class Views(Rows):
    @classmethod
    def from_observation(cls, obs: Mapping[str, Any] | Array) -> Self:
        """Decode an observation, or a batch of them, of the seat in turn."""
        views = cls(*decoded_rows(obs))
        if np.count_nonzero(views.turn) or np.count_nonzero(views.over):
            raise ValueError(
                "this seat is not in turn, so it has no move: pass the observation of the seat that is"
            )
        return views


def as_options(obs: Mapping[str, Any] | Array) -> tuple[Observation, Array]:
    """The options view of an ordinary or packed observation, or of a batch, and the action behind each
    option: -1 where there is none. `moves` and `habits` are kept."""
    rows = Rows(*decoded_rows(obs))
    view, actions = rows.observe_options(np.zeros(len(rows), np.int64), history=rows.history is not None)
    return (first_of(view), actions[0]) if is_lone(obs) else (view, actions)


def unpack(packed: Mapping[str, Any] | Array) -> Array:
    """The ordinary vector of a packed observation, or of an array of them with any leading axes.
    If some are of version 1, all are given its 16 further columns."""
    numbers = _numbers_of(packed)
    rows = Rows(*_decoded_packed(numbers))
    vectors = rows.observe(np.zeros(len(rows), np.int64))["observation"]
    return vectors.reshape(*numbers.shape[:-1], SIZES[rows.version])


def option_of(options: Array, actions: Array) -> Array:
    """Which option each action is. Of touching cards only the lowest is an option, and options rise."""
    places: Array = ((options >= 0) & (options <= actions[:, None])).sum(axis=1) - 1
    return places


MAX_SAMPLES = 1_000_000
_VIEWER = np.zeros(1, np.int64)


class Play(NamedTuple):
    seat: int
    card: int


def tricks_of(table: Any) -> tuple[tuple[Play, ...], ...]:
    """A table's finished tricks, then the current one, which may be empty."""
    count = max(table["step"] - CALLS, 0)
    plays = tuple(map(Play, table["players"][:count].tolist(), table["cards"][:count].tolist()))
    return tuple(plays[n : n + 4] for n in range(0, count + 1, 4))


@dataclass(frozen=True, repr=False)
class View:
    """One observation, decoded. The viewer is seat 0, and seats 1-3 follow it in play order.

    Get one from `View.from_observation(obs)` or `Game.view(seat)`.
    """

    hand: tuple[int, ...]
    calls: tuple[int | None, ...]  # None until made and visible
    won: tuple[int, ...]
    tricks: tuple[tuple[Play, ...], ...]  # the finished ones
    trick: tuple[Play, ...]  # the cards on the table
    lacks: tuple[tuple[int, ...], ...]  # by seat, the unseen cards that the play has ruled out
    unseen: tuple[int, ...]
    opener: int
    turn: int | None  # None once the match is over
    calling: bool
    totals: tuple[float, ...]  # in points, before any score_scale
    rounds_left: int  # after this one; -n in the nth extra round
    rules: Rules  # those that change decisions; `rounds` counts from this round
    legal_actions: tuple[int, ...]  # empty off turn
    rows: Rows = field(compare=False)
    moves: Array | None = field(default=None, compare=False)  # as in the observation, if it has history
    habits: Array | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        trick, turn = card_names(card for _, card in self.trick), self.turn
        return (
            f"<View under {self.rules}: hand [{card_names(self.hand[::-1])}], trick [{trick}], "
            f"calls {self.calls}, won {self.won}, totals {self.totals}, {turn=}>"
        )

    @classmethod
    def from_observation(cls, obs: Mapping[str, Any] | Array) -> Self:
        """Decode one observation: the dict, or its vector alone."""
        rows = Rows(*decoded_rows(obs))
        if len(rows) != 1:
            raise ValueError(f"a View shows one observation, not a batch of {len(rows)}: index it first")
        table, seen = rows.state[0], first_of(rows.observe(_VIEWER, history=rows.history is not None))
        *tricks, trick = tricks_of(table)
        unseen = ~(table["hand"][0] | np.bitwise_or.reduce(table["played"]))
        return cls(
            hand=members(table["hand"][0]),
            calls=tuple(call or None for call in table["calls"].tolist()),
            won=tuple(table["won"].tolist()),
            tricks=tuple(tricks),
            trick=trick,
            lacks=tuple(members(cards & unseen) for cards in table["lacks"]),
            unseen=members(unseen),
            opener=int(table["opener"]),
            turn=int(table["turn"]) if table["step"] < STEPS else None,
            calling=bool(table["step"] < CALLS),
            totals=tuple((table["totals"] / 10).tolist()),
            rounds_left=int(table["rounds"] - 1 - table["round"]),
            rules=rules_of(table),
            legal_actions=tuple(seen["action_mask"].nonzero()[0].tolist()),
            rows=rows,
            moves=seen.get("moves"),
            habits=seen.get("habits"),
        )

    def observation(self) -> Observation:
        """The observation that this view came from."""
        return first_of(self.rows.observe(_VIEWER, history=self.moves is not None))

    def sample_hands(self, count: int = 1, seed: int | None = None) -> Array:
        """Draw the four hands as they may now be, uniformly over all that the play allows.

        Returns booleans shaped (count, 4 seats, 52 cards).
        """
        hands = np.empty((whole_number("count", count, 1, MAX_SAMPLES), 4), np.int64)
        sample_one(self.rows.state, 0, stream_of(seed), hands)
        held = np.unpackbits(hands.astype("<i8")[..., None].view(np.uint8), axis=-1, bitorder="little")
        return held[..., :CARDS].astype(np.bool_)
