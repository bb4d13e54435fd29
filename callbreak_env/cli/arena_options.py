"""What `eval`, `compare`, `league` and `benchmark` share: their options, progress and output."""

import contextlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from typer import Option

from callbreak_env.arena import Benchmark, Result
from callbreak_env.arena.contests import MATCHES, planned_matches
from callbreak_env.cli.stopping import begin_grace
from callbreak_env.files import write_atomically
from callbreak_env.reports.spreadsheet import encoded

SPECS = "a level such as normal or hard:kiran, a checkpoint, run or ONNX file, package.module:name, or a URL"
Contest: TypeAlias = Callable[..., Result]
Workers = Annotated[int, Option(help="Processes to play in. The result is the same with any number.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of the tables.")]
R = TypeVar("R", Result, Benchmark)
_MATCHES = f"Matches for each line-up, four to a deal: {MATCHES} unless given, or a limit for --precision."


def check_output(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse, before the work, a path that cannot be written or that may hold something else."""
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write to {path}: name a file that ends in {suffixes[0]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The name is as long as a draft's, and a link is followed as it will be.
        tempfile.NamedTemporaryFile(prefix=path.name, dir=Path(os.path.realpath(path)).parent).close()
        if path.exists():
            path.open("ab").close()  # it may be read-only, or on Windows open in a spreadsheet
    except OSError as error:
        raise ValueError(f"cannot write to {path} ({error.strerror}): choose another path") from None


def with_arena_options(choose: Callable[..., Contest]) -> Callable[..., None]:
    """A command that takes the arguments of `choose` and the options of `hold`."""
    own, shared = (inspect.signature(function).parameters for function in (choose, hold))

    def command(**given: Any) -> None:
        hold(choose(**{name: given.pop(name) for name in own}), **given)

    command.__doc__ = choose.__doc__
    command.__signature__ = inspect.Signature([*own.values(), *list(shared.values())[1:]])  # type: ignore[attr-defined]
    return command


def hold(
    contest: Contest,
    matches: Annotated[int | None, Option(help=_MATCHES)] = None,
    precision: Annotated[
        float | None, Option(help="Play until the 95% intervals are within ± this margin.")
    ] = None,
    rules: Annotated[
        str, Option(help="standard, stars or tournament, and changes: stars,rounds=3")
    ] = "standard",
    seed: Annotated[int, Option(help="Fixes the deals and the bots' random choices.")] = 0,
    workers: Workers = 1,
    record: Annotated[Path | None, Option(help="Append the matches to this JSON Lines file.")] = None,
    html: Annotated[Path | None, Option(help="Write a report with plots to this file.")] = None,
    csv: Annotated[Path | None, Option(help="Write each bot's result on each deal to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a contest, and print and save its result."""
    if html is not None:
        check_output(html, (".html", ".htm"))
    if csv is not None:
        check_output(csv, (".csv",))
    if record is not None and record.absolute() in [path.absolute() for path in (html, csv) if path]:
        raise ValueError(f"the report would replace the records in {record}: give each a file of its own")
    settings = {"matches": matches, "precision": precision, "rules": rules, "seed": seed, "workers": workers}
    planned = planned_matches(matches, precision)

    def standing(result: Result) -> tuple[str, float]:
        too_wide = min(result.half_width / precision, planned) if precision else planned
        needed = result.matches * too_wide**2
        text = f"{result.matches:,} matches, ± {result.half_width:.3f}"
        return text, result.matches / max(min(needed, planned), result.matches)

    def show(result: Result) -> None:
        with contextlib.ExitStack() as anyway:  # a closed pipe or a full disk costs only its own output
            if html is not None:
                anyway.callback(lambda: write_atomically(html, result.as_html().encode()))
            if csv is not None:
                anyway.callback(lambda: write_atomically(csv, encoded(result.as_csv())))
            print(result.as_json() if as_json else result, flush=True)

    result = watch(partial(contest, **settings, record=record), standing, show)
    if precision and result.half_width > precision:
        print(f"The limit came before ± {precision} was reached: raise --matches.", file=sys.stderr)


def watch(play: Callable[..., R], standing: Callable[[R], tuple[str, float]], show: Callable[[R], None]) -> R:
    """Play with a progress bar, for which `standing` gives the text and the share done, and show the result.

    Whatever stops it early, show what there is of it."""
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, latest = bar.add_task("Playing", total=1), list[R]()

    def advance(result: R) -> None:
        latest[:] = [result]
        text, done = standing(result)
        bar.update(task, description=text, completed=done)

    try:
        with bar, contextlib.redirect_stdout(sys.stderr):  # what a bot prints must not spoil the JSON
            result = play(progress=advance)
        begin_grace()
    except BaseException:
        begin_grace()
        if latest:
            with contextlib.suppress(OSError):  # the terminal may be gone
                print(f"Stopped early: this is the result of {latest[0].matches:,} matches.", file=sys.stderr)
            show(latest[0])
        raise
    show(result)
    return result
