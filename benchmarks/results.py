"""Measure docs/results.md anew: each script here that has a `section` function gives a part of it.

    python benchmarks/results.py [NAME ...]

With names, only those scripts' parts are rewritten. The page is saved after each part.
"""

import contextlib
import importlib
import os
import platform
import re
import time
from pathlib import Path
from typing import Annotated

import typer

from callbreak_env.files import write_atomically
from callbreak_env.processes import Worker

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "results.md"
# The other parts go by name.
FIRST = ("strength", "search", "exploitability", "blunders", "varied", "habits", "environments")
OPENING = """# Results

`python benchmarks/results.py` measures this whole page anew on one machine, and with a script's name, that \
script's part alone.

A margin is a bot's points in a round less the mean of the other three seats'. Unless a part says otherwise, \
one bot plays three of another in duplicate five-round matches under the standard rules, on seeds that \
played no part in training or selection, and ± is a 95% interval. Winning 25% of matches is equal strength.

"""


def scripts() -> list[str]:
    found = [path.stem for path in HERE.glob("*.py") if "\ndef section(" in path.read_text("utf-8")]
    return [name for name in FIRST if name in found] + sorted(set(found) - set(FIRST))


def processor() -> str:
    with contextlib.suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()


def measure(name: str, brief: bool) -> str:
    """In a process of its own, so that no part's imports or threads touch another's timings."""

    def section(name: str) -> str:
        os.chdir(HERE.parent)
        return str(importlib.import_module(name).section(brief=brief))

    worker = Worker(section)
    try:
        text = worker(name)
    finally:
        worker.stop()
    command = f"python benchmarks/results.py {name}{' --brief' * brief}"
    return f"{text.strip()}\n\n*From `{command}`, on {os.cpu_count()} cores of {processor()}.*\n\n"


def store(page: Path, name: str, text: str) -> None:
    pieces = re.split(r"^<!-- (\w+) -->\n*", page.read_text("utf-8") if page.exists() else "", flags=re.M)
    parts = dict(zip(pieces[1::2], pieces[2::2], strict=True)) | {name: text}
    body = [f"<!-- {each} -->\n\n{parts.get(each, '')}".strip() for each in scripts()]
    write_atomically(page, (OPENING + "\n\n".join(body) + "\n").encode())


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Scripts, without .py. By default, all")] = None,
    brief: Annotated[bool, typer.Option(help="Take tiny samples, only to see that it runs")] = False,
    out: Annotated[Path, typer.Option(help="The page to write")] = PAGE,
) -> None:
    """Measure the page of results."""
    for name in set(names or ()) - set(scripts()):
        raise typer.BadParameter(f"{name} has no part of the page: give any of {', '.join(scripts())}")
    if brief and out.resolve() == PAGE:
        raise typer.BadParameter("--brief gives no real figures: write them to another file with --out")
    if not out.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {out.parent}", param_hint="--out")
    for name in names or scripts():
        start = time.monotonic()
        store(out, name, measure(name, brief))
        typer.echo(f"{name}: {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    typer.run(main)
