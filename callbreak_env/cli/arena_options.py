"""What `eval`, `compare` and `league` share: their options, progress and output."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from callbreak_env.arena import BotError, Result
from callbreak_env.arena.contests import MATCHES, planned_matches
from callbreak_env.files import write_atomically

SPECS = "a level such as normal or hard:kiran, a checkpoint or run, package.module:name, or a URL"
Matches = Annotated[
    int | None,
    typer.Option(
        help=f"Matches for each line-up, four to a deal: {MATCHES} unless given, or a limit for --precision."
    ),
]
Precision = Annotated[
    float | None, typer.Option(help="Play until the 95% intervals are within ± this margin.")
]
RulesText = Annotated[str, typer.Option(help="standard, stars or tournament, and changes: stars,rounds=3")]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the bots' random choices.")]
Workers = Annotated[int, typer.Option(help="Processes to play in. The result is the same with any number.")]
RecordPath = Annotated[Path | None, typer.Option(help="Append the matches to this JSON Lines file.")]
HtmlPath = Annotated[Path | None, typer.Option(help="Write a report with plots to this file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")]


def check_output(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse, before the work, a path that cannot be written or that may hold something else."""
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write to {path}: name a file that ends in {suffixes[0]}")
    path.parent.mkdir(parents=True, exist_ok=True)


def hold(
    contest: Callable[..., Result], *bots: Any, html: Path | None, as_json: bool, **settings: Any
) -> None:
    """Run a contest and show its result. After Ctrl-C or a bot's failure, show what there is of it."""
    if html is not None:
        check_output(html, (".html", ".htm"))
    precision = settings["precision"]
    planned = planned_matches(settings["matches"], precision)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, latest = bar.add_task("Playing", total=planned), list[Result]()

    def advance(result: Result) -> None:
        latest[:] = [result]
        needed = result.matches * (result.reach / precision) ** 2 if precision else planned
        text = f"{result.matches:,} matches, ± {result.reach:.3f}"
        bar.update(task, description=text, completed=result.matches, total=min(needed, planned))

    try:
        with bar, contextlib.redirect_stdout(sys.stderr):  # what a bot prints must not spoil the JSON
            result = contest(*bots, **settings, progress=advance)
    except (BotError, ChildProcessError, KeyboardInterrupt):
        if latest:
            print(f"Stopped early: this is the result of {latest[0].matches:,} matches.", file=sys.stderr)
            _show(latest[0], html, as_json)
        raise
    _show(result, html, as_json)
    if precision and result.reach > precision:
        print(f"The limit came before ± {precision} was reached: raise --matches.", file=sys.stderr)


def _show(result: Result, html: Path | None, as_json: bool) -> None:
    print(result.as_json() if as_json else result, flush=True)
    if html is not None:
        write_atomically(html, result.as_html().encode())
