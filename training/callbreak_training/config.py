"""Every setting of a training run. The TOML keys, the flags and the manual's table all come from here."""

import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.machine import cores
from callbreak_env.rules import as_rules
from callbreak_training.settings_file import read_table

MIXED = "mixed"
ALL_CORES = cores()
# A run is budgeted in minutes or in steps. The settings of the other budget are None.
BUDGETS = {"minutes": ("minutes", "eval_seconds"), "steps": ("steps", "eval_steps")}
# What may differ when a run is resumed, besides the settings of its budget. The rest is what the run is.
ADJUSTABLE = ("workers", "backend", "address", "device", "eval_matches")
ALIASES = {"trace": "gae_lambda"}  # other names that flags, keywords and files may use


def renamed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An alias wins over the setting's own name, which `dataclasses.replace` passes beside it."""
    return {ALIASES.get(name, name): settings[name] for name in sorted(settings, key=ALIASES.__contains__)}


def _setting(default: Any, meaning: str, *allowed: Any) -> Any:
    """`allowed` is a number's lowest and highest value, or a text's choices."""
    return field(default=default, metadata={"help": meaning, "allowed": allowed})


def kind_of(setting: Field[Any]) -> Any:
    """`int`, `float` or `str`, even if the setting may be None."""
    return (*get_args(setting.type), setting.type)[0]


def _unused_budget(settings: Mapping[str, Any]) -> tuple[str, str]:
    given = {name for name, value in settings.items() if value is not None}
    if {"steps", "minutes"} <= given:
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


@dataclass(frozen=True, init=False)
class Config:
    minutes: float | None = _setting(5.0, "How long to train. The schedules are spread over it", 0.001, 1e6)
    steps: int | None = _setting(
        None, "Environment steps to train for, in place of minutes. Such a run repeats exactly", 1, 10**15
    )
    workers: int = _setting(ALL_CORES, "Processes, each on one core", 1, 4096)
    seed: int = _setting(0, "Seeds the initial weights, the deals and the sampling", 0, 2**63 - 1)
    rules: str = _setting(MIXED, "A preset or switches, or 'mixed' for every kind of table")
    init: str = _setting("", "Start from this checkpoint or run, 'hard' or 'hard-v1', not from scratch")
    model: str = _setting("", "Train your own network over the options view: package.module:name")
    against: str = _setting("", "Train one seat against three of this bot, not by self-play")
    backend: str = _setting("local", "Where the workers run", "local", "ray")
    address: str = _setting("", "HOST:PORT of a Ray cluster; without it Ray starts on this machine")
    device: str = _setting("cpu", "Where the networks run", "cpu", "cuda")

    width: int = _setting(128, "Width of the policy's trunk", 8, 4096)
    depth: int = _setting(2, "Residual layers in the trunk", 0, 32)
    scorer: int = _setting(64, "Width of the network that scores each card", 4, 1024)
    critic: int = _setting(128, "Width of the critic", 8, 4096)

    tables: int = _setting(
        512, "Tables of each worker, which plays a round at each between updates", 16, 65536
    )
    minibatch: int = _setting(2048, "Decisions in a gradient step", 64, 1 << 20)
    learning_rate: float = _setting(4e-3, "The initial learning rate, which falls to 0", 0, 1e6)
    entropy: float = _setting(0.05, "The initial weight of the entropy bonus, in points", 0, 10)
    final_entropy: float = _setting(0.01, "The final weight of the entropy bonus", 0, 10)
    gae_lambda: float = _setting(0.85, "λ of the advantages and returns, as in GAE", 0, 1)
    guidance: float = _setting(0.8, "The initial share of the cards' gradient that comes from playouts", 0, 1)
    final_guidance: float = _setting(0.4, "The final share that comes from playouts", 0, 1)
    lookahead: int = _setting(
        0, "Tricks that the policy plays in each playout; 0 for those of 'normal'", 0, 13
    )
    variety: float = _setting(0.3, "Share of rounds with rule bots or snapshots at the table", 0, 1)
    match_weight: float = _setting(
        0.0, "Share of the reward paid for winning the match, not for margin", 0, 1
    )

    eval_seconds: float | None = _setting(15.0, "Time between evaluations against 'normal'", 0.1, 1e6)
    eval_steps: int | None = _setting(1_000_000, "Steps between evaluations, in a run of steps", 1, 10**15)
    eval_matches: int = _setting(800, "Matches in each evaluation", 8, 1_000_000)

    def __init__(self, **settings: Any) -> None:
        settings, names = renamed(settings), [setting.name for setting in fields(self)]
        for name in settings:
            if name not in names:
                raise unknown("setting", name, names)
        unused = _unused_budget(settings)
        for name in (*BUDGETS["minutes"], *BUDGETS["steps"]):
            if settings.get(name) is None:  # as `dataclasses.replace` passes those of the other budget
                settings.pop(name, None)
        for setting in fields(self):
            name, kind, allowed = setting.name, kind_of(setting), setting.metadata["allowed"]
            value: Any = settings.get(name, setting.default)
            if name in unused:
                value = None
            elif kind is int:
                value = whole_number(name, value, *allowed)
            elif kind is float:
                if (
                    type(value) is bool
                    or not isinstance(value, int | float)
                    or not allowed[0] <= value <= allowed[1]
                ):
                    raise ValueError(
                        f"{name} must be a number from {allowed[0]:g} to {allowed[1]:g}, not {value!r}"
                    )
                value = float(value)
            elif allowed:
                value = choose(name, value, allowed)
            elif name == "rules":
                value = MIXED if str(value).strip().lower() == MIXED else str(as_rules(value))
            elif isinstance(value, os.PathLike):
                value = os.fspath(value)
            elif not isinstance(value, str):
                raise ValueError(f"{name} must be text, not {value!r}")
            object.__setattr__(self, name, value)
        if self.address and self.backend != "ray":
            raise ValueError("address names a Ray cluster: set backend to 'ray' too")

    @property
    def trace(self) -> float:
        return self.gae_lambda

    def in_use(self) -> dict[str, Any]:
        """Every setting but those of the other budget."""
        return {name: value for name, value in vars(self).items() if value is not None}


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Keys may be spelled as the flags are."""
    return read_table(path, ALIASES)
