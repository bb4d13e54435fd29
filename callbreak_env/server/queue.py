"""A slow bot's threads, and the bounded queue of requests that wait for one."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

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
