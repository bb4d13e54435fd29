"""The bots that the operator loaded, and how each is run without holding up the other requests."""

import re
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import anyio
import anyio.to_thread

from callbreak_env.advice import Advice, advice_at, move_of, read_position, with_personality
from callbreak_env.bots import Bot, make_bot
from callbreak_env.bots.base import TableBot
from callbreak_env.bots.lookup import LEVELS, PERSONALITIES
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.rule_based import RandomBot, RuleBot
from callbreak_env.kernel.table import Array

T = TypeVar("T")
DEFAULT = "default"
SEARCHES = 16  # that one bot runs at once; more wait their turn
_QUICK = (NeuralBot, RuleBot, RandomBot)  # these answer sooner than a thread can wake
_HAND = "AS 9S 4S KH 8H 3H QD 7D 2D JC 9C 6C 3C"


class Player:
    def __init__(self, bot: Bot) -> None:
        self.bot = bot
        # A user's own bot may not expect threads, so it gets one request at a time.
        self._threads = anyio.CapacityLimiter(SEARCHES if isinstance(bot, TableBot) else 1)

    async def move(self, table: Array, seconds: float) -> int:
        deadline = time.monotonic() + seconds
        return await self._run(lambda: self._move_by(table, deadline))

    async def advice(self, table: Array) -> Advice:
        return await self._run(lambda: advice_at(table, self.bot))

    def warm_up(self) -> None:
        """Compile or load all that the bot runs, so that no request waits for it."""
        if isinstance(self.bot, TableBot):
            for calls in ([None] * 4, [3] * 4):
                table = read_position(_HAND, 0, 0, calls, (), [0] * 4, 1, None)
                advice_at(table, self.bot)
                self._move_by(table, time.monotonic() + 0.01)

    def _move_by(self, table: Array, deadline: float) -> int:
        if hasattr(self.bot, "decide_within"):
            return int(self.bot.decide_within(table, max(deadline - time.monotonic(), 0.0))[0])
        return move_of(self.bot, table)

    async def _run(self, work: Callable[[], T]) -> T:
        if type(self.bot) in _QUICK:
            return work()
        return await anyio.to_thread.run_sync(work, limiter=self._threads)


def _named(offer: str) -> tuple[str, str]:
    """A name and a spec. Requests see only the name, so they never learn a path or an address."""
    name, equals, spec = (part.strip() for part in offer.lower().partition("="))
    if not equals and name.partition(":")[0] in LEVELS:
        return name, name
    if not spec or not re.fullmatch(r"[\w-]+", name):
        raise ValueError(
            f"cannot offer {offer!r:.100}: give a level, or a name and a bot as in mine=runs/first"
        )
    return name, offer.partition("=")[2]


def load_players(default: str, offers: Iterable[str], seed: int | None = None) -> dict[str, Player]:
    """The players by the names that a request may use. A built-in bot brings its personalities."""
    players: dict[str, Player] = {}
    for name, spec in [(DEFAULT, default), *map(_named, offers)]:
        styles = {name: Player(make_bot(spec, seed))}
        styles[name].warm_up()
        if isinstance(styles[name].bot, TableBot) and ":" not in name:
            for personality in PERSONALITIES:
                key = personality if name == DEFAULT else f"{name}:{personality}"
                styles[key] = Player(make_bot(with_personality(spec, personality), seed))
        for taken in styles.keys() & players.keys():
            raise ValueError(f"two bots are named {taken!r}: offer each once, under a name of its own")
        players |= styles
    return players
