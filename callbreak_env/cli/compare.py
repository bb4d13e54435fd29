"""`callbreak compare`."""

from typing import Annotated

import typer

from callbreak_env.arena import compare
from callbreak_env.cli import arena_options as options


def command(
    bots: Annotated[list[str], typer.Argument(help=f"Two bots or more, each {options.SPECS}.")],
    against: Annotated[
        list[str] | None,
        typer.Option(help="The opponent (normal unless given). Give it once, or once a seat."),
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
    """Tell whether the first bot is better than the others, with all of them on the same deals.

    Example: callbreak compare runs/new runs/old --against hard --precision 0.02
    """
    settings = {"matches": matches, "precision": precision, "rules": rules, "seed": seed, "workers": workers}
    options.hold(compare, bots, against or "normal", **settings, record=record, html=html, as_json=as_json)
