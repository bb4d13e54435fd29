"""Play one round at every table, and turn the learner's decisions into training data.

An episode is one round, undiscounted. Forced moves get no forward pass and no gradient.
"""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_training.config import Config
from callbreak_training.model import Device, log_softmax, model_of, padded
from callbreak_training.opponents import PoolPlay, SelfPlay
from callbreak_training.simulation.all_hands import lambda_returns
from callbreak_training.simulation.tables import TrainingTables


class Stopwatch:
    """Seconds spent, by kind of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, kind: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[kind] += time.perf_counter() - start


class Decisions(NamedTuple):
    """One row for each decision, in the order made. `prices` has rows only for the calls, which come first,
    and `moves` has `move_counts` rows for each decision."""

    positions: Tensor
    actions: Tensor
    sound: Tensor
    move_counts: Tensor
    all_hands: Tensor
    choices: Tensor  # which option was taken
    log_probs: Tensor  # and its log-probability then
    guidance: Tensor  # by option, its value on the real deal
    advantages: Tensor
    returns: Tensor  # for all four seats, from the mover on
    more_tricks: Tensor  # that the mover went on to win
    hindsight: Tensor  # by call, its reward had the tricks fallen the same way
    traits: Tensor  # of the other three seats, (3, TRAITS): 1 or 0 as they turned out, or -1 if not known
    earlier_moves: Tensor  # the keys `moves` and `habits` of history, with no columns where they are not read
    habits: Tensor
    prices: Tensor
    moves: Tensor


class Collector:
    """A model at its tables, among its opponents. `rng` gives the tables their rules and deals."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self.config, self.device = config, Device(config.device)
        self.opponents = PoolPlay(config) if config.against else SelfPlay(config, self.device)
        self.model, self.tables = model_of(config).to(config.device), TrainingTables(config, rng)
        self._guided = bool(config.guidance or config.final_guidance)

    @torch.no_grad()
    def collect(self, watch: Stopwatch) -> Decisions:
        tables, steps, notes = self.tables, [], []
        with self.device.autocast():
            for _ in range(STEPS):
                with watch("environment"):
                    options, counts = tables.options()
                    actions = options[:, 0].copy()
                with watch("opponents"):
                    self.opponents.act(tables, actions, counts > 1)
                if len(rows := np.flatnonzero((tables.movers == 0) & (counts > 1))):
                    steps.append(self._decide(rows, options[rows], watch))
                    actions[rows] = options[rows, steps[-1]["choices"].cpu().numpy()]
                    seats = tables.turn[rows]
                    notes.append((rows, seats, tables.tricks_won(rows, seats), tables.calling[rows]))
                with watch("environment"):
                    tables.play(actions)
        with watch("inputs"):
            data = {name: torch.cat([step[name] for step in steps]) for name in steps[0]}
            decisions = self._scored(data, *map(np.concatenate, zip(*notes, strict=True)))
            tables.next_round()
        return decisions

    def _decide(self, rows: Array, options: Array, watch: Stopwatch) -> dict[str, Tensor]:
        """Nothing here waits for the device before the playouts are made, so a GPU works meanwhile."""
        tables, device, model = self.tables, self.device, self.model
        with watch("inputs"):
            batch = model.encode(tables.views(rows), device)
            all_hands = device.inputs(tables.critic_inputs(rows))
        with watch("inference"):
            log_probs = log_softmax(model.judge(batch).logits)
            below = log_probs.exp().cumsum(1)
            choices = (below <= below[:, -1:] * torch.rand_like(below[:, -1:])).sum(1, keepdim=True)
            values = model.critic(padded(all_hands, 32))[: len(rows)]
        with watch("guidance"):
            guidance = torch.zeros_like(log_probs)
            if self._guided and not tables.calling[0]:
                guidance = device.tensor(tables.playout_rewards(rows, options))
        return {
            "positions": batch.positions,
            "actions": batch.actions,
            "sound": batch.sound,
            "prices": batch.prices,
            "moves": batch.moves,
            "earlier_moves": batch.history.get("moves", all_hands[:, :0]),
            "habits": batch.history.get("habits", all_hands[:, :0]),
            "move_counts": (batch.actions >= 0).sum(1) * bool(len(batch.slots)),
            "all_hands": all_hands,
            "choices": choices[:, 0],
            "log_probs": log_probs.gather(1, choices)[:, 0],
            "guidance": guidance,
            "values": values,
        }

    def _scored(
        self, data: dict[str, Tensor], rows: Array, seats: Array, won: Array, calls: Array
    ) -> Decisions:
        """A call's advantage comes from the round's own reward. The critic takes a high call as a sign of a
        strong hand, so a return that leaned on its values would teach the policy to call too much."""
        tables, device, values = self.tables, self.device, data.pop("values").float().cpu().numpy()
        rewards, hindsight = tables.settle()
        in_order = tables.seats_from(rows, seats)
        returns = lambda_returns(rows, in_order, values, rewards, self.config.gae_lambda)
        for_calls = hindsight[rows, seats, tables.calls(rows, seats) - 1]
        outcomes = np.where(calls, for_calls, returns[:, 0])
        return Decisions(
            advantages=device.tensor(outcomes - values[:, 0]),
            returns=device.tensor(returns),
            more_tricks=device.tensor(tables.tricks_won(rows, seats) - won),
            hindsight=device.tensor(hindsight[rows, seats]),
            traits=device.tensor(tables.traits()[rows[:, None], in_order[:, 1:]]),
            **data,
        )
