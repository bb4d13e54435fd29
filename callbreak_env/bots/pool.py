"""Who sits with a player: one bot, three, or a pool. The envs, the arena and the trainer all draw here."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from callbreak_env.arrays import Array
from callbreak_env.bots.lookup import BotSpec, name_of
from callbreak_env.files import as_path
from callbreak_env.game.seating import draw_opponents
from callbreak_env.game.views import Rows

Opponents: TypeAlias = BotSpec | Sequence[Any] | Mapping[Any, float]
_WEIGHT = re.compile(r"(.*?)(?<!#budget)\s*=\s*([^=/\\]*)")
_AFTER_AN_ADDRESS = re.compile(r"[,+](?!\s*https?://)|^[^?#]*=|#budget=\d+\s*=", re.IGNORECASE)  # in a pool
_THREE_OF = re.compile(r"3\s*[x*]\s*(.+)", re.IGNORECASE)


class Pool:
    """`opponents` is one bot, a list of three in play order, a dict of weights, a list of another length for
    equal weights, or text such as `normal=3,hard=1`.

    An entry of a pool is a bot or a whole table: three bots in a tuple, or as text `3xhard` or
    `easy+normal+hard`. A match draws an entry. If that is a lone bot, each seat draws its own among those."""

    def __init__(self, opponents: Opponents) -> None:
        self._entries = entries = _entries_of(opponents)
        weights = [weight for _, weight in entries]
        if not entries:
            raise ValueError("the pool of opponents is empty: give at least one bot")
        if not all(
            isinstance(weight, Real) and 0 <= float(weight) < math.inf for weight in weights
        ) or not any(weights):
            raise ValueError(
                "opponents must be a bot, a list of bots, or a dict from bots to weights that are "
                f"0 or more and not all 0, not {opponents!r:.100}"
            )
        self.is_fixed = len(entries) == 1  # every match has the same three
        seated = [bot for bots, _ in entries for bot in bots]
        # The seats of a fixed table get an instance each, as a bot may keep state.
        self.specs: list[BotSpec] = (
            seated if self.is_fixed else list({_key(bot): bot for bot in seated}.values())
        )
        numbers = {_key(bot): number for number, bot in enumerate(self.specs)}
        self.names = distinct_names(self.specs)

        # A kind of table has odds for each of its three places. The lone bots together are one kind.
        shares, odds = np.zeros(len(entries)), np.zeros((len(entries), 3, len(self.specs)))
        lone = [len(bots) == 1 for bots, _ in entries]
        for entry, (bots, weight) in enumerate(entries):
            kind = lone.index(True) if lone[entry] else entry
            by_place = range(len(bots)) if self.is_fixed else [numbers[_key(bot)] for bot in bots]
            shares[kind] += weight
            odds[kind, range(3), by_place] += weight
        shares, odds = shares[shares > 0].cumsum(), odds[shares > 0].cumsum(axis=2)
        self.odds = shares / shares[-1], odds / odds[..., -1:]  # both cumulative

    def draw(self, tables: Rows) -> Array:
        """For each table, (N, 3), the places in `specs` of its opponents, in play order. Like the deals, they
        follow from the table's seed, and hold for its whole match."""
        return draw_opponents(tables, self.odds)

    def __str__(self) -> str:
        """Text that reads back as this pool, if its bots were given by name."""
        parts, named = [], dict(zip(map(_key, self.specs), self.names, strict=True))
        for bots, weight in self._entries:
            names = [named[_key(bot)] for bot in bots]
            table = f"3x{names[0]}" if names == names[:1] * 3 else "+".join(names)
            parts.append(table if self.is_fixed else f"{table}={float(weight)!r}".removesuffix(".0"))
        return ",".join(parts)


def distinct_names(specs: Sequence[BotSpec], taken: Mapping[str, BotSpec] | None = None) -> list[str]:
    """Each bot's name, with a number after it if another bot has it, here or among those `taken`."""
    owners, names = {name: _key(spec) for name, spec in (taken or {}).items()}, []
    for spec in specs:
        name, number = name_of(spec), 1
        while owners.setdefault(name, _key(spec)) != _key(spec):
            number += 1
            name = f"{name_of(spec)} ({number})"
        names.append(name)
    return names


def _key(bot: BotSpec) -> object:
    return name_of(bot) if isinstance(bot, str | os.PathLike) else id(bot)


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _entries_of(opponents: Any) -> list[tuple[list[BotSpec], Any]]:
    """Each entry's one bot or three, and its weight."""
    if isinstance(opponents, Mapping):
        return [(_bots_of(entry), weight) for entry, weight in opponents.items()]
    if _is_list(opponents):
        tables = [_bots_of(entry) for entry in opponents]
        if [len(bots) for bots in tables] == [1, 1, 1]:
            return [([bot for (bot,) in tables], 1)]
        return [(bots, 1) for bots in tables]
    if is_one_bot(opponents):
        return [([opponents], 1)]
    return [_typed_entry(part.strip()) for part in opponents.split(",") if part.strip()]


def is_one_bot(spec: Any) -> bool:
    """A path is one bot, whatever it has in it. So are a bot's addresses, and anything that is not text."""
    if not isinstance(spec, str):
        return True
    if spec.strip().lower().startswith(("http://", "https://")):
        return not _AFTER_AN_ADDRESS.search(spec.strip())
    path, _, style = spec.rpartition(":")
    texts = (spec, path) if style.strip().isalpha() else (spec,)
    return any(text and os.path.lexists(as_path(text)) for text in texts)


def _typed_entry(text: str) -> tuple[list[BotSpec], float]:
    if not (weighted := _WEIGHT.fullmatch(text)) or os.path.lexists(text):
        return _bots_of(text), 1
    try:
        weight = float(weighted[2])
    except ValueError:
        raise ValueError(
            f"{text!r:.100} is no bot, and has no number after its =: write a pool as in normal=3,hard=1"
        ) from None
    return _bots_of(weighted[1]), weight


def _bots_of(entry: Any) -> list[BotSpec]:
    if not is_one_bot(entry):
        if three := _THREE_OF.fullmatch(entry.strip()):
            return [three[1]] * 3
        if "+" in entry:
            entry = [part.strip() for part in entry.split("+")]
    if not _is_list(entry):
        return [entry]
    if len(entry) != 3:
        raise ValueError(f"a whole table is three bots in play order, not {len(entry)}: {entry!r:.100}")
    return list(entry)
