"""`callbreak eval`."""

from typing import Annotated

import typer

from callbreak_env.arena import evaluate
from callbreak_env.cli import arena_options as options


def command(
    bot: Annotated[str, typer.Argument(help=f"The bot to measure: {options.SPECS}.")],
    opponents: Annotated[
        list[str] | None,
        typer.Argument(help="One bot for the other three seats (normal unless given), or three."),
    ] = None,
    matches: options.Matches = None,
    precision: options.Precision = None,
    rules: options.RulesText = "standard",
    seed: options.Seed = 0,
    workers: options.Workers = 1,
    record: options.RecordPath = None,
    html: options.HtmlPath = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure a bot against three opponents, on the same deals from every seat.

    Example: callbreak eval hard normal --matches 2000 --rules tournament
    """
    settings = {"matches": matches, "precision": precision, "rules": rules, "seed": seed, "workers": workers}
    options.hold(evaluate, bot, opponents or "normal", **settings, record=record, html=html, as_json=as_json)
