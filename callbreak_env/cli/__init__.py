"""The `callbreak` command."""

import io
import pkgutil
import sys

import typer

# Each subcommand's module and function. Only the module that is asked for gets imported.
COMMANDS = {
    "train": "train:command",
    "eval": "contests:evaluate",
    "compare": "contests:compare",
    "league": "contests:league",
    "plot": "plot:command",
    "play": "play:command",
    "replay": "replay:command",
    "serve": "serve:command",
    "export-web": "export_web:command",
}


def build_app(wanted: str | None = None) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Train, evaluate, serve and play Call Break bots.")(lambda: None)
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
