"""`callbreak replay`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from callbreak_env.cards import STEPS
from callbreak_env.errors import whole_number
from callbreak_env.records import Record, read_records
from callbreak_env.records.record import to_line
from callbreak_env.render.text import position, transcript

HELP = "→ or Enter: next   ←: back   ↓ ↑: by trick   r R: by round   q: quit"
# How far each key goes. Arrows come in three spellings: two from terminals, and one from Windows.
STRIDES = {
    1: ("\r", "\n", " ", "n", "\x1b[C", "\x1bOC", "\xe0M"),
    -1: ("b", "\x7f", "\x1b[D", "\x1bOD", "\xe0K"),
    4: ("t", "\x1b[B", "\x1bOB", "\xe0P"),
    -4: ("T", "\x1b[A", "\x1bOA", "\xe0H"),
    STEPS: ("r",),
    -STEPS: ("R",),
}


def command(
    file: Annotated[Path, typer.Argument(help="Records, as written by --record or an env's record=.")],
    match: Annotated[int, typer.Option(help="Which match of the file, from 1.")] = 1,
    seat: Annotated[int | None, typer.Option(help="Show only what this seat saw, 0 to 3.")] = None,
    move: Annotated[int | None, typer.Option(help="Start after this many moves; a round has 56.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="Print the whole match, as when piped.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Check every match of the file, and count them.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the match, or the count, as JSON.")] = False,
) -> None:
    """Step through a saved match, or check a file of them.

    Example: callbreak replay games.jsonl --match 3 --seat 0
    """
    if check:
        count = _count(file)
        print(json.dumps({"matches": count}) if as_json else f"Legal matches: {count:,}. Wrong ones: none.")
        return
    viewer = None if seat is None else whole_number("--seat", seat, 0, 3)
    record = next(read_records(file, skip=whole_number("--match", match, 1) - 1), None)
    if record is None:
        raise ValueError(f"{file} has no match {match}: it holds {_count(file):,}")
    start = whole_number("--move", move or 0, 0, len(record.moves))
    if as_json:
        print(to_line(record))
    elif sys.stdin.isatty() and sys.stdout.isatty() and not whole:
        _browse(record, start, viewer)
    else:
        print(transcript(record, viewer) if whole or move is None else position(record, start, viewer))


def _count(file: Path) -> int:
    count = 0
    with Console(stderr=True).status("Checking") as status:
        for count, _ in enumerate(read_records(file), 1):
            if count % 1000 == 0:
                status.update(f"Checked {count:,} matches")
    return count


def _browse(record: Record, moves: int, viewer: int | None) -> None:
    console = Console()
    while True:
        console.clear()
        print(f"{position(record, moves, viewer)}\n\n{HELP}", flush=True)
        try:
            key = typer.getchar()
        except EOFError:
            return
        if key in ("q", "Q", "\x1b", ""):
            return
        for stride, keys in STRIDES.items():
            if key in keys:
                moves = min(max((moves // stride + 1) * stride, 0), len(record.moves))
