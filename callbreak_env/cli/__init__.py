"""The `callbreak` command."""

import functools
import io
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from callbreak_env.arena.results import PACKAGE_VERSION
from callbreak_env.cli.stopping import STOP_SIGNALS, stop_signals
from callbreak_env.files import as_path
from callbreak_env.render.text import printable

# Each subcommand's module and function. Only the module that is asked for gets imported.
COMMANDS = {
    "train": "train:command",
    "eval": "evaluation:evaluate",
    "compare": "evaluation:compare",
    "league": "evaluation:league",
    "benchmark": "evaluation:benchmark",
    "exploit": "exploit:command",
    "dataset": "dataset:command",
    "plot": "evaluation:plot",
    "play": "play:command",
    "replay": "replay:command",
    "serve": "serve:command",
    "export-web": "export_web:command",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"callbreak-env {PACKAGE_VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """What may come before a subcommand."""


def _at_home(command: Callable[..., None]) -> Callable[..., None]:
    """Read `~` in every path: a shell leaves it as it is in `--html=~/a.html`, and always on Windows."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(**given | {name: as_path(path) for name, path in given.items() if isinstance(path, Path)})

    return run


def build_app(wanted: str | None = None) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Train, evaluate, serve and play Call Break bots.")(_options)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        app.command(name)(_at_home(pkgutil.resolve_name(f"{__name__}.{COMMANDS[name]}")))
    return app


def _as_message(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def main() -> None:
    """Run a command. Bad input, which the library raises as ValueError or OSError, gets one message."""
    wanted = sys.argv[1] if len(sys.argv) > 1 else None
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe of any encoding loses no ♠ or name, and one that has closed fails where Typer sees to it.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        # The server has no work to save, and a request would swallow the KeyboardInterrupt.
        with stop_signals(["SIGINT"] if wanted == "serve" else STOP_SIGNALS):
            build_app(wanted)(prog_name="callbreak")
    except KeyboardInterrupt:
        sys.exit(130)
    except (ValueError, OSError) as error:
        sys.exit(_as_message(f"Error: {error}"))
    except MemoryError:
        sys.exit("Error: the memory ran out: close other programs, or ask for less at once")
    except SystemExit as stop:
        sys.exit(_as_message(stop.code) if isinstance(stop.code, str) else stop.code)
