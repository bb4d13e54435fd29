"""Which runs `callbreak plot` draws as one: those given one name, and the seeds of one setting."""

import glob
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from callbreak_env.files import as_path, read_text


def group_runs(arguments: Sequence[str], apart: bool = False) -> dict[str, list[Path]]:
    """Runs by their label in the legend. An argument is PATH or NAME=PATH, and PATH may be a pattern."""
    named: dict[str, list[Path]] = {}
    for name, path in map(_split, arguments):
        named.setdefault(name, []).extend(_matches(path))
    if apart:
        return {str(run): [run] for run in _distinct(run for runs in named.values() for run in runs)}
    settings = _by_setting(_distinct(named.pop("", [])))
    groups = {name: _distinct(runs) for name, runs in named.items()}
    for runs in settings:
        if (name := ", ".join(map(str, runs))) in groups:
            raise ValueError(f"{name!r} is both a run and the name of a group: choose another name")
        groups[name] = runs
    return groups


def _split(argument: str) -> tuple[str, str]:
    name, _, path = argument.partition("=")
    return (name, path) if path and not _found(argument) else ("", argument)


def _found(pattern: str) -> list[Path]:
    path = as_path(pattern)
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207


def _matches(pattern: str) -> list[Path]:
    if not (found := _found(pattern)):
        raise FileNotFoundError(f"there is no {pattern}: give a run's folder, a metrics file, or NAME=PATH")
    return found


def _distinct(runs: Iterable[Path]) -> list[Path]:
    """A run that is named twice is still one sample."""
    return list({metrics_file(run).resolve(): run for run in runs}.values())


def metrics_file(run: Path) -> Path:
    return run / "metrics.jsonl" if run.is_dir() else run


def _by_setting(runs: Sequence[Path]) -> list[list[Path]]:
    groups: list[list[Path]] = []
    configs = {run: _config(run) for run in runs}
    for run in runs:
        for group in groups:
            if all(_differ_only_in_seed(configs[run], configs[other]) for other in group):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def _config(run: Path) -> dict[str, Any]:
    """The settings that lie beside a run's metrics, if any can be read."""
    path = metrics_file(run)
    try:
        return tomllib.loads(read_text(path.with_name("config.toml"))) if path.name == "metrics.jsonl" else {}
    except (OSError, ValueError):
        return {}


def _differ_only_in_seed(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one.keys() == other.keys() and [key for key in one if one[key] != other[key]] == ["seed"]
