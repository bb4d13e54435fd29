"""A bot that forgets each finished round, but for the totals: what the adaptation suite compares it with."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from callbreak_env.arena.entrants import Entrant, identity, twin
from callbreak_env.arrays import Array
from callbreak_env.bots import BotSpec, player_for
from callbreak_env.bots.custom import OwnBot
from callbreak_env.game.players import ANYWHERE, Player, Turn
from callbreak_env.game.views import Views


def _is_its_own_memory(player: Player) -> bool:
    """Whether it follows one match, and is not told when that begins."""
    return isinstance(player, OwnBot) and player.one_table_at_a_time and not player.remembers


def can_forget(player: Player) -> bool:
    """Whether earlier rounds can reach it in any way that is ours to close."""
    return player.history or player.remembers or _is_its_own_memory(player)


class Forgetful(Player):
    """It asks for no history, so its bot sees a first round's. A bot that remembers is told at each call that
    its match is new, and one that is its own memory is replaced by what `anew` gives."""

    def __init__(self, player: Player, anew: Callable[[], Player] | None = None) -> None:
        self._player, self._anew, self._earlier_faults = player, anew, Counter[str]()
        self.name, self.remembers, self.draws = player.name, player.remembers, player.draws

    @property
    def faults(self) -> Mapping[str, int]:  # type: ignore[override]
        return self._earlier_faults + Counter(self._player.faults)

    def decide(self, views: Views, turn: Turn = ANYWHERE) -> Array:
        if self._anew and views.calling.all():
            self._earlier_faults, self._player = Counter(self.faults), self._anew()
        return self._player.decide(
            views, turn._replace(seats=turn.seats and turn.seats._replace(first=views.calling))
        )


class ForgetfulEntrant(Entrant):
    """Make it before its bot has played, as it may need a copy that has seen nothing."""

    def __init__(self, spec: BotSpec) -> None:
        super().__init__(spec)
        self.name, self.history = f"{self.name}, forgetting", False
        one, other = player_for(spec), player_for(spec)
        self._renewed = _is_its_own_memory(one)
        self._unused = twin(one, self.name) if self._renewed and identity(one) == identity(other) else None

    def player(self, seed: int, seated: Collection[Player]) -> Player:
        if self._renewed:
            return Forgetful(self._anew(), self._anew)
        return Forgetful(super().player(seed, seated))

    def _anew(self) -> Player:
        return twin(self._unused, self.name) if self._unused else player_for(self.given)
