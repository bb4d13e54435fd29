"""`callbreak plot`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from callbreak_env.cli.arena_options import check_output
from callbreak_env.files import write_atomically
from callbreak_env.render.text import printable
from callbreak_env.reports.groups import group_runs

_RUNS = "Folders of training runs, or metrics files. NAME=PATH puts a run, or all that match, in a group."
_X = "What runs along the bottom: minutes, rounds or steps. The first that all runs log, unless given."
_TITLE = "Margin a round against three of normal"


def command(
    runs: Annotated[list[str], typer.Argument(help=_RUNS)],
    out: Annotated[Path, typer.Option(help="The SVG file to write.")] = Path("curve.svg"),
    x: Annotated[str | None, typer.Option(help=_X)] = None,
    apart: Annotated[bool, typer.Option("--apart", help="Draw every run by itself.")] = False,
    title: Annotated[str, typer.Option(help="What the margin is.")] = _TITLE,
) -> None:
    """Draw the learning curves of training runs, finished or not. Seeds of one setting share a mean.

    Example: callbreak plot runs/first runs/second "mine=logs/seed-*.jsonl" --out curve.svg
    """
    if not find_spec("matplotlib"):
        raise ValueError("plotting needs matplotlib: pip install 'callbreak-env[plot]'")
    from callbreak_env.reports.curves import learning_curves, read_metrics, shared_clock

    groups = group_runs(runs, apart)
    metrics = {run: read_metrics(run) for group in groups.values() for run in group}
    drawn = {name: [metrics[run] for run in group] for name, group in groups.items()}
    picture = learning_curves(drawn, shared_clock(metrics, x), title)
    check_output(out, (".svg",))
    write_atomically(out, picture.encode())
    print(f"Wrote {printable(str(out))}")
