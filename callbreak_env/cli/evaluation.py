"""`callbreak eval`, `compare`, `league`, `benchmark` and `plot`, with their shared options and output."""

import contextlib
import glob
import inspect
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from typer import Argument, Option

from callbreak_env import arena
from callbreak_env.arena import Adaptation, Benchmark, Result, adaptation, suite
from callbreak_env.arena.contests import EVALUATION_SEED, MATCHES, planned_matches
from callbreak_env.arena.entrants import Groups
from callbreak_env.bots.pool import Opponents, is_one_bot
from callbreak_env.cli.progress import progress_bar
from callbreak_env.cli.stopping import begin_grace
from callbreak_env.files import write_atomically
from callbreak_env.render.text import printable
from callbreak_env.reports.report import Report
from callbreak_env.reports.runs import find_paths, group_runs, read_metrics, shared_clock

SPECS = "a level such as normal or hard:kiran, a checkpoint, run or ONNX file, package.module:name, or a URL"
Contest: TypeAlias = Callable[..., Result]
Workers = Annotated[int, Option(help="Processes to play in. The result is the same with any number.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of the tables.")]
R = TypeVar("R", bound=Report)
Html = Annotated[Path | None, Option(help="Write a report with plots to this file.")]
_MATCHES = f"Matches for each line-up, four to a deal: {MATCHES} unless given, or a limit for --precision."
_RULES = (
    "standard, stars or tournament, and changes: stars,rounds=3. "
    "Unless given, standard, or tournament if a stranger's server plays."
)
_SEED = (
    f"Fixes the deals and the bots' random choices. Unless given, it is {EVALUATION_SEED}, "
    "and --record leaves out the matches that its file already has."
)
_SUITE = (
    "strength: against easy, normal and hard-v1, under the three presets. "
    "adaptation: what it gains by the earlier rounds, against styles that are held out."
)
_HTML = (".html", ".htm")
_POOL = "a pool such as normal=3,hard=1"
_GROUPS = "NAME=BOT puts a bot, or all the paths that match, in a group of training seeds."
_RUNS = "Folders of training runs, or metrics files. NAME=PATH puts a run, or all that match, in a group."
_X = "What runs along the bottom: minutes, rounds or steps. The first that all runs log, unless given."
_TITLE = "Margin a round against three of normal"


def check_output(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse, before the work, a path that cannot be written or that may hold something else."""
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write to {path}: name a file that ends in {suffixes[0]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A link is followed as it will be.
        tempfile.NamedTemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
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
    rules: Annotated[str | None, Option(help=_RULES)] = None,
    seed: Annotated[int | None, Option(help=_SEED)] = None,
    workers: Workers = 1,
    record: Annotated[Path | None, Option(help="Append the matches to this JSON Lines file.")] = None,
    html: Html = None,
    csv: Annotated[Path | None, Option(help="Write each bot's result on each deal to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a contest, and print and save its result."""
    if html is not None:
        check_output(html, _HTML)
    if csv is not None:
        check_output(csv, (".csv",))
    if record is not None and record.resolve() in [path.resolve() for path in (html, csv) if path]:
        raise ValueError(f"the report would replace the records in {record}: give each a file of its own")
    settings = {"matches": matches, "precision": precision, "rules": rules, "seed": seed, "workers": workers}
    planned = planned_matches(matches, precision)

    def standing(result: Result) -> tuple[str, float]:
        too_wide = min(result.half_width / precision, planned) if precision else planned
        needed = result.matches * too_wide**2
        text = f"{result.matches:,} matches, ± {result.half_width:.3f}"
        return text, result.matches / max(min(needed, planned), result.matches)

    show = partial(_show, as_json=as_json, html=html, csv=csv)
    result = watch(partial(contest, **settings, record=record), standing, show)
    if precision and result.half_width > precision:
        print(f"The limit came before ± {precision} was reached: raise --matches.", file=sys.stderr)


def _show(result: Any, as_json: bool, html: Path | None, csv: Path | None = None) -> None:
    with contextlib.ExitStack() as anyway:  # a closed pipe or a full disk costs only its own output
        if html is not None:
            anyway.callback(lambda: _save(html, result.as_html().encode(), result.complete))
        if csv is not None:
            anyway.callback(lambda: _save(csv, _for_excel(result.as_csv()), result.complete))
        print(result.as_json() if as_json else result, flush=True)


def _save(path: Path, content: bytes, complete: bool) -> None:
    """Part of a result never replaces a file that is there: it goes beside it."""
    if not complete and path.is_file():
        path = path.with_suffix(f".unfinished{path.suffix}")
    write_atomically(path, content)
    if not complete:
        with contextlib.suppress(OSError):  # the terminal may be gone
            print(f"The unfinished result is in {printable(str(path))}", file=sys.stderr)


def _for_excel(text: str) -> bytes:
    """UTF-8, with a byte order mark where Excel needs one."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "backslashreplace")


def watch(play: Callable[..., R], standing: Callable[[R], tuple[str, float]], show: Callable[[R], None]) -> R:
    """Play with a progress bar, for which `standing` gives the text and the share done, and show the result.

    Whatever stops it early, show what there is of it."""
    bar = progress_bar()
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
                print(f"Stopped early: this is the result of {standing(latest[0])[0]}.", file=sys.stderr)
            show(latest[0])
        raise
    show(result)
    return result


def _opponents(given: list[str] | None) -> Opponents:
    """Three bots take a seat each. Weights make the arguments one pool, as a shell may split it."""
    if given and (len(given) == 1 or any("=" in text and not is_one_bot(text) for text in given)):
        return ",".join(given)
    return given or "normal"


def _groups(given: list[str]) -> Groups:
    """Bots, among which NAME=BOT, NAME=BOT,BOT and NAME=PATTERN add to the group of that name."""
    lone = [argument for argument in given if "=" not in argument or is_one_bot(argument)]
    if lone == given:
        return given
    groups: dict[str, list[str]] = {}
    for argument in given:
        name, _, members = argument.partition("=")
        if argument in lone:
            groups[argument] = [argument]
        elif name in lone:
            raise ValueError(f"{name!r} is both a bot and the name of a group: choose another name")
        else:
            parts = [members] if is_one_bot(members) else filter(None, members.split(","))
            groups.setdefault(name, []).extend(bot for part in parts for bot in _matching(part))
    return groups


def _matching(spec: str) -> list[str]:
    if is_one_bot(spec) or glob.escape(spec) == spec:
        return [spec]
    if not (paths := find_paths(spec)):
        raise ValueError(f"nothing matches {spec}: give the folders or files of a group's runs")
    return list(map(str, paths))


@with_arena_options
def evaluate(
    bot: Annotated[str, Argument(help=f"The bot to measure: {SPECS}.")],
    opponents: Annotated[
        list[str] | None,
        Argument(help=f"One bot for the other three seats (normal unless given), three, or {_POOL}."),
    ] = None,
) -> Contest:
    """Measure a bot against three opponents, on the same deals from every seat.

    Example: callbreak eval hard normal --matches 2000 --rules tournament
    """
    return partial(arena.evaluate, bot, _opponents(opponents))


@with_arena_options
def compare(
    bots: Annotated[list[str], Argument(help=f"Two bots or more, each {SPECS}. {_GROUPS}")],
    against: Annotated[
        list[str] | None,
        Option(help=f"The opponent (normal unless given), once or once a seat, or {_POOL}."),
    ] = None,
) -> Contest:
    """Tell whether the first bot is better than the others, with all of them on the same deals.

    Example: callbreak compare runs/new runs/old --against hard --precision 0.02

    Over training seeds: callbreak compare "new=runs/new-*" "old=runs/old-*"
    """
    return partial(arena.compare, _groups(bots), _opponents(against))


@with_arena_options
def league(bots: Annotated[list[str], Argument(help=f"Two bots or more, each {SPECS}.")]) -> Contest:
    """Rate bots by playing each against three of every other.

    Example: callbreak league easy normal hard runs/first --html league.html
    """
    return partial(arena.league, bots)


def benchmark(
    bot: Annotated[str, Argument(help=f"The bot to measure: {SPECS}.")],
    name: Annotated[str, Option("--suite", help=_SUITE)] = "strength",
    workers: Workers = 1,
    html: Html = None,
    as_json: AsJson = False,
) -> None:
    """Measure a bot on a fixed suite, so that studies can be compared.

    Example: callbreak benchmark runs/first --suite adaptation --json
    """
    if html is not None:
        check_output(html, _HTML)

    def standing(result: Benchmark | Adaptation) -> tuple[str, float]:
        adapts = isinstance(result, Adaptation)
        text = f"{result.matches:,} matches a cell, {getattr(result, 'gain', result.margin):+.3f}"
        return text, result.deals / (adaptation.DEALS if adapts else suite.DEALS)

    show = partial(_show, as_json=as_json, html=html)
    watch(partial(suite.benchmark, bot, name, workers=workers), standing, show)


def plot(
    runs: Annotated[list[str], Argument(help=_RUNS)],
    out: Annotated[Path, Option(help="The SVG file to write.")] = Path("curve.svg"),
    x: Annotated[str | None, Option(help=_X)] = None,
    apart: Annotated[bool, Option("--apart", help="Draw every run by itself.")] = False,
    title: Annotated[str, Option(help="What the margin is.")] = _TITLE,
) -> None:
    """Draw the learning curves of training runs, finished or not. Seeds of one setting share a mean.

    Example: callbreak plot runs/first runs/second "mine=logs/seed-*.jsonl" --out curve.svg
    """
    if not find_spec("matplotlib"):
        raise ValueError("plotting needs matplotlib: pip install 'callbreak-env[plot]'")
    from callbreak_env.reports.charts import learning_curves

    groups = group_runs(runs, apart)
    with warnings.catch_warnings(record=True, action="always") as left_out:
        metrics = {run: read_metrics(run) for group in groups.values() for run in group}
    for warning in left_out:
        print(f"Warning: {printable(str(warning.message))}", file=sys.stderr)
    drawn = {name: [metrics[run] for run in group] for name, group in groups.items()}
    picture = learning_curves(drawn, shared_clock(metrics, x), title)
    check_output(out, (".svg",))
    write_atomically(out, picture.encode())
    print(f"Wrote {printable(str(out))}")
