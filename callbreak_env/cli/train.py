"""`callbreak train`. Its flags are the fields of the trainer's config."""

import contextlib
import dataclasses
import inspect
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from callbreak_env.policy.checkpoint import NEWEST, checkpoint_of, shipped, standing
from callbreak_training.config import (
    BUDGETS,
    BY_PLAYOUTS,
    FINE_TUNING,
    Config,
    kind_of,
    outside_settings,
    read_settings,
    require_arguments,
)


class _Display:
    """A live bar, under one line for each evaluation."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.progress = Progress(
            TimeElapsedColumn(),
            BarColumn(20),
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            transient=True,
        )
        self.task = self.progress.add_task("starting; a first run also compiles the game", total=None)
        self.last: dict[str, float] = {}

    def __call__(self, metrics: dict[str, float]) -> None:
        if self.heading and not self.last:
            self.progress.console.print(self.heading, highlight=False, soft_wrap=True)
        now = self.last = self.last | metrics
        budget, count = ("steps", "steps") if "total_steps" in now else ("minutes", "rounds")
        done = f"{now['minutes']:5.1f} min {now[count]:>11,} {count}"
        speed = f"{done} {now.get('rounds_a_second', 0) * now[count] / now['rounds']:>7,.0f}/s"
        self.progress.update(
            self.task, completed=now[budget], total=now[f"total_{budget}"], description=speed
        )
        if "margin" in metrics:
            strength = f"{now['margin']:+.2f} ± {1.96 * now['margin_error']:.2f} against normal"
            self.progress.console.print(f"{done}  {strength}, wins {now['wins']:.0%}", highlight=False)

    def close(self) -> None:
        self.progress.live.stop()  # the progress's own stop leaves an empty line in a file


def _quoted(word: object) -> str:
    """As the platform's shell reads it."""
    return subprocess.list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))


def _choices(config: Config) -> str:
    """Which defaults a new run takes, and the settings that this decides."""
    used, given = config.in_use(), config.given()
    chosen = [f"{name} {used[name]}" for name in ("method", *FINE_TUNING) if name in used.keys() - given]
    if used["fine_tune"]:
        return f"Fine-tuning (--no-fine-tune for untrained weights): {', '.join(chosen) or 'as set'}"
    return f"Training from scratch (--fine-tune for a trained policy): {', '.join(chosen) or 'as set'}"


def _how_to_go_on(out: Path, settings: dict[str, Any]) -> str:
    if not (out / "config.toml").exists():
        return "Stopped before the run began."
    again = "".join(f" --{name} {_quoted(value)}" for name, value in outside_settings(settings).items())
    return f"Stopped. Go on with: callbreak train --resume --out {_quoted(out)}{again}"


def _closing_line(out: Path, plays: int, trained: bool) -> str:
    last = standing(out / NEWEST)[0]
    which = "its last" if plays >= last else f"as those of step {last:,} were shown to be weaker"
    ending = "Finished" if trained else "The budget, which is a total, was already spent"
    advice = f"Try: callbreak eval {_quoted(out)} normal"
    return f"{ending}. The run plays the weights of step {plays:,}, {which}. {advice}"


def _train(out: Path, resume: bool, settings: dict[str, Any], display: _Display) -> None:
    try:
        from callbreak_training.run import Run, TrainingError

        run = Run(out)  # refuse what can be refused before torch's slow import
        run.require_writable()
        run.adjusted_config(settings) if resume else run.require_unused()
        display.progress.start()
        from callbreak_training.trainer import train
    except ModuleNotFoundError as error:
        raise ValueError(
            f"training needs {error.name}: install the `train` extra with pip install 'callbreak-env[train]'"
        ) from None
    try:
        train(out, resume=resume, on_progress=display, **settings)
    except TrainingError as error:
        raise ValueError(error) from None


def command(
    out: Annotated[
        Path | None, typer.Option(help="The run's folder", show_default="runs/<date and time>")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings; flags override it")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the last metrics as JSON")] = False,
    **flags: Any,
) -> None:
    """Train a policy by self-play. Ctrl-C saves and stops."""
    settings = read_settings(config) if config else {}
    flags = {name: value for name, value in flags.items() if value is not None}
    for filed, flag in (("minutes", "steps"), ("steps", "minutes")):
        if filed in settings and flag in flags:
            raise ValueError(
                f"{config} sets {filed} and you gave --{flag}, but a run has one budget: "
                f"use --{filed} instead, or take {filed} out of the file"
            )
    if config:
        require_arguments(config, settings, flags)
    settings |= flags
    heading = (
        "" if resume else _choices(Config(**settings))
    )  # which refuses a typo before torch's slow import
    if resume and out is None:
        raise ValueError("--resume needs the run's folder: give it with --out")
    out = out or Path("runs", time.strftime("%Y%m%d-%H%M%S"))
    display = _Display(heading)
    try:
        with contextlib.closing(display):
            _train(out, resume, settings, display)
    except KeyboardInterrupt:
        typer.echo(_how_to_go_on(out, settings), err=True)
        raise typer.Exit(130) from None
    plays = standing(checkpoint_of(out))[0]
    summary = {"run": str(out), **display.last, "plays_step": plays}
    typer.echo(json.dumps(summary) if as_json else _closing_line(out, plays, bool(display.last)))


def best_response(out: Path, **flags: Any) -> None:
    """`command`, with the shipped settings for a best response but for their budget."""
    settings = read_settings(shipped("best-response").with_suffix(".toml"))
    command(out, **{name: value for name, value in settings.items() if name not in BUDGETS["steps"]} | flags)


_TUNING = FINE_TUNING | BY_PLAYOUTS | {"method": "playouts"}


def _flag(setting: dataclasses.Field[Any]) -> inspect.Parameter:
    default = "" if setting.default is None else str(setting.default)
    if setting.name in _TUNING:
        default += f", or {_TUNING[setting.name]} when fine-tuning"
    kind, name = kind_of(setting), setting.name.replace("_", "-")
    option = typer.Option(
        f"--{name}/--no-{name}" if kind is bool else f"--{name}",
        help=setting.metadata["help"],
        show_default=default or False,
        rich_help_panel="Settings",
    )
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_own = list(inspect.signature(command).parameters.values())[:-1]
command.__signature__ = inspect.Signature([*_own, *map(_flag, dataclasses.fields(Config))])  # type: ignore[attr-defined]
