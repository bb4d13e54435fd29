"""The tables that a worker trains on: their rules, and who sits with the learner."""

from collections import deque

import numpy as np

from callbreak_env import Bot, Rules, make_bot
from callbreak_env.bots.base import TableBot
from callbreak_env.bots.neural import NeuralBot
from callbreak_env.bots.rule_based import RuleBot
from callbreak_env.kernel import batch
from callbreak_env.kernel.table import CALLS, TABLE, Array
from callbreak_env.policy.inputs import options_of
from callbreak_env.policy.network import Network
from callbreak_env.rules import SWITCHES, as_rules
from callbreak_env.tables import observe, set_rules
from callbreak_training.config import MIXED, Config

RULE_BOTS = {"normal": 0.45, "normal:kiran": 0.15, "easy": 0.07}  # and how often each is the company
WILD_SHARE, SNAPSHOT_SHARE = 0.08, 0.25
WILD_CALLS, WILD_CARDS = 0.5, 0.1
SNAPSHOTS = 8


def mixed_rules(rng: np.random.Generator) -> Rules:
    """The standard game over five rounds is the commonest, and every other table turns up."""
    switches = {name: rng.random() < 0.35 for name in SWITCHES} if rng.random() < 0.7 else {}
    rounds = 5 if rng.random() < 0.8 else int(rng.choice([1, 2, 3, 4, 7, 10, 20]))
    return Rules(rounds=rounds, max_call=int(rng.choice([8, 13])), **switches)  # type: ignore[arg-type]


def new_tables(config: Config, rng: np.random.Generator) -> Array:
    """Tables at different rounds of their matches, so that every update sees every stage."""
    tables = np.zeros(config.tables, TABLE)
    for row in range(len(tables)):
        set_rules(
            tables[row : row + 1], mixed_rules(rng) if config.rules == MIXED else as_rules(config.rules)
        )
    batch.set_keys(tables, int(rng.integers(2**63)))
    batch.restart(tables, np.ones(len(tables), np.bool_))
    tables["round"] = rng.integers(tables["rounds"])
    return tables


class Wild(TableBot):
    """`normal`, but for some calls and cards made at random, as people's can be. Low ones are likelier."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._usual = rng, RuleBot(careful=True)

    def decide(self, tables: Array) -> Array:
        options, counts = options_of(tables)
        mood, pick = self._rng.random((2, len(tables)))
        wild = mood < np.where(tables["step"] < CALLS, WILD_CALLS, WILD_CARDS)
        at_random = options[np.arange(len(tables)), (counts * pick**2).astype(np.int64)]
        return np.where(wild, at_random, self._usual.decide(tables))


class League:
    """Seats the learner's company. Player 0 is the learner, and player n is `bots[n - 1]`."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self._snapshots: deque[Bot] = deque(maxlen=SNAPSHOTS)
        if config.against:
            company = [(self._bot(config.against), 1.0)]
        else:
            company = [(self._bot(spec), share) for spec, share in RULE_BOTS.items()]
            stand_in = company[0][0]  # until there is a snapshot
            company += [(Wild(rng), WILD_SHARE), (stand_in, SNAPSHOT_SHARE)]
        self.bots, self._shares = [bot for bot, _ in company], [share for _, share in company]

    def _bot(self, spec: str) -> Bot:
        return make_bot(spec, seed=int(self._rng.integers(2**63)))

    def remember(self, network: Network) -> None:
        self._snapshots.append(NeuralBot(network))

    def seat(self) -> Array:
        """The player in each seat for one round, (tables, 4)."""
        count, rng = self._config.tables, self._rng
        others = np.arange(4) != rng.integers(4, size=(count, 1))
        if self._config.against:
            return np.where(others, 1, 0)
        if self._snapshots:
            self.bots[-1] = self._snapshots[rng.integers(len(self._snapshots))]
        company = 1 + rng.choice(len(self.bots), size=(count, 1), p=self._shares)
        varied = rng.random((count, 1)) < self._config.variety
        players: Array = company * (varied & others & (rng.random((count, 4)) < 0.8))
        return players

    def act(self, tables: Array, movers: Array, actions: Array) -> None:
        """Fill in `actions` wherever the mover is not the learner."""
        for number, bot in enumerate(self.bots, 1):
            rows = np.flatnonzero(movers == number)
            if len(rows):
                own = tables[rows]
                actions[rows] = (
                    bot.decide(own) if isinstance(bot, TableBot) else bot.act(observe(own, own["turn"]))
                )
