"""Blocks of deals, played here or in other processes, and always handed back in order."""

import functools
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from itertools import count
from typing import Any

from threadpoolctl import ThreadpoolController

from callbreak_env.arena.duplicate import Block, Contest

SMALLEST_BLOCK, LARGEST_BLOCK = 16, 128
MAX_WORKERS = 256


def blocks(deals: int, serial: bool) -> Iterator[range]:
    """Small blocks first, so that slow bots soon show a result; then large ones, which fast bots need."""
    start = 0
    for number in count():
        size = 1 if serial else min(SMALLEST_BLOCK << min(number // 2, 16), LARGEST_BLOCK)
        yield range(start, min(start + size, deals))
        if (start := start + size) >= deals:
            return


def play_blocks(contests: Sequence[Contest], deals: int, workers: int) -> Generator[list[Block], None, None]:
    """For each block of deals, what every line-up of every contest did on it."""
    serial = any(contest.serial for contest in contests)
    ranges = blocks(deals, serial)
    if workers == 1 or serial or deals <= SMALLEST_BLOCK:
        yield from (_play(contests, block) for block in ranges)
    else:
        yield from _in_processes(contests, ranges, workers)


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController()


def _play(contests: Sequence[Contest], deals: range) -> list[Block]:
    with _libraries().limit(limits=1, user_api="blas"):  # a worker is one core, and sums in one order
        return [block for contest in contests for block in contest.play(deals)]


def _in_processes(
    contests: Sequence[Contest], ranges: Iterable[range], workers: int
) -> Iterator[list[Block]]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    import cloudpickle

    try:
        packed = cloudpickle.dumps(contests)
    except Exception as error:
        raise ValueError(
            f"a bot cannot be sent to other processes ({error}): "
            "give it as package.module:name, or use one worker"
        ) from error
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pending: deque[Future[list[Block]]] = deque()
    with lifeline, ProcessPoolExecutor(workers, context, _start_worker, (lifeline,)) as pool, held:
        try:
            for block in ranges:
                pending.append(pool.submit(_play_packed, packed, block))
                if len(pending) >= 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
            pool.shutdown()
        except BrokenExecutor:
            raise ChildProcessError(
                "a worker died. A script must call the arena under `if __name__ == '__main__':`; "
                "if it does, run with one worker to see the cause"
            ) from None


def _start_worker(lifeline: Any) -> None:
    """A worker leaves Ctrl-C to its parent, and ends as soon as that lets go of it or dies."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


_unpack = functools.lru_cache(1)(pickle.loads)


def _play_packed(packed: bytes, deals: range) -> list[Block]:
    return _play(_unpack(packed), deals)
