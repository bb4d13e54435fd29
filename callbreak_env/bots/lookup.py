"""Bots by name."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from callbreak_env.bots.base import Bot
from callbreak_env.bots.custom import as_bot, import_bot
from callbreak_env.bots.expert import ExpertBot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.rule_based import RandomBot, RuleBot
from callbreak_env.bots.search import SearchBot
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.policy.checkpoint import Checkpoint, shipped
from callbreak_env.policy.policy import Policy

LEVELS = ("random", "easy", "normal", "search", "hard", "expert")
# How bold each is. Calling too little costs less than calling too much, so Pasang can lean further.
PERSONALITIES = {"pasang": -1.4, "maya": 0.0, "kiran": 1.0}
BotSpec: TypeAlias = str | os.PathLike[str] | Bot | Callable[[Any], Any]


@functools.cache
def hard_policy() -> Policy:
    return Checkpoint.load(shipped("hard")).policy()


def _level(level: str, boldness: float, seed: int | None) -> Bot:
    if level == "random":
        return RandomBot(seed)
    if level in ("easy", "normal"):
        return RuleBot(level == "normal", boldness)
    if level == "search":
        return SearchBot(seed, boldness)
    return NeuralBot(hard_policy(), boldness) if level == "hard" else ExpertBot(hard_policy(), seed, boldness)


def _is_path(name: str) -> bool:
    return "/" in name or "\\" in name or name.endswith(".safetensors") or os.path.lexists(name)


def make_bot(spec: BotSpec, seed: int | None = None) -> Bot:
    """The bot that `spec` names: a level, `level:personality`, a checkpoint or a run's folder, or
    `package.module:name`. A bot, or a function of one observation, is taken as it is."""
    seed = None if seed is None else whole_number("seed", seed, 0)
    if isinstance(spec, os.PathLike):
        return NeuralBot(Checkpoint.load(Path(spec)).policy())
    if not isinstance(spec, str):
        return as_bot(spec)
    spec = spec.strip()
    if spec.lower().startswith(("http://", "https://")):
        from callbreak_env.bots.remote import RemoteBot  # its HTTP client is slow to import

        return RemoteBot(spec)
    name, colon, style = spec.rpartition(":")
    if name.lower() in LEVELS or (colon and style.lower() in PERSONALITIES):
        boldness = PERSONALITIES[choose("personality", style, PERSONALITIES)]
    else:
        name, boldness = spec, 0.0
    if name.lower() in LEVELS:
        return _level(name.lower(), boldness, seed)
    if _is_path(name):
        return NeuralBot(Checkpoint.load(Path(name).expanduser()).policy(), boldness)
    if ":" in name:
        return import_bot(name)
    raise unknown("bot", name, [*LEVELS, "a checkpoint's path", "package.module:name"])


def with_personality(spec: str, personality: str) -> str:
    """The spec of the same bot with this personality. An outside bot has none, and stays as it is."""
    name, _, style = spec.strip().rpartition(":")
    if "://" in spec:
        return spec
    return f"{name if name and style.lower() in PERSONALITIES else spec.strip()}:{personality}"


def name_of(spec: object) -> str:
    if isinstance(spec, str | os.PathLike):
        return str(os.fspath(spec)).strip()
    name = getattr(spec, "name", None)
    return name if isinstance(name, str) else getattr(spec, "__name__", type(spec).__name__)
