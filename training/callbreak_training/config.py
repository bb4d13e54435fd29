"""Every setting of a training run. The TOML keys, the flags and the manual's table all come from here."""

import contextlib
import os
import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import Field, InitVar, dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

import cloudpickle

from callbreak_env.bots.lookup import is_outside, name_of
from callbreak_env.bots.pool import Pool
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.files import as_path, parse_toml, read_text
from callbreak_env.machine import cores
from callbreak_env.rules import as_rules

MIXED, METHODS, DEVICES = "mixed", ("ppo", "playouts"), ("cpu", "cuda")
# A run is budgeted in minutes or in steps. The settings of the other budget are None.
BUDGETS = {"minutes": ("minutes", "eval_seconds"), "steps": ("steps", "eval_steps")}
# What may differ when a run is resumed, besides the settings of its budget. The rest is what the run is.
ADJUSTABLE = ("workers", "backend", "address", "device", "eval_matches")
# The defaults for a trained policy, which those for random weights would undo: large steps and entropy
# scatter it, `normal`'s playouts mislead it, and plain self-play lowers its calls.
FINE_TUNING: dict[str, Any] = {
    "minibatch": 2048,
    "learning_rate": 3e-4,
    "entropy": 0.01,
    "gae_lambda": 0.85,
    "guidance": 0.0,
    "final_guidance": 0.0,
    "variety": 0.75,
    "match_weight": 0.25,
    "last_call_weight": 0.6,
}
BY_PLAYOUTS = {"tables": 2048, "minibatch": 8192}  # for fine-tuning too, as the gains left are mostly noise
PPO_ONLY = ("gae_lambda", "guidance", "final_guidance")  # which are None under the other method


class LivePool(str):
    """A pool that text cannot name, as of bot objects: its description, carrying it to the workers."""

    PREFIX = "from Python: "
    pickled: bytes


def _as_text(opponents: Any) -> str:
    """A pool as a run stores it."""
    if isinstance(opponents, str) and (not opponents or opponents.startswith(LivePool.PREFIX)):
        return opponents
    pool = Pool(opponents)
    names = [name_of(spec) if isinstance(spec, str | os.PathLike) else None for spec in pool.specs]
    with contextlib.suppress(ValueError):
        if Pool(str(pool)).specs == names:
            return str(pool)
    live = LivePool(f"{LivePool.PREFIX}{pool}")
    try:
        live.pickled = cloudpickle.dumps(pool)
    except Exception as error:
        raise ValueError(
            f"a bot cannot be sent to the workers ({error}): give it as package.module:name"
        ) from error
    return live


def pool_of(against: str) -> Pool:
    if isinstance(against, LivePool):
        pool: Pool = cloudpickle.loads(against.pickled)
        return pool
    if against.startswith(LivePool.PREFIX):
        raise ValueError(
            f"the opponents were given {against}. A file cannot hold them: pass against= to train again"
        )
    return Pool(against)


def _setting(default: Any, meaning: str, *allowed: Any) -> Any:
    """`allowed` is a number's lowest and highest value, or a text's choices."""
    return field(default=default, metadata={"help": meaning, "allowed": allowed})


def kind_of(setting: Field[Any]) -> Any:
    """`int`, `float`, `bool` or `str`, even if the setting may be None."""
    return (*get_args(setting.type), setting.type)[0]


def _checked(setting: Field[Any], value: Any) -> Any:
    name, kind, allowed = setting.name, kind_of(setting), setting.metadata["allowed"]
    if kind is int:
        return whole_number(name, value, *allowed)
    if kind is float:
        low, high = allowed
        if type(value) is bool or not isinstance(value, int | float) or not low <= value <= high:
            raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r:.100}")
        return float(value)
    if kind is bool:
        if not isinstance(value, bool | None):
            raise ValueError(f"{name} must be true or false, not {value!r:.100}")
        return value
    if allowed:
        return choose(name, value, allowed)
    if name == "against":
        return _as_text(value)
    if name == "rules":
        return MIXED if str(value).strip().lower() == MIXED else str(as_rules(value))
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{name} must be text, not {value!r:.100}")
    return os.fspath(value)


def _unused_budget(given: Collection[str]) -> tuple[str, str]:
    if "steps" in given and "minutes" in given:
        raise ValueError(
            "steps and minutes are both set, and a run has one budget: "
            "keep steps for a run that repeats exactly, or minutes for one that ends on time"
        )
    used, unused = ("steps", "minutes") if "steps" in given else ("minutes", "steps")
    if (interval := BUDGETS[unused][1]) in given:
        raise ValueError(
            f"{interval} is for a run in {unused}, and this one is in {used}: use {BUDGETS[used][1]} instead"
        )
    return BUDGETS[unused]


def _defaults_for(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the other settings decide. Playouts are the default where they are known to be quick."""
    fine_tune = given.get("fine_tune", given.get("init"))
    for_ppo = [name for name in PPO_ONLY if name in given]
    defaults = dict(FINE_TUNING) if fine_tune else {}
    on_cpu = choose("device", given.get("device", "cpu"), DEVICES) == "cpu"
    if fine_tune and on_cpu and not (for_ppo or given.get("against") or given.get("model")):
        defaults["method"] = "playouts"
    if choose("method", given.get("method", defaults.get("method", "ppo")), METHODS) == "playouts":
        if for_ppo:
            raise ValueError(f"{for_ppo[0]} is a setting of PPO: leave it out, or set method to 'ppo'")
        defaults |= (BY_PLAYOUTS if fine_tune else {}) | dict.fromkeys(PPO_ONLY)
    if given.get("against"):  # a best response is measured by its margin
        defaults["match_weight"] = defaults["last_call_weight"] = 0.0
    return defaults


@dataclass(frozen=True, init=False)
class Config:
    """In a run that fine-tunes, the settings that are left alone have other defaults: see `_defaults_for`."""

    minutes: float | None = _setting(5.0, "How long to train. The schedules are spread over it", 0.001, 1e6)
    steps: int | None = _setting(
        None, "Environment steps to train for, in place of minutes. Such a run repeats exactly", 1, 10**15
    )
    workers: int = _setting(cores(), "Processes, each on one core", 1, 4096)
    seed: int = _setting(0, "Seeds the initial weights, the deals and the sampling", 0, 2**63 - 1)
    rules: str = _setting(MIXED, "A preset or switches, or 'mixed' for every kind of table")
    init: str = _setting("", "Start from this checkpoint or run, or 'hard' and the like, not from scratch")
    fine_tune: bool | None = _setting(
        None, "Take the defaults for a trained policy, as --init does unless told"
    )
    method: str = _setting("ppo", "Learn by PPO, or from playouts of the options", *METHODS)
    model: str = _setting("", "Train your own network over the options view: package.module:name")
    against: str = _setting("", "Train one seat against this bot, or a pool such as normal=3,hard=1")
    backend: str = _setting("local", "Where the workers run", "local", "ray")
    address: str = _setting("", "HOST:PORT of a Ray cluster; without it Ray starts on this machine")
    device: str = _setting("cpu", "Where the networks run", *DEVICES)

    width: int = _setting(128, "Width of the policy's trunk", 8, 4096)
    depth: int = _setting(2, "Residual layers in the trunk", 0, 32)
    scorer: int = _setting(64, "Width of the network that scores each card", 4, 1024)
    critic: int = _setting(128, "Width of the critic", 8, 4096)

    tables: int = _setting(
        512, "Tables of each worker, which plays a round at each between updates", 16, 65536
    )
    minibatch: int = _setting(1024, "Decisions in a gradient step", 64, 1 << 20)
    learning_rate: float = _setting(3e-3, "The initial learning rate, which falls to 0", 0, 1e6)
    entropy: float = _setting(0.05, "The initial weight of the entropy bonus, in points", 0, 10)
    final_entropy: float = _setting(0.01, "The final weight of the entropy bonus", 0, 10)
    gae_lambda: float | None = _setting(0.7, "λ of PPO's advantages and returns, as in GAE", 0, 1)
    guidance: float | None = _setting(
        0.8, "PPO's initial share of a card's gradient from `normal`'s playouts", 0, 1
    )
    final_guidance: float | None = _setting(0.15, "Its final share", 0, 1)
    variety: float = _setting(0.2, "Share of matches with rule bots or snapshots at the table", 0, 1)
    match_weight: float = _setting(
        0.0, "Share of the reward paid for winning the match, not for margin", 0, 1
    )
    last_call_weight: float = _setting(0.0, "The same for a call in the last round, if it is higher", 0, 1)

    eval_seconds: float | None = _setting(15.0, "Time between evaluations against 'normal'", 0.1, 1e6)
    eval_steps: int | None = _setting(1_000_000, "Steps between evaluations, in a run of steps", 1, 10**15)
    eval_matches: int = _setting(800, "Matches in each evaluation", 8, 1_000_000)

    # The defaults that were taken. `dataclasses.replace` passes this on, and they do not become choices.
    left_alone: InitVar[Mapping[str, Any] | None] = None

    def __init__(self, left_alone: Mapping[str, Any] | None = None, **settings: Any) -> None:
        defaults = {setting.name: setting.default for setting in fields(self)}
        unset = dict.fromkeys([*BUDGETS["minutes"], *BUDGETS["steps"], *PPO_ONLY, "fine_tune"])
        unset |= left_alone or {}
        given = {name: value for name, value in settings.items() if value is not unset.get(name, ...)}
        for name in given.keys() - defaults:
            raise unknown("setting", name, defaults)
        defaults |= _defaults_for(given)
        unused = (*_unused_budget(given), *(name for name in PPO_ONLY if defaults[name] is None))
        values = vars(self)
        for setting in fields(self):
            name = setting.name
            values[name] = None if name in unused else _checked(setting, given.get(name, defaults[name]))
        values["left_alone"] = {name: values[name] for name in defaults if name not in given}
        if self.address and self.backend != "ray":
            raise ValueError("address names a Ray cluster: set backend to 'ray' too")

    def in_use(self) -> dict[str, Any]:
        """Every setting but those of the other budget, or of the other method."""
        used = {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}
        return {"fine_tune": bool(self.init)} | used

    def given(self) -> dict[str, Any]:
        """The settings that were not left alone, even those that equal their default."""
        return {name: value for name, value in self.in_use().items() if name not in vars(self)["left_alone"]}

    @property
    def budget(self) -> float:
        """In steps, or else in seconds."""
        return self.steps or 60 * (self.minutes or 0)


def outside_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that import code or reach another machine."""
    found = {name: settings[name] for name in ("model", "address") if settings.get(name)}
    against = _as_text(settings.get("against", ""))
    if against and any(is_outside(name_of(spec)) for spec in pool_of(against).specs):
        found["against"] = against
    return found


def require_arguments(path: Path, stored: Mapping[str, Any], arguments: Collection[str]) -> None:
    """Files come from other people, so only an argument may import code or reach another machine."""
    for name, value in outside_settings({key: stored[key] for key in stored if key not in arguments}).items():
        raise ValueError(
            f"{path} sets {name} to {value!r}, and a file never imports code or reaches another machine: "
            f"if you trust it, give --{name} {shlex.quote(str(value))} too"
        )


_HOW = 'Write lines like minutes = 5 or rules = "stars", with plain quotes'
_BACKSLASH = r"Put a path with backslashes in single quotes, as in init = 'runs\first'"


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Keys may be in any case or with hyphens, and a whole number may be 1e6."""
    table: dict[str, Any] = {}
    for key, value in _parsed(as_path(path)).items():
        name = key.lower().lstrip("-").replace("-", "_")
        name = "gae_lambda" if name == "trace" else name  # as runs of format 1 stored it
        if name in table:
            raise ValueError(f"{path} sets {name} twice, the second time as {key}: keep one")
        if isinstance(value, dict) and name not in ("rules", "against"):
            raise ValueError(
                f"{path} has a section {key!r}, but settings go at the top: take its heading out"
            )
        if _nests(value, 3):
            raise ValueError(f"{path} sets {key} to a value that is nested too deeply. {_HOW}")
        if isinstance(value, str) and re.search(r"[\0-\x1f]", value.strip()):  # as "runs\first" gives
            raise ValueError(f"{path} sets {key} to {value!r}, with a control character. {_BACKSLASH}")
        table[name] = int(value) if isinstance(value, float) and value.is_integer() else value
    # Runs before format 4 may have it. Their guidance was not meant for `normal`'s playouts.
    if table.pop("lookahead", 0):
        table["guidance"] = table["final_guidance"] = 0
    return table


def _nests(value: Any, levels: int) -> bool:
    """Whether it has so many levels of lists and tables. Dotted keys make any number, past the parser."""
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return levels == 1 or any(_nests(part, levels - 1) for part in parts)


def _parsed(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return parse_toml(text)
    except ValueError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        advice = _BACKSLASH if "\\" in line else _HOW
        raise ValueError(f"{path} is not TOML: {error}, in {line!r:.100}. {advice}") from None
