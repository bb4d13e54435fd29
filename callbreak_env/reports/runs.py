"""What `callbreak plot` draws: the metrics that runs have logged, and which runs belong together."""

import glob
import json
import math
import re
import reprlib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from callbreak_env.errors import choose
from callbreak_env.files import PathLike, as_path, parse_toml, read_text, without_trailing_commas

Metrics: TypeAlias = list[dict[str, float]]  # the numbers of each line, and its own number as `line`
CLOCKS = {"minutes": "Minutes of training", "rounds": "Rounds played", "steps": "Steps"}
LOSSES = {"entropy": "Entropy", "kl": "KL of an update", "value_loss": "Value loss"}
_POINTS = {"margin", *LOSSES}
_READ = {"margin_error", *_POINTS, *CLOCKS}
# What may lie between two objects: space, comments, and the brackets and commas of an array.
_BETWEEN = re.compile(r"(?:[\s,\[\]\x1a]+|(?:#|//|```).*)*")


def read_metrics(run: PathLike) -> Metrics:
    """Every point of a log. A line that cannot be drawn is named, in an error or else in a warning."""
    path = metrics_file(as_path(run))
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}: give the folder that `callbreak train --out` wrote")
    rows, reached = Metrics(), dict.fromkeys(CLOCKS, 0.0)
    for line, fields in _objects(path):
        where = f"{path}, line {line}"
        row = _numbers(fields, where)
        clocks = [clock for clock in CLOCKS if clock in row]
        for clock in clocks:
            if row[clock] < reached[clock]:
                raise ValueError(
                    f"{where}: {clock} goes back from {reached[clock]:.10g} to {row[clock]:.10g}: "
                    "give each run a file of its own, in the order logged"
                )
            reached[clock] = row[clock]
        if clocks:
            rows.append(row | {"line": line})
        elif row.keys() & _POINTS:
            raise ValueError(f"{where}: it does not say when it was measured: add minutes, rounds or steps")
    if not rows:
        raise ValueError(f"{path} has no metrics yet: it needs JSON lines with minutes, rounds or steps")
    return rows


def _objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object, with the number of its first line."""
    text = without_trailing_commas(read_text(path))
    decoder, line, start, end = json.JSONDecoder(parse_int=float), 1, 0, 0
    while (after := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, after), after
        try:
            fields, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise ValueError(f"{path}, line {line}: it is nested too deeply to be metrics") from None
        except ValueError:
            fields = None
        if isinstance(fields, dict):
            yield line, fields
        elif re.fullmatch(r"{[^\n}]*", text[start:]):  # the run is writing it, or was killed as it did
            warnings.warn(f"{path}, line {line}: it is cut off, so it is left out", stacklevel=3)
            return
        else:
            raise ValueError(f"{path}, line {line}: it is not a JSON object: mend it, or put # before it")


def _numbers(fields: Mapping[str, Any], where: str) -> dict[str, float]:
    """The finite numbers, quoted or not. Null or empty text means that nothing was measured."""
    row = {}
    for name, value in fields.items():
        key = name.strip().lower()
        shown = value if isinstance(value, str) else reprlib.repr(value)
        try:
            number = float(shown.replace("−", "-"))
        except ValueError:
            if key in _READ and value not in (None, ""):
                raise ValueError(f"{where}: {key} must be a number, such as 0.3, not {shown:.40}") from None
            continue
        if math.isfinite(number):
            row[key] = number
        elif key in _READ:
            warnings.warn(f"{where}: {key} is {number}, so it is left out", stacklevel=3)
    return row


def shared_clock(runs: Mapping[Path, Metrics], x: str | None) -> str:
    """`x`, or else the first clock that every point of every run has."""
    gaps = []
    for clock in CLOCKS if x is None else [choose("x", x, CLOCKS)]:
        lacking = (
            f"{run}, line {row['line']}, has no {clock}"
            for run, rows in runs.items()
            for row in [row for row in rows if row.keys() & _POINTS] or rows
            if clock not in row
        )
        if not (gap := next(lacking, None)):
            return clock
        gaps.append(gap)
    raise ValueError(f"{'; '.join(gaps)}: log one clock on every line, and name it with --x")


def group_runs(arguments: Sequence[str], apart: bool = False) -> dict[str, list[Path]]:
    """Runs by their label in the legend. An argument is PATH or NAME=PATH, and PATH may be a pattern."""
    named: dict[str, list[Path]] = {}
    for name, path in map(_split, arguments):
        named.setdefault(name, []).extend(_runs_at(path))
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
    return (name, path) if path and not find_paths(argument) else ("", argument)


def find_paths(pattern: str) -> list[Path]:
    path = as_path(pattern)
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207


def _runs_at(pattern: str) -> list[Path]:
    if not (found := find_paths(pattern)):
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
        return parse_toml(read_text(path.with_name("config.toml"))) if path.name == "metrics.jsonl" else {}
    except (OSError, ValueError):
        return {}


def _differ_only_in_seed(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one.keys() == other.keys() and [key for key in one if one[key] != other[key]] == ["seed"]
