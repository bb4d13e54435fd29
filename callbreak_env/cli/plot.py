"""`callbreak plot`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from callbreak_env.cli.arena_options import check_output
from callbreak_env.files import write_atomically
from callbreak_env.render.text import printable


def command(
    runs: Annotated[list[Path], typer.Argument(help="Folders of training runs, or their metrics.jsonl.")],
    out: Annotated[Path, typer.Option(help="The SVG file to write.")] = Path("curve.svg"),
    x: Annotated[str, typer.Option(help="What runs along the bottom: minutes or rounds.")] = "minutes",
) -> None:
    """Draw the learning curves of training runs, finished or not.

    Example: callbreak plot runs/first runs/second --out curve.svg
    """
    if not find_spec("matplotlib"):
        raise ValueError("plotting needs matplotlib: pip install 'callbreak-env[plot]'")
    from callbreak_env.reports.curves import learning_curves, read_metrics

    picture = learning_curves({str(run): read_metrics(run) for run in runs}, x)
    check_output(out, (".svg",))
    write_atomically(out, picture.encode())
    print(f"Wrote {printable(str(out))}")
