"""Blocks of deals, played here or in other processes, and always handed back in order."""

import functools
from collections.abc import Generator, Iterable, Iterator, Sequence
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
    import cloudpickle

    from callbreak_env.arena.processes import map_in_processes

    try:
        packed = cloudpickle.dumps(functools.partial(_play, contests))
    except Exception as error:
        raise ValueError(
            f"a bot cannot be sent to other processes ({error}): "
            "give it as package.module:name, or use one worker"
        ) from error
    yield from map_in_processes(packed, ranges, workers)
