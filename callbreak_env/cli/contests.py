"""`callbreak eval`, `compare` and `league`."""

from functools import partial
from typing import Annotated

import typer

from callbreak_env import arena
from callbreak_env.cli.arena_options import SPECS, Contest, with_arena_options

Bots = Annotated[list[str], typer.Argument(help=f"Two bots or more, each {SPECS}.")]


@with_arena_options
def evaluate(
    bot: Annotated[str, typer.Argument(help=f"The bot to measure: {SPECS}.")],
    opponents: Annotated[
        list[str] | None,
        typer.Argument(help="One bot for the other three seats (normal unless given), or three."),
    ] = None,
) -> Contest:
    """Measure a bot against three opponents, on the same deals from every seat.

    Example: callbreak eval hard normal --matches 2000 --rules tournament
    """
    return partial(arena.evaluate, bot, opponents or "normal")


@with_arena_options
def compare(
    bots: Bots,
    against: Annotated[
        list[str] | None,
        typer.Option(help="The opponent (normal unless given). Give it once, or once a seat."),
    ] = None,
) -> Contest:
    """Tell whether the first bot is better than the others, with all of them on the same deals.

    Example: callbreak compare runs/new runs/old --against hard --precision 0.02
    """
    return partial(arena.compare, bots, against or "normal")


@with_arena_options
def league(bots: Bots) -> Contest:
    """Rate bots by playing each against three of every other.

    Example: callbreak league easy normal hard runs/first --html league.html
    """
    return partial(arena.league, bots)
