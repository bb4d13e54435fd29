"""The bots that the operator loaded, and how each is run without holding up the other requests."""

import asyncio
import hashlib
import math
import re
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias, TypeVar

from callbreak_env.bots import Bot, make_bot
from callbreak_env.bots.custom import OwnBot, as_player
from callbreak_env.bots.lookup import LEVELS, PERSONALITIES, is_outside, name_of, with_personality
from callbreak_env.bots.neural import RatingBot
from callbreak_env.bots.onnx import OnnxBot, trial_views
from callbreak_env.coach.advice import Advice, advice_at
from callbreak_env.game.players import Turn
from callbreak_env.game.positions import read_position
from callbreak_env.game.recall import move_in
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
    """Slow work goes through `queue`, which is the bot's own unless given. A pure bot answers sooner than a
    thread can wake."""

    def __init__(self, bot: Bot, queue: Queue | None = None, ours: bool = True) -> None:
        self.bot = as_player(bot)
        self.ours = ours and not isinstance(self.bot, OwnBot)
        # A user's own bot may not expect threads, so it gets one request at a time.
        self.queue = queue or Queue(SEARCHES if self.ours else 1)

    async def move(self, view: Views, seconds: float, leaving: Leaving) -> int:
        """`seconds` may be infinite, and a search then has its usual budget."""
        turn, timed = Turn(deadline=time.monotonic() + seconds), self.bot.searches and seconds < math.inf
        if self.bot.pure:
            return move_in(view, self.bot, turn)
        try:
            return await self.queue.run(
                lambda: move_in(view, self.bot, turn), leaving, seconds if timed else None
            )
        except Busy:
            if not timed:
                raise
        return move_in(view, self.bot, Turn(deadline=0))  # no thread came free in time, so there is no search

    async def advice(self, view: Views, costs: bool, opponents: str, leaving: Leaving) -> Advice:
        if self.bot.pure and not costs:
            return advice_at(view, self.bot)
        return await self.queue.run(lambda: advice_at(view, self.bot, costs, opponents), leaving)

    def warm_up(self) -> None:
        """Compile or load all that the bot runs, so that no request waits for it."""
        if self.ours:
            for hand, calls, played in _WARM_UPS:
                view = read_position(hand, 0, 0, calls, played, [0] * 4, 1, None)
                advice_at(view, self.bot, costs=True)
                move_in(view, self.bot, Turn(deadline=time.monotonic() + 0.01))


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


def _identity(spec: str, bot: Bot) -> str:
    """What tells a bot from others of its name, and stays the same when the server starts again."""
    if "://" in spec:  # with a secret, or guesses at the address could be checked against the mark
        return f"{spec} {Path(__file__).stat().st_mtime_ns}"
    if isinstance(bot, RatingBot):
        return str(bot.rate(trial_views())[1].round(2).tolist())
    if is_outside(spec):
        return Path(sys.modules[spec.partition(":")[0]].__file__ or "").read_bytes().hex()
    return name_of(bot)  # which has its seed


def name_at_the_table(spec: str, bot: Bot) -> str | None:
    """What the page calls the served bot, with no folder or address, as in `best.onnx #3f9a1c`. Another bot
    of that name gets another mark. None for `hard`, which the page has."""
    spec = spec.strip()
    if spec.lower() == "hard":
        return None
    if spec.lower().partition(":")[0] in set(LEVELS) - {"varied"}:  # whose style comes from the seed
        return spec
    name = "outside bot" if "://" in spec else Path(spec).resolve().name
    return f"{name} #{hashlib.sha256(_identity(spec, bot).encode()).hexdigest()[:6]}"


def _load(spec: str, seed: int) -> Bot:
    bot = make_bot(spec, seed)
    if isinstance(bot, OnnxBot):
        bot.title = bot.network.name = "this network"  # in place of its path, as requests see its errors
    return bot


def load_players(default: str, offers: Iterable[str], seed: int = 0) -> dict[str, ServedBot]:
    """The players by the names that a request may use. A built-in bot brings its personalities."""
    players: dict[str, ServedBot] = {}
    for name, spec in [(DEFAULT, default), *map(_named, offers)]:
        styles = {name: ServedBot(_load(spec, seed), ours=not is_outside(spec))}
        styles[name].warm_up()
        if styles[name].ours and name.partition(":")[2].rpartition(":")[2] not in PERSONALITIES:
            for personality in PERSONALITIES:
                key = personality if name == DEFAULT else f"{name}:{personality}"
                styles[key] = ServedBot(_load(with_personality(spec, personality), seed), styles[name].queue)
        for taken in styles.keys() & players.keys():
            raise ValueError(f"two bots are named {taken!r}: offer each once, under a name of its own")
        players |= styles
    return players
