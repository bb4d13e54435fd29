"""`callbreak benchmark`."""

from functools import partial
from typing import Annotated

import typer

from callbreak_env.arena import Benchmark, suite
from callbreak_env.cli.arena_options import SPECS, AsJson, Workers, watch


def command(
    bot: Annotated[str, typer.Argument(help=f"The bot to measure: {SPECS}.")],
    workers: Workers = 1,
    as_json: AsJson = False,
) -> None:
    """Measure a bot on a fixed suite: against easy, normal and hard-v1, under the three presets.

    Example: callbreak benchmark runs/first --json
    """

    def standing(result: Benchmark) -> tuple[str, float]:
        return f"{result.matches:,} matches a cell, {result.margin:+.3f}", result.deals / suite.DEALS

    def show(result: Benchmark) -> None:
        print(result.as_json() if as_json else result, flush=True)

    watch(partial(suite.benchmark, bot, workers=workers), standing, show)
