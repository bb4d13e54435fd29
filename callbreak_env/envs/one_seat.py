"""What the single and the vector Gymnasium env share: their settings, and a learner's seat among bots."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from callbreak_env.arrays import Array, OwnsArrays
from callbreak_env.bots import BotSpec, player_for
from callbreak_env.bots.built_in import VariedBot
from callbreak_env.bots.lookup import name_of, style_names
from callbreak_env.bots.pool import Opponents, Pool
from callbreak_env.envs import spaces
from callbreak_env.errors import choose, whole_number
from callbreak_env.files import PathLike
from callbreak_env.game.players import Players
from callbreak_env.game.seating import LEARNER, Seating, styles
from callbreak_env.game.tables import REWARDS, Tables
from callbreak_env.observations import STYLE_SIZE
from callbreak_env.records.storage import RecordFile
from callbreak_env.rules import MixedRules

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
EPISODES = ("match", "round")
NO_LAST_ROUND = 127  # past any match's end
HELPER = 0  # the number of a bot that plays one phase of the learner's seat


def is_by_round(episode: str, reward: str) -> bool:
    """With "auto", an episode is as short as the reward allows: "win" pays only when a match ends."""
    if choose("episode", episode, (*EPISODES, "auto")) == "auto":
        return choose("reward", reward, REWARDS) != "win"
    return choose("episode", episode, EPISODES) == "round"


def _seat_number(seat: object) -> int:
    return -1 if seat is None else whole_number("seat", seat, 0, 3)


class OneSeat(OwnsArrays):
    """The learner has `seat`, or one drawn each match. A step is its move and the bots' moves up to its next.

    `opponents` is one bot, three in play order, or a `Pool` of them.
    `calls` or `plays` names a bot that takes over that phase of the learner's seat.
    In the options view, the learner's forced moves are made for it.
    `history` adds `moves` and `habits`, and every match draws its start from any `starts`.
    `record` is a file to which every finished match is appended.
    """

    metadata = METADATA
    action_space: gymnasium.Space[Any]
    _count: int | None = None  # of tables; None for a lone one
    _waiting = False  # whether every table waits for the learner, or is over

    def __init__(
        self,
        opponents: Opponents = "normal",
        rules: MixedRules = None,
        reward: str = "score",
        *,
        seat: int | None = None,
        calls: BotSpec | None = None,
        plays: BotSpec | None = None,
        observation: str = "dict",
        episode: str = "match",
        observation_version: int | None = None,
        history: bool = False,
        starts: Sequence[Any] | None = None,
        on_illegal: str = "replace",
        render_mode: str | None = None,
        record: PathLike | None = None,
    ) -> None:
        if calls is not None and plays is not None:
            raise ValueError("with both calls= and plays= the learner has nothing to do: give one of them")
        helper = plays if calls is None else calls
        phases = LEARNER if calls is None else HELPER, LEARNER if plays is None else HELPER
        self._seating = Seating(self._count or 1, _seat_number(seat), phases)
        self._players = Players(self._count, {} if helper is None else {HELPER: player_for(helper)})
        self._names = {LEARNER: "learner", HELPER: name_of(helper)}
        self._lineups: Array = np.full(self._count or 1, None)  # by table, the opponents' names in play order
        self._invite(opponents)

        self.metadata = copy.deepcopy(METADATA)
        self.render_mode = render_mode and choose("render_mode", render_mode, METADATA["render_modes"])
        self._form = form = choose("observation", observation, spaces.FORMS)
        self._by_round, self._history = is_by_round(episode, reward), history
        rules = self._players.usual_rules if rules is None else rules
        self._tables = Tables(
            self._count, rules, reward, on_illegal, observation_version, form == "options", history, starts
        )
        if self._players.want_history:
            self._tables.keep_history()
        for lone in self._tables.each_start():
            self._seating.check(lone, lone.placed)
        self.observation_space = spaces.observation_space(form, self._tables.version, history)
        self.action_space, self.state_space = spaces.action_space(form), spaces.state_space()
        self.rules, self._record = self._tables.rules, RecordFile(record, self._tables)

    def __repr__(self) -> str:
        shape = {"observation": self._form, "episode": EPISODES[self._by_round]}
        return f"{type(self).__name__}({self._tables.describe(**shape, opponents=self._on_offer)})"

    def set_opponents(self, opponents: Opponents) -> None:
        """Play against these from each table's next match on."""
        self._invite(opponents)
        if self._players.want_history:
            self._keep_history()

    def _keep_history(self) -> None:
        self._tables.keep_history()

    def _invite(self, opponents: Opponents) -> None:
        """Earlier opponents stay only while they have a seat."""
        pool, first = Pool(opponents), max(self._names) + 1
        staying = {LEARNER, HELPER, *np.unique(self._seating.bots).tolist()}
        self._players.seat(dict(enumerate(map(player_for, pool.specs), first)), staying)
        self._names = {number: self._names[number] for number in staying} | dict(enumerate(pool.names, first))
        self._on_offer, self._first, self._odds = pool.names, first, pool.odds

    def opponents_at(self, table: int = 0) -> tuple[str, ...]:
        """The names of the opponents at one table, in play order from the learner. One that has drawn a style
        of `varied` has that style's name."""
        names: tuple[str, ...] = self._lineups[self._row(table)]
        return names

    def styles_at(self, table: int = 0) -> Array:
        """Those opponents' traits, (3, STYLE_SIZE), in the columns of `STYLE_FIELDS`: labels, which no player
        may see. A bot that is no style of `varied` has NaN."""
        rows, labels = np.array([self._row(table)]), np.full((3, STYLE_SIZE), np.nan, np.float32)
        for place, seats in enumerate(self._seating.opponents(self._tables, rows).T):
            bot = self._players.by_number[self._seating.bots[rows, seats].item()]
            if isinstance(bot, VariedBot):
                labels[place] = bot.labels(styles(self._tables, rows, seats))
        return labels

    def _row(self, table: int) -> int:
        self._require_match()
        return whole_number("table", table, 0, len(self._tables) - 1)

    def _players_at(self, row: int) -> list[str]:
        """By seat."""
        (seats,) = self._seating.opponents(self._tables, np.array([row])).tolist()
        names = dict(zip(seats, self._lineups[row], strict=True))
        return [names.get(seat, self._names[LEARNER]) for seat in range(4)]

    def _require_match(self) -> None:
        if not self._waiting:
            raise gymnasium.error.ResetNeeded(
                "call reset() first: no match has begun, or a bot failed in the last one"
            )

    def _seat(self, tables: Tables, chosen: Array, seats: Sequence[object] = (None,)) -> None:
        """Seat the chosen tables for the match that has just begun, with the learner in any of `seats`.
        A position that cannot be played or recorded changes nothing."""
        asked, rows = np.array(list(map(_seat_number, seats))), np.flatnonzero(chosen)
        if tables is not self._tables:  # a reset's draft
            self._seating.check(tables, chosen, asked)
            self._record.check(tables)
        self._seating.draw(tables, chosen, self._odds, self._first, asked)
        self._players.new_match(chosen)
        others = self._seating.opponents(tables, rows)
        numbers = self._seating.bots[rows[:, None], others]
        names = np.array(self._on_offer, object)[numbers - self._first]
        for number, bot in self._players.by_number.items():
            if isinstance(bot, VariedBot) and bot.draws:
                at = np.nonzero(numbers == number)
                names[at] = style_names(bot, styles(tables, rows[at[0]], others[at]))
        self._lineups[rows] = np.fromiter(map(tuple, names.tolist()), object, len(rows))

    def _play_on(
        self, tables: Tables, actions: Array, last_rounds: Array, skip: Array, at: slice = slice(None)
    ) -> Array:
        """Play the learner's actions, -1 for none, and then the others' up to its turn, with the arguments of
        `Seating.in_turn`. Returns the rewards by seat."""
        rewards = tables.step(actions)
        while due := self._seating.in_turn(tables, last_rounds, skip, at):
            tables.step(self._players.move(tables, *due), rewards)
        return rewards

    def close(self) -> None:
        self._players.close()
        self._record.flush()
