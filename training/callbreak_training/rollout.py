"""Play one round at every table, and turn the learner's decisions into training data.

An episode is one round, undiscounted. Forced moves get no forward pass and no gradient.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_training.compute import Device, Stopwatch, log_softmax, padded
from callbreak_training.config import Config
from callbreak_training.guidance import Guide
from callbreak_training.model import AnyModel
from callbreak_training.opponents import OpponentPool
from callbreak_training.simulation.all_hands import lambda_returns
from callbreak_training.simulation.tables import TrainingTables


class Decisions(NamedTuple):
    """One row for each decision, in the order made. `moves` has `move_counts` rows for each."""

    positions: Tensor
    actions: Tensor
    scoring: Tensor
    move_counts: Tensor
    all_hands: Tensor
    choices: Tensor  # which option was taken
    log_probs: Tensor  # and its log-probability then
    guidance: Tensor  # by option, its value on the real deal
    emphasis: Tensor  # and that value's weight. A row's weights add up to 1, or to 0 if it has no guidance
    advantages: Tensor
    returns: Tensor  # for all four seats, from the mover on
    more_tricks: Tensor  # that the mover went on to win
    beyond: Tensor  # by call: see `settle`
    moves: Tensor


class Rollouts:
    def __init__(
        self, config: Config, model: AnyModel, device: Device, pool: OpponentPool, tables: TrainingTables
    ) -> None:
        self.config, self.model, self.device, self.pool, self.tables = config, model, device, pool, tables
        self.guide = Guide(config, model, device, pool)

    @torch.no_grad()
    def collect(self, rng: np.random.Generator, watch: Stopwatch) -> Decisions:
        tables, steps, notes = self.tables, [], []
        tables.players = self.pool.seat()
        with self.device.autocast():
            for _ in range(STEPS):
                with watch("environment"):
                    options, counts = tables.options()
                    actions = options[:, 0].copy()
                    self.pool.act(tables, actions)
                if len(rows := np.flatnonzero((tables.movers == 0) & (counts > 1))):
                    steps.append(self._decide(rows, options[rows], rng, watch))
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

    def _decide(
        self, rows: Array, options: Array, rng: np.random.Generator, watch: Stopwatch
    ) -> dict[str, Tensor]:
        """Nothing here waits for the device before the playouts are made, so a GPU works meanwhile."""
        tables, device, model = self.tables, self.device, self.model
        with watch("inputs"):
            batch = model.encode(tables.views(rows), device)
            all_hands = device.inputs(tables.critic_inputs(rows))
        with watch("inference"):
            log_probs = log_softmax(model(batch).logits)
            below = log_probs.exp().cumsum(1)
            choices = (below <= below[:, -1:] * torch.rand_like(below[:, -1:])).sum(1, keepdim=True)
            values = model.critic(padded(all_hands, 32))[: len(rows)]
        with watch("guidance"):
            guidance, emphasis = self.guide(tables, rows, options, log_probs, rng)
        return {
            "positions": batch.positions,
            "actions": batch.actions,
            "scoring": batch.scoring,
            "moves": batch.moves,
            "move_counts": (batch.actions >= 0).sum(1) * bool(len(batch.slots)),
            "all_hands": all_hands,
            "choices": choices[:, 0],
            "log_probs": log_probs.gather(1, choices)[:, 0],
            "guidance": guidance,
            "emphasis": emphasis,
            "values": values,
        }

    def _scored(
        self, data: dict[str, Tensor], rows: Array, seats: Array, won: Array, calls: Array
    ) -> Decisions:
        """A call's advantage comes from the round's own reward. The critic takes a high call as a sign of a
        strong hand, so a return that leaned on its values would teach the policy to call too much."""
        tables, device, values = self.tables, self.device, data.pop("values").float().cpu().numpy()
        rewards, beyond = tables.settle()
        returns = lambda_returns(
            rows, tables.seats_from(rows, seats), values, rewards, self.config.gae_lambda
        )
        outcomes = np.where(calls, rewards[rows, seats], returns[:, 0])
        return Decisions(
            advantages=device.tensor(outcomes - values[:, 0]),
            returns=device.tensor(returns),
            more_tricks=device.tensor(tables.tricks_won(rows, seats) - won),
            beyond=device.tensor(beyond[rows, seats]),
            **data,
        )
