"""`callbreak play`."""

import contextlib
import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from callbreak_env.bots import make_bot, player_for
from callbreak_env.bots.lookup import with_personality
from callbreak_env.bots.network import check_reads
from callbreak_env.cli.stopping import begin_grace
from callbreak_env.game.game import Game
from callbreak_env.records import Record
from callbreak_env.records.storage import append_records, prepare_to_append
from callbreak_env.render.text import printable
from callbreak_env.search.judgement import OPPONENTS
from callbreak_env.terminal import NAMES, Match


def command(
    level: Annotated[
        str, typer.Option(help="How the three play: easy, normal, hard, expert, mine.onnx, or any bot spec.")
    ] = "hard",
    rules: Annotated[
        str | None, typer.Option(help="A preset, or text like stars,rounds=3.", show_default="standard")
    ] = None,
    record: Annotated[Path, typer.Option(help="The match is added to this file.")] = Path("matches.jsonl"),
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the deals and the bots' luck.")] = None,
    pause: Annotated[float, typer.Option(min=0, max=10, help="Seconds before each bot's move.")] = 0.4,
) -> None:
    """Play a match in the terminal against Pasang, Kiran and Maya. Type hint, score, help or quit."""
    player = player_for(level)  # so that a mistake is reported in the words that were typed
    game = Game(rules or player.usual_rules, seed=seed)
    check_reads(player, game.rules)
    bots = [
        make_bot(with_personality(level, name.lower()), None if seed is None else seed + seat)
        for seat, name in enumerate(NAMES[1:])
    ]
    path = prepare_to_append(record)  # now, rather than after a whole match
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline=None)

    console = Console(markup=False, highlight=False, emoji=False)
    known = level.strip().lower().partition(":")[0]
    match = Match(game, bots, console, pause * console.is_terminal, known if known in OPPONENTS else "hard")
    try:
        with contextlib.suppress(EOFError):
            match.play()
        begin_grace()  # on Windows, Ctrl-C may end the input first, and interrupt a moment later
    except KeyboardInterrupt:
        pass
    finally:
        append_records(path, [Record.from_game(game, NAMES)])
    saved = "the match" if game.over else "the match so far"
    console.print(f"\nSaved {saved} in {printable(str(record))}", soft_wrap=True)
