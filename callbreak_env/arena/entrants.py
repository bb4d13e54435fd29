"""Bots as the arena seats them: named, and made afresh for each block of deals."""

import copy
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from callbreak_env.bots import Bot, BotSpec, make_bot
from callbreak_env.bots.lookup import is_network, name_of

Bots: TypeAlias = Sequence[BotSpec] | Mapping[str, BotSpec]


class Entrant:
    """A named bot. Making one checks its spec."""

    def __init__(self, spec: BotSpec, name: str | None = None) -> None:
        bot = make_bot(spec, seed=0)
        self.name = name_of(spec) if name is None else str(name)
        self.serial = bool(getattr(bot, "one_table_at_a_time", False))
        # A network is read once, as a run that is still training may replace its file.
        self._spec = bot if is_network(bot) else spec
        # One that samples gets each block's seed, so that the number of workers changes nothing.
        self._temperature = bot.temperature if is_network(bot) else None
        self._instances = [bot] if self.serial else []

    def bot(self, seed: int, seated: Collection[Bot]) -> Bot:
        """The bot for one block. One that follows its match is never among those already `seated`."""
        if not self.serial:
            return make_bot(self._spec, seed, self._temperature)
        taken = set(map(id, seated))
        for bot in self._instances:
            if id(bot) not in taken:
                return bot
        bot = make_bot(self._spec, seed)
        self._instances.append(self._twin(bot) if id(bot) in taken else bot)
        return self._instances[-1]

    def _twin(self, bot: Bot) -> Bot:
        try:
            return copy.deepcopy(bot)
        except Exception as error:
            raise ValueError(
                f"{self.name!r} needs an instance for each seat and cannot be copied ({error}): "
                "pass its class, or three instances"
            ) from error


def faults_of(bot: Bot) -> Counter[str]:
    faults = getattr(bot, "faults", None)
    return Counter(faults) if isinstance(faults, Mapping) else Counter()


def field_of(opponents: BotSpec | Sequence[BotSpec]) -> tuple[Entrant, ...]:
    """The three opponents, from one spec or three. The same spec twice is one entrant in two seats."""
    specs: list[Any] = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if len(specs) not in (1, 3):
        raise ValueError(f"give one opponent, who takes three seats, or three opponents, not {len(specs)}")
    keys = [spec if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    entrants = {key: Entrant(spec) for key, spec in dict(zip(keys, specs, strict=True)).items()}
    return tuple(entrants[key] for key in keys) * (3 // len(specs))


def entrants_of(bots: Bots, most: int) -> list[Entrant]:
    """From a list of specs or a dict by name. A repeated name gets a number."""
    if not isinstance(bots, list | tuple | Mapping):
        raise ValueError(f"bots must be a list, or a dict by name, not {bots!r:.100}")
    if not 2 <= len(bots) <= most:
        raise ValueError(f"give from 2 to {most} bots, not {len(bots)}")
    named = bots.items() if isinstance(bots, Mapping) else [(name_of(spec), spec) for spec in bots]
    seen: Counter[str] = Counter()
    entrants = []
    for name, spec in named:
        seen[name] += 1
        entrants.append(Entrant(spec, name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return entrants
