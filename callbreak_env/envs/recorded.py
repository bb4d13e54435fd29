"""The env of a data set: one seat against the records' opponents, which can also replay those records."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsFloat

import gymnasium

from callbreak_env.bots import Bot, make_bot
from callbreak_env.bots.lookup import PERSONALITIES, level_named
from callbreak_env.bots.pool import Opponents
from callbreak_env.envs.single import METADATA, CallBreakEnv
from callbreak_env.errors import as_integer, whole_number
from callbreak_env.files import as_path
from callbreak_env.game.game import Game
from callbreak_env.heuristics.styles import drawn_from
from callbreak_env.policy.checkpoint import playing
from callbreak_env.records.episodes import episode_of
from callbreak_env.records.record import Record, from_fields

# A bot's name in a record. The arena numbers one that it has twice.
_NAME = re.compile(
    rf"(?P<bot>.*?)(?P<personality>:(?:{'|'.join(PERSONALITIES)}))?"
    r"(?: at temperature (?P<temperature>[\d.e+-]+))?(?: \(\d+\))?",
    re.IGNORECASE | re.DOTALL,
)
_VIEW = ("reward", "observation", "observation_version", "history")


def opponents_of(record: Record, seat: int) -> tuple[str, ...]:
    """In play order from `seat`."""
    return tuple(record.players[(seat + record.rules.way_round * place) % 4] for place in (1, 2, 3))


def recipe_for(name: str) -> dict[str, Any] | None:
    """How to make the bot of this name again, as JSON: a level, or a file of this machine as it is now.
    None for any other name, as a stored file may not import code or reach a URL."""
    found = _NAME.fullmatch(name.strip())
    assert found
    bot, personality, digest = found["bot"], (found["personality"] or "").lower(), None
    try:
        if level := level_named(bot):
            bot = level
        elif re.search(r"^[/\\]{2}|://", bot) or not (file := playing(as_path(bot))).is_file():
            return None
        else:
            with file.open("rb") as saved:
                bot, digest = str(file.resolve()), hashlib.file_digest(saved, "sha256").hexdigest()
        return {"bot": bot + personality, "temperature": float(found["temperature"] or 0), "sha256": digest}
    except (OSError, ValueError):
        return None


def remade(recipe: Mapping[str, Any] | None) -> str | Bot | None:
    """What an env takes as that bot. None unless the recipe still holds, so a changed file plays no part."""
    if not recipe or not (now := recipe_for(recipe["bot"])) or now["sha256"] != recipe["sha256"]:
        return None
    spec: str = now["bot"]
    return make_bot(spec, 0, recipe["temperature"]) if recipe["temperature"] else spec


class _Script:
    """Makes a record's moves in place of the player who made them."""

    def __init__(self, name: str, moves: Iterator[int]) -> None:
        self.name, self._moves = name, moves

    def act(self, obs: Mapping[str, Any]) -> int:
        return next(self._moves)


class RecordedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`CallBreakEnv` with these `settings`. Unless `opponents` are given, each match draws three names from
    `lineups`, which lists them with their weights, and `bots` has the recipe of each name.

    `reset(options={"record": line, "seat": seat})` replays one of the records: its rules and deals, and the
    others' moves for as long as the learner makes its own. From any other move on, the opponents decide."""

    env: CallBreakEnv
    metadata = METADATA

    def __init__(
        self,
        lineups: Sequence[tuple[Sequence[str], float]],
        bots: Mapping[str, Mapping[str, Any] | None],
        opponents: Opponents | None = None,
        **settings: Any,
    ) -> None:
        self._bots = {} if opponents is not None else {name: remade(recipe) for name, recipe in bots.items()}
        if unknown := [name for name, bot in self._bots.items() if bot is None]:
            raise ValueError(
                f"this data set was played against {', '.join(map(repr, unknown[:10]))}, which cannot be "
                "made again from a name: say who plays, as in recover_environment(opponents='hard')"
            )
        if opponents is None:
            opponents = {tuple(self._bots[name] for name in names): weight for names, weight in lineups}
        self._opponents, self._settings = opponents, settings
        self._replay: tuple[Record, int, int | None] | None = None  # with its seat and seed
        self._to_come: list[int] = []  # the learner's actions in the replay, last first
        super().__init__(CallBreakEnv(opponents, **settings))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if not (isinstance(options, Mapping) and "record" in options):
            self._replay = None
            return self.env.reset(seed=seed, options=options)
        if set(options) != {"record", "seat"}:
            raise ValueError(f"a replay takes the options 'record' and 'seat', not {list(options)!r:.100}")
        settings = self._settings
        if settings.get("calls") or settings.get("plays") or settings.get("episode", "match") != "match":
            raise ValueError("a replay is one seat's whole match: leave out calls=, plays= and episode=")
        record, seat = from_fields(json.loads(options["record"])), whole_number("seat", options["seat"], 0, 3)
        episode = episode_of(record, seat, **{key: settings[key] for key in _VIEW if key in settings})
        if not episode.actions:
            raise ValueError(f"seat {seat} has no whole step in this record: choose another")
        moves = iter(episode.others)
        scripts = [_Script(name, moves) for name in opponents_of(record, seat)]
        game = Game(record.rules, seed=seed, hands=record.deals, dealer=record.dealer)
        first = self._play_on(game, seat, seed, scripts)
        self._replay, self._to_come = (record, seat, seed), episode.actions[::-1]
        return first

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._replay is None:
            return self.env.step(action)
        if self._to_come[-1:] == [as_integer(action)]:
            obs, reward, terminated, _, info = self.env.step(self._to_come.pop())
            self._replay = None if terminated else self._replay
            return obs, reward, terminated, not (terminated or self._to_come), info
        (record, seat, seed), self._replay = self._replay, None
        names = opponents_of(record, seat)
        own = [self._bots.get(name, name if self._bots and drawn_from(name) else None) for name in names]
        self._play_on(self.env.game, seat, seed, own if all(own) else self._opponents)
        return self.env.step(action)

    def _play_on(self, game: Game, seat: int, seed: int | None, opponents: Any) -> tuple[Any, dict[str, Any]]:
        """Reset to this position, with these opponents for the one match."""
        self.env.set_opponents(opponents)
        try:
            return self.env.reset(seed=seed, options={"position": game, "seat": seat})
        finally:
            self.env.set_opponents(self._opponents)
