"""`callbreak league`."""

from typing import Annotated

import typer

from callbreak_env.arena import league
from callbreak_env.cli import arena_options as options


def command(
    bots: Annotated[list[str], typer.Argument(help=f"Two bots or more, each {options.SPECS}.")],
    matches: options.Matches = None,
    precision: options.Precision = None,
    rules: options.RulesText = "standard",
    seed: options.Seed = 0,
    workers: options.Workers = 1,
    record: options.RecordPath = None,
    html: options.HtmlPath = None,
    as_json: options.AsJson = False,
) -> None:
    """Rate bots by playing each against three of every other.

    Example: callbreak league easy normal hard runs/first --html league.html
    """
    settings = {"matches": matches, "precision": precision, "rules": rules, "seed": seed, "workers": workers}
    options.hold(league, bots, **settings, record=record, html=html, as_json=as_json)
