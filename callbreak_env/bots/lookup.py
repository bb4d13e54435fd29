"""Bots by name."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from callbreak_env.arrays import Array
from callbreak_env.bots.base import Bot
from callbreak_env.bots.built_in import RandomBot, RuleBot, SearchBot, VariedBot
from callbreak_env.bots.coach import CoachBot
from callbreak_env.bots.custom import WAYS_TO_A_BOT, as_bot, as_player, import_named
from callbreak_env.bots.neural import NeuralBot, RatingBot
from callbreak_env.bots.onnx import OnnxBot, require_current
from callbreak_env.bots.searching import SearchingBot
from callbreak_env.errors import choose, unknown, whole_number
from callbreak_env.files import as_path
from callbreak_env.game.players import Player
from callbreak_env.heuristics.styles import read_style
from callbreak_env.policy.checkpoint import SHIPPED, Checkpoint, playing, shipped
from callbreak_env.policy.policy import Policy

LEVELS = ("random", "easy", "normal", "varied", "search", *SHIPPED, "coach", "expert")
# How bold each is. Calling too little costs less than calling too much, so Pasang can lean further.
PERSONALITIES = {"pasang": -1.4, "maya": 0.0, "kiran": 1.0}
_BY_SEED = ("random", "varied", "search", "expert")
_SAMPLING = " at temperature "
BotSpec: TypeAlias = str | os.PathLike[str] | Bot | Callable[[Any], Any]


@functools.cache
def _shipped_policy(file: str) -> Policy:
    return Checkpoint.load(shipped(file)).policy()


def hard_policy() -> Policy:
    return _shipped_policy("hard")


def _level(level: str, boldness: float, seed: int | None, drawn: bool) -> Player:
    if level == "random":
        return RandomBot(seed, drawn)
    if level in ("easy", "normal"):
        return RuleBot(level == "normal", boldness)
    if (parts := level.partition(":"))[0] == "varied":
        return VariedBot(seed, boldness, drawn, read_style(parts[2]) if parts[2] else None)
    if level == "search":
        return SearchBot(seed, boldness)
    if level == "coach":
        return CoachBot(NeuralBot(hard_policy(), boldness))
    if level == "expert":
        return SearchingBot(NeuralBot(hard_policy(), boldness), seed)
    return NeuralBot(_shipped_policy(level), boldness)


def _is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


def _is_path(name: str) -> bool:
    return "/" in name or "\\" in name or name.endswith(".safetensors") or os.path.lexists(name)


def _saved(given: Path, boldness: float = 0.0) -> Player:
    path = playing(given)
    if _is_onnx(path.name) and not path.is_dir():
        if given.is_dir():
            require_current(given)
        return OnnxBot.load(path, boldness)
    try:
        return NeuralBot(Checkpoint.load(path).policy(), boldness)
    except ValueError:
        if path.is_file() and path.suffix != ".safetensors":
            raise ValueError(f"{path} is not a Call Break checkpoint. {WAYS_TO_A_BOT}") from None
        raise


def is_network(bot: object) -> TypeGuard[RatingBot]:
    """Whether `bot` plays straight from a network, with no search and no subclass's changes."""
    return isinstance(bot, RatingBot) and not bot.searches and as_player(bot) is bot


def make_bot(spec: BotSpec, seed: int | None = None, temperature: float | None = None) -> Bot:
    """The bot that `spec` names: a level, `level:personality`, a style such as `varied:40` or `varied:test`,
    a checkpoint or a run's folder, an ONNX file, or `package.module:name`. A bot, or a function of one
    observation, is taken as it is.

    With a `temperature`, a network samples its moves. At 1 they follow its own probabilities."""
    seed = None if seed is None else whole_number("seed", seed, 0)
    bot = _find(spec, seed, drawn=False)
    if temperature is None:
        return bot
    if not is_network(bot):
        raise ValueError(
            f"{name_of(spec)!r:.100} cannot sample its moves at a temperature: leave temperature out, "
            f"or give {', '.join(SHIPPED)}, a checkpoint, an ONNX file or a TorchBot"
        )
    bot = bot.sampling(temperature, seed)
    bot.name = f"{name_of(spec).partition(_SAMPLING)[0]}{_SAMPLING}{bot.temperature:g}"
    return bot


def player_for(spec: BotSpec, seed: int | None = 0) -> Player:
    """`make_bot`, for a seat at a table. By name, `random` and `varied` draw from the table's stream."""
    return as_player(_find(spec, seed, drawn=True), name_of(spec))


def level_named(name: str) -> str | None:
    """The level, with any style, as we spell it. None for another kind of name."""
    level, _, style = name.lower().partition(":")
    if level == "varied" and level != name.lower():
        return f"varied:{read_style(style, PERSONALITIES)}"
    return name.lower() if name.lower() in LEVELS else None


def _parse(spec: str) -> tuple[str, str, float]:
    """What kind of bot the spec names, its name with no personality, and its boldness."""
    spec = spec.strip()
    if spec.lower().startswith(("http://", "https://")):
        return "url", spec, 0.0
    name, colon, style = spec.rpartition(":")
    is_whole = level_named(name) not in (None, "varied") or (_is_onnx(name) and _is_path(name))
    if is_whole or (colon and style.strip().lower() in PERSONALITIES):
        boldness = PERSONALITIES[choose("personality", style, PERSONALITIES)]
    else:
        name, boldness = spec, 0.0
    if level := level_named(name):
        return "level", level, boldness
    if _is_path(name) or _is_onnx(name):
        return "file", name, boldness
    if ":" in name:
        return "code", name, boldness
    raise unknown("bot", name, [*LEVELS, "a checkpoint's path", "an ONNX file", "package.module:name"])


def is_outside(spec: str) -> bool:
    """Whether making this bot would import code or reach a URL, which a stored file may not ask for."""
    return _parse(spec)[0] in ("code", "url")


def _find(spec: BotSpec, seed: int | None, drawn: bool) -> Bot:
    if not isinstance(spec, str | os.PathLike):
        return as_bot(spec)
    kind, name, boldness = _parse(spec) if isinstance(spec, str) else ("file", os.fspath(spec), 0.0)
    if kind == "url":
        from callbreak_env.bots.remote.client import RemoteBot  # its HTTP client is slow to import

        return RemoteBot(name)
    if kind == "code":
        return as_bot(import_named(name, "bot"))
    bot = _level(name, boldness, seed, drawn) if kind == "level" else _saved(as_path(name), boldness)
    bot.name = name_of(spec) + f" with seed {seed}" * (name in _BY_SEED and seed is not None and not drawn)
    if isinstance(bot, VariedBot) and name != "varied" and not bot.draws:
        (bot.name,) = style_names(bot)
    return bot


def style_names(bot: VariedBot, drawn: Array | None = None) -> list[str]:
    """The name of the style that each draw picks, or else of its own, as `make_bot` takes it."""
    ending = "".join(f":{name}" for name, boldness in PERSONALITIES.items() if boldness == bot.boldness != 0)
    return [f"varied:{number}{ending}" for number in bot.numbers(drawn)]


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
