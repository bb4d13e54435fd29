"""Bots as the arena seats them: named, and made afresh for each block of deals."""

import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from callbreak_env.bots import BotSpec, make_bot, player_for
from callbreak_env.bots.custom import OwnBot
from callbreak_env.bots.lookup import is_network, name_of
from callbreak_env.bots.pool import Pool, distinct_names
from callbreak_env.game.players import Player

Bots: TypeAlias = Sequence[BotSpec] | Mapping[str, BotSpec]
Groups: TypeAlias = Sequence[BotSpec | Sequence[BotSpec]] | Mapping[str, BotSpec | Sequence[BotSpec]]
MAX_BOTS, MAX_SEEDS = 32, 100


class Entrant:
    """A named bot. Making one checks its spec."""

    def __init__(self, spec: BotSpec, name: str | None = None) -> None:
        player = player_for(spec)
        self.given, self.name = spec, name_of(spec) if name is None else str(name)
        self.serial, self.history, self.usual_rules = (
            player.one_table_at_a_time,
            player.history,
            player.usual_rules,
        )
        # A network is read once, as a run that is still training may replace its file.
        self._network = player if is_network(player) else None
        self._instances = [player] if self.serial else []

    def player(self, seed: int, seated: Collection[Player]) -> Player:
        """The player for one block. One that samples gets its seed, so that the number of workers changes
        nothing. One that follows its match is never among those already `seated`."""
        if not self.serial:
            network = self._network
            return player_for(make_bot(network, seed, network.temperature) if network else self.given, seed)
        taken = set(map(identity, seated))
        for player in self._instances:
            if identity(player) not in taken:
                return player
        player = player_for(self.given, seed)
        self._instances.append(twin(player, self.name) if identity(player) in taken else player)
        return self._instances[-1]


def twin(player: Player, name: str) -> Player:
    try:
        return copy.deepcopy(player)
    except Exception as error:
        raise ValueError(
            f"{name!r} needs an instance for each seat and cannot be copied ({error}): "
            "pass its class, or three instances"
        ) from error


def identity(player: Player) -> int:
    return id(player.bot if isinstance(player, OwnBot) else player)


def field_of(pool: Pool, beside: Sequence[Entrant]) -> tuple[Entrant, ...]:
    """The opponents' chairs: one for each of the three places, or that many for each bot of a real pool.

    The same spec twice is one entrant in two chairs. None has the name of another bot `beside` it."""
    keys = distinct_names(pool.specs, {entrant.name: entrant.given for entrant in beside})
    entrants = {key: Entrant(spec, key) for key, spec in dict(zip(keys, pool.specs, strict=True)).items()}
    if pool.is_fixed:
        return tuple(entrants[key] for key in keys) * (3 // len(keys))
    return tuple(entrants[key] for key in keys for _ in range(3))


class Group(NamedTuple):
    """One bot, or the same training on several seeds."""

    name: str
    members: tuple[Entrant, ...]


def groups_of(bots: Groups) -> list[Group]:
    """From a list, or a dict by name, of specs or lists of them. A repeated name gets a number."""
    if not isinstance(bots, list | tuple | Mapping):
        raise ValueError(f"bots must be a list, or a dict by name, not {bots!r:.100}")
    if not 2 <= len(bots) <= MAX_BOTS:
        raise ValueError(f"give from 2 to {MAX_BOTS} bots, not {len(bots)}")
    seen, groups = Counter[str](), []
    for key, entry in bots.items() if isinstance(bots, Mapping) else enumerate(bots):
        specs: list[Any] = list(entry) if isinstance(entry, list | tuple) else [entry]
        if not 0 < len(specs) <= MAX_SEEDS:
            size = f"has {len(specs)} bots" if specs else "is empty"
            raise ValueError(
                f"the group {key!r} {size}: give a bot for each of 1 to {MAX_SEEDS} training seeds"
            )
        name = str(key) if isinstance(bots, Mapping) else ", ".join(map(name_of, specs))
        seen[name] += 1
        name += f" ({seen[name]})" * (seen[name] > 1)
        groups.append(Group(name, tuple(Entrant(spec, name if len(specs) == 1 else None) for spec in specs)))
    return groups
