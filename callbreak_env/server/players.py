"""The bots that the operator loaded, and how each is run without holding up the other requests."""

import asyncio
import re
import time
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor

from callbreak_env.advice import Advice, advice_at, move_of, read_position, with_personality
from callbreak_env.bots import Bot, make_bot
from callbreak_env.bots.base import TableBot
from callbreak_env.bots.lookup import LEVELS, PERSONALITIES
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.rule_based import RandomBot, RuleBot
from callbreak_env.kernel.table import Array

DEFAULT = "default"
SEARCHES = 2  # that a bot runs at once: more would crowd the other requests out of the GIL
_QUICK = (NeuralBot, RuleBot, RandomBot)  # these answer sooner than a thread can wake
# Seat 0's hand, the calls and the cards played: a call, and an ending that `expert` has to search.
_WARM_UPS = (
    ("AS 9S 4S KH 8H 3H QD 7D 2D JC 9C 6C 3C", [None] * 4, ""),
    (
        "TC JC QH",
        [2, 2, 1, 6],
        "7H KH 4H 3H 6D 7D AD 3D KS 4S 7S 2S 8D QD 4D 5D 8S JS 5S AS 2D "
        "KD QS JD 2C 8C QC AC 8H AH 5H 3S TS 7C 2H 9S 9D TH 9H 6H 6S",
    ),
)


class Player:
    """A bot that may be slow runs in `threads`, which are its own unless given."""

    def __init__(self, bot: Bot, threads: Executor | None = None) -> None:
        self.bot = bot
        # A user's own bot may not expect threads, so it gets one request at a time.
        self.threads = threads or ThreadPoolExecutor(SEARCHES if isinstance(bot, TableBot) else 1)

    async def move(self, table: Array, seconds: float) -> int:
        if type(self.bot) in _QUICK:
            return move_of(self.bot, table)
        deadline = time.monotonic() + seconds
        queued = self.threads.submit(self._move_by, table, deadline)
        answer = asyncio.wrap_future(queued)
        if hasattr(self.bot, "decide_within"):
            await asyncio.wait([answer], timeout=seconds)
            if queued.cancel():  # no thread came free in time, so it answers without a search
                return self._move_by(table, 0.0)
        return await answer

    async def advice(self, table: Array) -> Advice:
        if type(self.bot) in _QUICK:
            return advice_at(table, self.bot)
        return await asyncio.wrap_future(self.threads.submit(advice_at, table, self.bot))

    def warm_up(self) -> None:
        """Compile or load all that the bot runs, so that no request waits for it."""
        if isinstance(self.bot, TableBot):
            for hand, calls, played in _WARM_UPS:
                table = read_position(hand, 0, 0, calls, played, [0] * 4, 1, None)
                advice_at(table, self.bot)
                self._move_by(table, time.monotonic() + 0.01)

    def _move_by(self, table: Array, deadline: float) -> int:
        if hasattr(self.bot, "decide_within"):
            return int(self.bot.decide_within(table, max(deadline - time.monotonic(), 0.0))[0])
        return move_of(self.bot, table)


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
                styles[key] = Player(
                    make_bot(with_personality(spec, personality), seed), styles[name].threads
                )
        for taken in styles.keys() & players.keys():
            raise ValueError(f"two bots are named {taken!r}: offer each once, under a name of its own")
        players |= styles
    return players
