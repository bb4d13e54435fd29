"""The `callbreak` command."""

import io
import pkgutil
import sys
from typing import Annotated

import typer

from callbreak_env.reports.version import PACKAGE_VERSION

# Each subcommand's module and function. Only the module that is asked for gets imported.
COMMANDS = {
    "train": "train:command",
    "eval": "contests:evaluate",
    "compare": "contests:compare",
    "league": "contests:league",
    "benchmark": "benchmark:command",
    "plot": "plot:command",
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


def build_app(wanted: str | None = None) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Train, evaluate, serve and play Call Break bots.")(_options)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        app.command(name)(pkgutil.resolve_name(f"{__name__}.{COMMANDS[name]}"))
    return app


def main() -> None:
    """Run a command. Bad input, which the library raises as ValueError or OSError, gets one message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII pipe must not lose results over a ± or a ♠
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="callbreak")
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
