"""Play one round at every table, and turn the learner's decisions into training data.

An episode is one round, undiscounted. Forced moves get no forward pass and no gradient.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from callbreak_env.arrays import Array
from callbreak_env.cards import STEPS
from callbreak_env.policy.encoders import LATEST, Inputs
from callbreak_training.compute import Device, Stopwatch, log_softmax, padded
from callbreak_training.config import Config
from callbreak_training.model import Model
from callbreak_training.opponents import OpponentPool
from callbreak_training.simulation.all_hands import lambda_returns
from callbreak_training.simulation.tables import TrainingTables


class Decisions(NamedTuple):
    """One row for each decision, in the order made. `moves` has one for each card among the options."""

    positions: Tensor
    actions: Tensor
    scoring: Tensor
    all_hands: Tensor
    choices: Tensor  # which option was taken
    log_probs: Tensor  # and its log-probability then
    guidance: Tensor  # by option: see `playout_rewards`
    advantages: Tensor
    returns: Tensor  # for all four seats, from the mover on
    more_tricks: Tensor  # that the mover went on to win
    beyond: Tensor  # by call: see `settle`
    moves: Tensor


class Rollouts:
    def __init__(
        self, config: Config, model: Model, device: Device, pool: OpponentPool, tables: TrainingTables
    ) -> None:
        self.config, self.model, self.device, self.pool, self.tables = config, model, device, pool, tables

    def _choose(self, inputs: Inputs) -> dict[str, Tensor]:
        device = self.device
        positions, moves = device.inputs(inputs.positions), device.inputs(inputs.moves)
        actions, slots, scoring = map(device.tensor, (inputs.actions, inputs.slots, inputs.scoring))
        judged = self.model(
            padded(positions, 32), padded(actions, 32, -1), padded(moves, 128), slots, scoring
        )
        log_probs = log_softmax(judged.logits[: len(actions)])
        below = log_probs.exp().cumsum(1)
        choices = (below <= below[:, -1:] * torch.rand_like(below[:, -1:])).sum(1, keepdim=True)
        return {
            "positions": positions,
            "actions": actions,
            "scoring": scoring,
            "moves": moves,
            "choices": choices[:, 0],
            "log_probs": log_probs.gather(1, choices)[:, 0],
        }

    def _guidance(self, rows: Array, inputs: Inputs) -> Array:
        """Playouts are half the cost of the inputs, so a run that gives them no weight goes without."""
        if self.config.guidance or self.config.final_guidance:
            return self.tables.playout_rewards(rows, inputs.actions)
        return np.zeros(inputs.actions.shape, np.float32)

    @torch.no_grad()
    def collect(self, watch: Stopwatch) -> Decisions:
        tables, device = self.tables, self.device
        players, index = self.pool.seat(), np.arange(len(tables))
        steps, notes = [], []
        with device.autocast():
            for _ in range(STEPS):
                with watch("environment"):
                    options, counts = tables.options()
                    actions, movers = options[:, 0].copy(), players[index, tables.turn]
                    self.pool.act(tables, movers, actions)
                    rows = np.flatnonzero((movers == 0) & (counts > 1))
                if len(rows):
                    with watch("inputs"):
                        inputs = LATEST.encode(tables.views(rows))
                        all_hands = device.inputs(tables.critic_inputs(rows, players))
                        guidance = self._guidance(rows, inputs)
                    with watch("inference"):
                        step = self._choose(inputs)
                        values = self.model.critic(padded(all_hands, 32))[: len(rows)]
                        steps.append(
                            {
                                **step,
                                "all_hands": all_hands,
                                "guidance": device.tensor(guidance),
                                "values": values,
                            }
                        )
                        actions[rows] = options[rows, step["choices"].cpu().numpy()]
                        seats = tables.turn[rows]
                        notes.append((rows, seats, tables.tricks_won(rows, seats)))
                with watch("environment"):
                    tables.play(actions)

        with watch("inputs"):
            data = {name: torch.cat([step[name] for step in steps]) for name in steps[0]}
            rows, seats, won = map(np.concatenate, zip(*notes, strict=True))
            values = data.pop("values").float().cpu().numpy()
            rewards, beyond = tables.settle()
            returns = lambda_returns(
                rows, tables.seats_from(rows, seats), values, rewards, self.config.gae_lambda
            )
            decisions = Decisions(
                advantages=device.tensor(returns[:, 0] - values[:, 0]),
                returns=device.tensor(returns),
                more_tricks=device.tensor(tables.tricks_won(rows, seats) - won),
                beyond=device.tensor(beyond[rows, seats]),
                **data,
            )
            tables.next_round()
        return decisions
