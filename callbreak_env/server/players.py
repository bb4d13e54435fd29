"""The bots that the operator loaded, and how each is run without holding up the other requests."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from callbreak_env.bots import Bot, ask, make_bot
from callbreak_env.bots.base import is_built_in, is_timed
from callbreak_env.bots.built_in import RandomBot, RuleBot
from callbreak_env.bots.lookup import LEVELS, PERSONALITIES, with_personality
from callbreak_env.bots.memory import SeatTracker
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.onnx import OnnxBot
from callbreak_env.coach.advice import Advice, advice_at
from callbreak_env.game.positions import read_position
from callbreak_env.game.views import Views

MAX_WAITING = 32

T = TypeVar("T")
Leaving: TypeAlias = Callable[[], Awaitable[object]]  # it ends when the client has gone


class Busy(Exception):
    """The request gets no thread."""


class Gone(Exception):
    """Nobody waits for the answer any more."""


class Queue:
    """Requests wait here and not in the executor, whose own queue has no bound and keeps cancelled work."""

    def __init__(self, threads: int) -> None:
        self._threads, self._free, self.waiting = ThreadPoolExecutor(threads), asyncio.Semaphore(threads), 0

    async def run(self, work: Callable[[], T], leaving: Leaving, patience: float | None = None) -> T:
        """The result of `work`, which must get a thread within `patience` seconds."""
        gone = asyncio.ensure_future(leaving())
        await asyncio.wait([gone], timeout=0)  # a client may have hung up right behind its request
        if gone.done():
            raise Gone
        served = asyncio.create_task(self._serve(work, patience))
        try:
            await asyncio.wait([served, gone], return_when=asyncio.FIRST_COMPLETED)
            if not served.done():
                raise Gone
            return served.result()
        finally:
            served.cancel()
            gone.cancel()

    async def _serve(self, work: Callable[[], T], patience: float | None) -> T:
        if self.waiting >= MAX_WAITING:
            raise Busy
        self.waiting += 1
        try:
            async with asyncio.timeout(patience):
                await self._free.acquire()
        except TimeoutError:
            raise Busy from None
        finally:
            self.waiting -= 1
        # A thread cannot be stopped, so it stays taken until its work ends, even if the client goes.
        running = asyncio.get_running_loop().run_in_executor(self._threads, work)
        running.add_done_callback(lambda _: self._free.release())
        return await asyncio.shield(running)


DEFAULT = "default"
SEARCHES = 2  # that a bot runs at once: more would crowd the other requests out of the GIL
_QUICK = (NeuralBot, RuleBot, RandomBot)  # these answer sooner than a thread can wake
_LONE = np.zeros(1, np.int64)  # the row of the only table
# Seat 0's hand, the calls and the cards played: a call, and a lead and an ending that `expert` searches.
_WARM_UPS = (
    ("AS 9S 4S KH 8H 3H QD 7D 2D JC 9C 6C 3C", [None] * 4, ""),
    ("AS 9S 4S KH 8H 3H QD 7D 2D JC 9C 6C 3C", [3] * 4, ""),
    (
        "TC JC QH",
        [2, 2, 1, 6],
        "7H KH 4H 3H 6D 7D AD 3D KS 4S 7S 2S 8D QD 4D 5D 8S JS 5S AS 2D "
        "KD QS JD 2C 8C QC AC 8H AH 5H 3S TS 7C 2H 9S 9D TH 9H 6H 6S",
    ),
)


class ServedBot:
    """Slow work goes through `queue`, which is the bot's own unless given."""

    def __init__(self, bot: Bot, queue: Queue | None = None) -> None:
        self.bot = bot
        # A user's own bot may not expect threads, so it gets one request at a time.
        self.queue = queue or Queue(SEARCHES if is_built_in(bot) else 1)

    async def move(self, view: Views, seconds: float, leaving: Leaving) -> int:
        if type(self.bot) in _QUICK:
            return int(ask(self.bot, view)[0])
        deadline, timed = time.monotonic() + seconds, is_timed(self.bot)
        try:
            patience = seconds if timed else None
            return await self.queue.run(lambda: self._move_by(view, deadline), leaving, patience)
        except Busy:
            if not timed:
                raise
        return self._move_by(view, 0.0)  # no thread came free in time, so it answers without a search

    async def move_after(self, turns: Iterable[Views], leaving: Leaving) -> int:
        """The move at the last of a seat's turns, however long it takes. The server keeps nothing, so a bot
        that remembers lives through the others again."""

        def work() -> int:
            tracker = SeatTracker(1)
            for view in turns:
                seats = tracker.seats_for(self.bot, _LONE, view)
                action = ask(self.bot, view, batched=seats is not None, seats=seats)
            return int(action[0])

        return await self.queue.run(work, leaving)

    async def advice(self, view: Views, costs: bool, leaving: Leaving) -> Advice:
        if type(self.bot) in _QUICK and not costs:
            return advice_at(view, self.bot)
        return await self.queue.run(lambda: advice_at(view, self.bot, costs), leaving)

    def warm_up(self) -> None:
        """Compile or load all that the bot runs, so that no request waits for it."""
        if is_built_in(self.bot):
            for hand, calls, played in _WARM_UPS:
                view = read_position(hand, 0, 0, calls, played, [0] * 4, 1, None)
                advice_at(view, self.bot, costs=True)
                self._move_by(view, time.monotonic() + 0.01)

    def _move_by(self, view: Views, deadline: float) -> int:
        return int(ask(self.bot, view, batched=False, seconds=max(deadline - time.monotonic(), 0.0))[0])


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


def name_at_the_table(spec: str) -> str | None:
    """What the page calls the served bot, with no folder or address. None for `hard`, which the page has."""
    if spec.strip().lower() == "hard":
        return None
    return "outside bot" if "://" in spec else Path(spec.strip()).resolve().name


def _load(spec: str, seed: int) -> Bot:
    bot = make_bot(spec, seed)
    if isinstance(bot, OnnxBot):
        bot.network.name = "this network"  # in place of its path, as requests see its errors
    return bot


def load_players(default: str, offers: Iterable[str], seed: int = 0) -> dict[str, ServedBot]:
    """The players by the names that a request may use. A built-in bot brings its personalities."""
    players: dict[str, ServedBot] = {}
    for name, spec in [(DEFAULT, default), *map(_named, offers)]:
        styles = {name: ServedBot(_load(spec, seed))}
        styles[name].warm_up()
        if is_built_in(styles[name].bot) and ":" not in name:
            for personality in PERSONALITIES:
                key = personality if name == DEFAULT else f"{name}:{personality}"
                styles[key] = ServedBot(_load(with_personality(spec, personality), seed), styles[name].queue)
        for taken in styles.keys() & players.keys():
            raise ValueError(f"two bots are named {taken!r}: offer each once, under a name of its own")
        players |= styles
    return players
