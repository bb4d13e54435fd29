"""The search of `expert`, for any bot that rates its moves."""

from callbreak_env.bots.lookup import BotSpec, is_network, name_of, player_for
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.searching import DEALS, SearchingBot
from callbreak_env.errors import as_integer
from callbreak_env.policy.policy import Policy


class ExpertBot(SearchingBot):
    """`bot`, with its cards improved by a search of `deals` deals a decision, which `seed` and the position
    pick. With `opponents`, the playouts seat that bot, and not the beliefs' guess."""

    def __init__(
        self,
        bot: BotSpec | Policy,
        seed: int | None = None,
        *,
        opponents: BotSpec | None = None,
        deals: int = DEALS,
    ) -> None:
        base = NeuralBot(bot) if isinstance(bot, Policy) else player_for(bot)
        if not is_network(base):
            raise ValueError(
                f"{name_of(bot)!r:.100} has no ratings of its moves for a search to start from: give hard, "
                "hard-v1, a checkpoint, a run, an ONNX file or a TorchBot"
            )
        if seed is not None and as_integer(seed) is None:
            raise ValueError(f"the seed must be a whole number, not {seed!r:.40}: give a bot as opponents=")
        super().__init__(base, seed, None if opponents is None else player_for(opponents), deals)
        self.name = f"{name_of(bot)} with search"
