"""Many tables: the checked Python face of the kernel, under every game and env."""

import contextlib
import copy
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from callbreak_env.arrays import Array, Observation
from callbreak_env.cards import OPTIONS, STEPS
from callbreak_env.errors import IllegalActionError, as_integer, choose, whole_number
from callbreak_env.game.deals import fixed_deals, positions_by_table
from callbreak_env.game.history import blank_history, remember, write_history
from callbreak_env.game.positions import Start, start_at
from callbreak_env.game.views import Rows, blank_rows, stream_of, version_for
from callbreak_env.kernel import batch
from callbreak_env.kernel.batch import all_legal
from callbreak_env.kernel.bits import branch, fraction
from callbreak_env.kernel.moves import all_options
from callbreak_env.kernel.table import TABLE
from callbreak_env.machine import free_memory
from callbreak_env.observations.batch import advance
from callbreak_env.observations.option_fields import OPTION_SIZE, POSITION_SIZE
from callbreak_env.observations.options import NO_NOTES, NOTES
from callbreak_env.observations.vector import SIZES, STATE, write_states
from callbreak_env.rules import MixedRules, Rules, as_rule_sets, most_rounds

REWARDS = batch.REWARDS
_INT64, _FLOAT32, _BOOL = map(np.dtype, (np.int64, np.float32, np.bool_))  # looked up once, not every step
RESET_OPTIONS = ("hands", "dealer", "position")
ONE_SEAT_OPTIONS = (*RESET_OPTIONS, "seat")  # of an env with a learner
# Its state and the results of two steps, with the ordinary observation and with the options view.
_BYTES_A_TABLE = [
    TABLE.itemsize + 2 * (4 * floats + 200) for floats in (SIZES[-1], POSITION_SIZE + OPTIONS * OPTION_SIZE)
]


def is_given(options: Mapping[str, Any]) -> bool:
    """Whether reset options say anything about the match."""
    return any(options.get(name) is not None for name in ONE_SEAT_OPTIONS)


@contextlib.contextmanager
def _naming_table(row: int | None) -> Iterator[None]:
    """Say which table of a batch has the bad reset options."""
    try:
        yield
    except ValueError as error:
        if row is None:
            raise
        raise ValueError(f"table {row}: {error}") from None


class StepArrays(NamedTuple):
    """What a step writes."""

    seats: Array
    rewards: Array
    done: Array
    legal: Array  # each table's legal actions or options, as one number
    obs: Observation
    actions: Array | None  # behind each option, with the options view

    def part(self, rows: slice) -> "StepArrays":
        obs = {key: values[rows] for key, values in self.obs.items()}
        actions = None if self.actions is None else self.actions[rows]
        return StepArrays(
            self.seats[rows], self.rewards[rows], self.done[rows], self.legal[rows], obs, actions
        )


class Tables(Rows):
    """`count` tables; None means a lone one, whose options and messages have no batch axis. With a list of
    rules, each match draws one set. If `by_option`, the actions given to `check` are indices of options.
    With `history` they remember their matches, and with `starts` each match begins at one of those."""

    def __init__(
        self,
        count: int | None,
        rules: MixedRules = None,
        reward: str = "score",
        on_illegal: str = "raise",
        observation_version: int | None = None,
        by_option: bool = False,
        history: bool = False,
        starts: Sequence[Any] | None = None,
    ) -> None:
        self.rule_sets = as_rule_sets(rules)
        self.rules = self.rule_sets if isinstance(rules, list | tuple) else self.rule_sets[0]
        self.reward = REWARDS.index(choose("reward", reward, REWARDS))
        self.on_illegal, self.by_option = choose("on_illegal", on_illegal, ("raise", "replace")), by_option
        self._leading = () if count is None else (whole_number("the number of tables", count, 1),)
        count, need = self._leading[0] if self._leading else 1, _BYTES_A_TABLE[by_option]
        if count > 4096 and count > (fit := free_memory() // need):
            raise ValueError(f"{count:,} tables do not fit in the free memory: use at most {fit:,}")
        super().__init__(
            blank_rows(self.rule_sets[0], count), version_for(self.rule_sets, observation_version)
        )
        self.blanks = np.frombuffer(bytearray().join(map(blank_rows, self.rule_sets)), TABLE)  # type: ignore[arg-type]
        self.blanks["rule_set"] = range(len(self.rule_sets))
        self.most_rounds = max(map(most_rounds, self.rule_sets))
        self.deals: Array = np.zeros((count, 0, 4), np.int64)
        self.rounds: Array = np.zeros((count, 0), TABLE)  # each one's row, as it stood after the last card
        self.placed: Array = np.zeros(count, np.bool_)  # whose matches began at a position
        self.started = self._warned = False
        if by_option and count > 1:
            self.notes = np.zeros(count, NOTES)
        if history:
            self.keep_history()
        if not self._leading:
            self.keep_rounds()
        if starts is not None and not (isinstance(starts, list | tuple) and starts):
            raise ValueError(f"starts must be a list of one position or more, not {starts!r:.60}")
        self._starts = copy.deepcopy(tuple(starts or ()))
        list(self.each_start())  # which refuses a bad one now

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Every copy gets arrays of its own: unpickled ones may be read-only, as in Ray."""
        vars(self).update(attributes)
        rows = np.arange(len(self))  # `copy` would go field by field, which is far slower
        self.state, self.rounds = self.state.take(rows), self.rounds.take(rows, axis=0)
        self.deals, self.placed = self.deals.copy(), self.placed.copy()
        self.notes = np.zeros(len(self), NOTES) if len(self.notes) else NO_NOTES
        if self.history is not None:
            self.history = self.history.take(range(len(self)))

    def keep_rounds(self) -> None:
        """Keep the rounds that `step` finishes, for games and records. Call this before the first."""
        self.rounds = np.zeros((len(self), self.most_rounds), TABLE)

    def finished(self, row: int) -> Array:
        """The finished rounds of one table's match, less any that its starting position did not give."""
        table = self.state[row]
        rounds = self.rounds[row, : table["round"] + (table["step"] == STEPS)]
        known: Array = rounds[rounds["step"] == STEPS]
        return known

    def whole_match(self, row: int) -> Array | None:
        """Every round begun at one table, or None if the first ones are unknown."""
        rounds = self.rounds[row, : self.round[row] + 1]
        rounds[-1] = self.state[row]
        return rounds if (rounds["step"][:-1] == STEPS).all() else None

    def score_sheets(self) -> tuple[Array, Array, Array]:
        """Totals in tenths, (tables, 4), then calls and tricks, (tables, rounds, 4): 0 if never played."""
        return self.state["totals"], self.rounds["calls"], self.rounds["won"]

    def keep_history(self) -> None:
        """Remember the rounds that finish from now on."""
        if self.history is None:
            self.history = blank_history(len(self))

    def each_start(self) -> Iterator["Tables"]:
        """What `each_at` gives for each of `starts`."""
        for number, position in enumerate(self._starts):
            try:
                yield from self.each_at(position)
            except ValueError as error:
                raise ValueError(f"starts[{number}]: {error}") from None

    def each_at(self, position: Any) -> Iterator["Tables"]:
        """A lone table at `position`, under each set of rules that it may be played under."""
        for rules in [self.rules] if hasattr(position, "as_start") else self.rule_sets:
            lone = Tables(None, rules)
            lone.reset(0, {"position": [{} if position is None else position]})
            yield lone

    def describe(self, **more: object) -> str:
        """Arguments for the repr of an env."""
        rules = list(map(str, self.rules)) if isinstance(self.rules, tuple) else str(self.rules)
        settings = {"rules": rules, "reward": REWARDS[self.reward], **more}
        return ", ".join(
            [*map(str, self._leading), *(f"{name}={value!r}" for name, value in settings.items())]
        )

    def rules_at(self, row: int) -> Rules:
        """The rules of the match at one table."""
        number: int = self.state["rule_set"][row] if len(self.rule_sets) > 1 else 0
        return self.rule_sets[number]

    def take(self, rows: Sequence[int] | Array) -> "Tables":
        """A copy of some of the tables."""
        return self._some(lambda array: array.take(rows, axis=0))

    def part(self, rows: slice) -> "Tables":
        """Some of the tables, in the same memory, for a thread to step and observe."""
        return self._some(lambda array: array[rows])

    def _some(self, select: Callable[[Array], Array]) -> "Tables":
        some = object.__new__(Tables)
        vars(some).update(vars(self))
        for name in ("state", "deals", "rounds", "placed", "history", "notes"):
            if (array := getattr(self, name)) is not None and len(array):
                setattr(some, name, select(array))
        return some

    def reset(
        self, seed: object = None, options: Mapping[str, Any] | None = None, streams: Array | None = None
    ) -> None:
        """Start a match everywhere. Table n plays the seed's nth stream of deals, or that in `streams`.
        Without a seed the deals go on from the last one's streams. Bad options change nothing."""
        if not isinstance(options, Mapping | None):
            raise ValueError(
                f"options must be a dict with any of {', '.join(RESET_OPTIONS)}, not {options!r:.100}"
            )
        hands, dealer, position = map((options or {}).get, RESET_OPTIONS)
        if position is not None and (hands is not None or dealer is not None):
            raise ValueError("a position has its own hands and dealer: give them inside it, not beside it")
        deals = np.zeros((len(self), 0, 4), np.int64)
        if hands is not None:
            deals = fixed_deals(hands, self._leading, self.most_rounds, self.blanks)
        dealers = np.full(len(self), -1)
        if self._leading and np.shape(dealer) == self._leading:  # type: ignore[arg-type]
            dealers[:] = [whole_number("dealer", seat, 0, 3) for seat in dealer]  # type: ignore[union-attr]
        elif dealer is not None:
            dealers[:] = whole_number("dealer", dealer, 0, 3)
        state = self.state if position is None else self.state.copy()
        if seed is not None or not self.started:
            batch.set_keys(state, stream_of(seed), np.arange(len(self)) if streams is None else streams)
        else:
            batch.next_keys(state)
        state["match"] = 0
        batch.start(state, self.blanks, dealers, deals)
        starts = {
            row: self._start_at(each, state, row)
            for row, each in enumerate(() if position is None else positions_by_table(position, len(self)))
            if each is not None
        }
        self.state, self.deals, self.started = state, deals, True
        by_chance = np.full(len(self), hands is None and dealer is None)
        by_chance[list(starts)] = False
        self.begin_matches(np.ones(len(self), np.bool_), by_chance)
        for row, start in starts.items():
            self._place(row, start)

    def begin_matches(self, dealt: Array, by_chance: Array | None = None) -> bool:
        """The kernel has `dealt` new matches: forget the old, and move those that were left to chance to one
        of `starts`. True if that changed what any seat sees."""
        self.placed[dealt] = False
        if len(self.notes):
            self.notes[dealt] = 0
        if self.history is not None:
            self.history[dealt] = blank_history(1)
        rows = np.flatnonzero(dealt if by_chance is None else by_chance).tolist() if self._starts else []
        for row in rows:
            position = self._starts[
                int(fraction(branch(self.state["key"][row], batch.START_STREAM)) * len(self._starts))
            ]
            if position is not None:
                start = self._start_at(position, self.state, row)
                self._place(row, start._replace(deals=start.deals[:0]))  # later deals follow from the seed
        return bool(rows) or self.history is not None

    def place(self, position: Any) -> None:
        """Move every match that the kernel has just dealt to this position."""
        for row in range(len(self)):
            self._place(row, self._start_at(position, self.state, row))

    def _start_at(self, position: Any, state: Array, row: int) -> Start:
        with _naming_table(row if self._leading else None):
            return start_at(position, state[row : row + 1], self.rule_sets)

    def _place(self, row: int, start: Start) -> None:
        if (more := len(start.deals) - self.deals.shape[1]) > 0:
            self.deals = np.pad(self.deals, ((0, 0), (0, more), (0, 0)))
        self.state[row], self.deals[row], self.notes[row : row + 1] = start.state[0], 0, 0
        self.deals[row, : len(start.deals)] = start.deals
        self.placed[row], self.state["match"][row] = True, 0
        if self.rounds.size:
            self.rounds["step"][row] = 0
            self.rounds[row, start.finished["round"]] = start.finished
        if self.history is not None:
            self.history[row] = (blank_history(1) if start.history is None else start.history)[0]

    def reset_each(
        self, chosen: Array, seeds: Sequence[int | None], options: Sequence[Mapping[str, Any]]
    ) -> None:
        """Reset each chosen table as a lone one. Nothing changes unless every table's options are good."""
        lone, starts, placed = (
            Tables(None, self.rules, history=self.history is not None),
            {},
            self.placed.copy(),
        )
        lone._starts = self._starts
        for row in np.flatnonzero(chosen).tolist():
            lone.state, lone.started = self.state[row : row + 1].copy(), self.started
            with _naming_table(row):
                lone.reset(seeds[row], options[row])
            history, placed[row] = copy.copy(lone.history), lone.placed[0]
            starts[row] = Start(lone.rules_at(0), lone.state, lone.deals[0], lone.finished(0), history)
        for row, start in starts.items():
            self._place(row, start)
        self.placed, self.started = placed, True

    def restart(self, chosen: Array) -> None:
        """Begin the next match at the chosen tables, as a reset without a seed would."""
        batch.restart(self.state, self.blanks, chosen)
        self.begin_matches(chosen)

    def check(self, actions: object, active: Array | None = None, stacklevel: int = 4) -> tuple[Array, Array]:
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
        legal, replaced = self.actions_of_options(given) if self.by_option else self.legalised(given)
        if active is not None:
            legal[~active], replaced[~active] = -1, False
        if np.count_nonzero(replaced):
            row = int(replaced.argmax())
            self.object_to(row, int(given[row]), stacklevel)
        return legal, replaced

    def object_to(self, row: int, action: object, stacklevel: int = 4) -> None:
        """Raise for an illegal action, or warn the first time that one is replaced."""
        if self.on_illegal == "replace" and self._warned:
            return
        reason = self.why_no_option(row, action) if self.by_option else self.why_illegal(row, action)
        message = (f"table {row}: " if self._leading else "") + reason
        if self.on_illegal == "raise":
            raise IllegalActionError(message)
        self._warned = True
        warnings.warn(
            f"{message}. The lowest legal action is played in its place, now and from now on. "
            "Sample with the action mask, or pass on_illegal='raise'.",
            stacklevel=stacklevel,
        )

    def step(self, actions: Array, earned: Array | None = None) -> Array:
        """Play checked actions, and return the rewards by seat, added to any that were `earned` before.
        A match that ends stays as it is."""
        rewards, done = (
            np.zeros((len(actions), 4)) if earned is None else earned,
            np.empty(len(actions), _BOOL),
        )
        if self.history is not None:
            remember(self.state, actions, self.history)
        batch.step(self.state, actions, self.deals, self.reward, rewards, done, self.rounds)
        return rewards

    def try_last_cards(self, actions: Array) -> "Tables":
        """A copy of the tables whose rounds these actions would end, after them. The rounds are kept here
        too, as `advance` keeps none."""
        rows = np.flatnonzero(self.state["step"] == STEPS - 1)
        ending = self.take(rows)
        ending.step(actions[rows])
        self.rounds[rows] = ending.rounds
        return ending

    def last_round(self, chosen: Array | None = None) -> Observation:
        """The last finished round at each table, by seat, with points as the rules show them.
        Tables that are not `chosen` get zeros."""
        kinds = {"call": np.int64, "won": np.int64, "score": np.float64, "margin": np.float64}
        figures: Observation = {key: np.zeros((len(self), 4), kind) for key, kind in kinds.items()}
        batch.last_rounds(
            self.state, np.ones(len(self), np.bool_) if chosen is None else chosen, *figures.values()
        )
        return figures

    def all_hands(self, seats: Array | None = None) -> Array:
        """The state for a critic, from the side of one seat at each table: by default, the seat in turn."""
        if not self.started:
            raise RuntimeError("call reset() before state()")
        states = np.zeros((len(self), STATE.size), np.float32)
        write_states(self.state, self.turn.copy() if seats is None else seats, states)
        return states

    def empty_step(self, form: str, legal: Array) -> StepArrays:
        """All fresh but `legal`, which the caller of a step never sees."""
        n, (obs, actions) = len(legal), self.empty(form, self.history is not None)
        return StepArrays(
            np.empty(n, _INT64), np.empty((n, 4), _FLOAT32), np.empty(n, _BOOL), legal, obs, actions
        )

    def check_after(self, legal: Array | None, actions: object) -> tuple[Array, Array]:
        """`check`. For the usual array of legal actions, the last step's `legal` tells that more quickly."""
        if legal is None or type(actions) is not np.ndarray:
            return self.check(actions, stacklevel=5)
        if actions.dtype == _INT64 and actions.shape == legal.shape and actions.flags.carray:
            taken = actions.copy() if self.by_option else actions
            if (all_options if self.by_option else all_legal)(legal, taken):
                return taken, np.zeros(len(taken), _BOOL)
        return self.check(actions, stacklevel=5)

    def advance(self, actions: Array, out: StepArrays, reused: bool = False) -> bool:
        """Play checked actions, deal anew where a match has ended, and observe the next mover, as `write`
        does. True if any round ended. The caller does `begin_matches`, and observes any new ones again."""
        seats, rewards, done, legal, obs, behind = out
        if self.history is not None:
            remember(self.state, actions, self.history)
        shown = (obs["observation"], obs["action_mask"]) if behind is None else (None, None)
        ended = advance(
            self.reward,
            self.blanks,
            self.version,
            self.state,
            actions,
            self.deals,
            seats,
            rewards,
            done,
            legal,
            *shown,
        )
        if behind is not None:
            self.write(seats, obs, behind, reused)
        elif self.history is not None:
            write_history(self.state, self.history, seats, obs)
        return ended
