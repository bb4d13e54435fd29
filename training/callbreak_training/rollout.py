"""Play one round at every table, and turn the learner's decisions into training data.

An episode is one round, undiscounted. Forced moves get no forward pass and no gradient.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from callbreak_env.errors import IllegalActionError
from callbreak_env.kernel import batch
from callbreak_env.kernel.compiler import jit
from callbreak_env.kernel.table import STEPS, Array, finish_round, is_legal, play
from callbreak_env.policy.inputs import Inputs, inputs_of, options_of
from callbreak_env.tables import why_illegal
from callbreak_training.all_hands import critic_inputs, playout_rewards, settle
from callbreak_training.compute import Device, Stopwatch, log_softmax, padded
from callbreak_training.config import Config
from callbreak_training.league import League
from callbreak_training.model import Model


class Decisions(NamedTuple):
    """One row for each decision, in the order made. `moves` has one for each card among the options."""

    positions: Tensor
    actions: Tensor
    all_hands: Tensor
    choices: Tensor  # which option was taken
    log_chances: Tensor  # and its log-probability then
    guidance: Tensor  # by option: see `playout_rewards`
    advantages: Tensor
    returns: Tensor  # for all four seats, from the mover on
    more_tricks: Tensor  # that the mover went on to win
    beyond: Tensor  # by call: see `settle`
    moves: Tensor


@jit
def _play_all(tables: Array, actions: Array) -> int:
    """Returns the first table whose action is illegal, or -1."""
    for row in range(len(tables)):
        if not is_legal(tables[row], actions[row]):
            return row
        play(tables[row], actions[row])
    return -1


@jit
def _next_round(tables: Array) -> None:
    over = np.empty(len(tables), np.bool_)
    for row in range(len(tables)):
        over[row] = finish_round(tables[row])
    batch.restart(tables, over)


@jit
def lambda_returns(rows: Array, seats: Array, values: Array, rewards: Array, trace: float) -> Array:
    """Returns along each table's decisions, whoever made them. Decision n is at table `rows[n]`, and
    column k of `values` and of the result is about seat `seats[n, k]`."""
    ahead, returns = rewards.copy(), np.empty_like(values)
    for n in range(len(rows) - 1, -1, -1):
        for place in range(4):
            seat = seats[n, place]
            returns[n, place] = ahead[rows[n], seat]
            ahead[rows[n], seat] = trace * returns[n, place] + (1 - trace) * values[n, place]
    return returns


class Rollouts:
    def __init__(self, config: Config, model: Model, device: Device, league: League, tables: Array) -> None:
        self.config, self.model, self.device, self.league, self.tables = config, model, device, league, tables

    def _choose(self, inputs: Inputs) -> dict[str, Tensor]:
        device = self.device
        positions, moves = device.inputs(inputs.positions), device.inputs(inputs.moves)
        actions, slots = device.tensor(inputs.actions), device.tensor(inputs.slots)
        judged = self.model(padded(positions, 32), padded(actions, 32, -1), padded(moves, 128), slots)
        log_chances = log_softmax(judged.logits[: len(actions)])
        below = log_chances.exp().cumsum(1)
        choices = (below <= below[:, -1:] * torch.rand_like(below[:, -1:])).sum(1, keepdim=True)
        return {
            "positions": positions,
            "actions": actions,
            "moves": moves,
            "choices": choices[:, 0],
            "log_chances": log_chances.gather(1, choices)[:, 0],
        }

    def _guidance(self, inputs: Inputs) -> Array:
        """Playouts are half the cost of the inputs, so a run that gives them no weight goes without."""
        if self.config.guidance or self.config.final_guidance:
            return playout_rewards(self.tables, inputs.rows, inputs.actions, self.config.match_weight)
        return np.zeros(inputs.actions.shape, np.float32)

    @torch.no_grad()
    def collect(self, watch: Stopwatch) -> Decisions:
        tables, device, weight = self.tables, self.device, self.config.match_weight
        players, index = self.league.seat(), np.arange(len(tables))
        steps, notes = [], []
        with device.autocast():
            for _ in range(STEPS):
                with watch("environment"):
                    options, counts = options_of(tables)
                    actions, movers = options[:, 0].copy(), players[index, tables["turn"]]
                    self.league.act(tables, movers, actions)
                    rows = np.flatnonzero((movers == 0) & (counts > 1))
                if len(rows):
                    with watch("inputs"):
                        inputs = inputs_of(tables, rows, options)
                        all_hands = device.inputs(critic_inputs(tables, rows, players, weight))
                        guidance = self._guidance(inputs)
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
                        seats = tables["turn"][rows]
                        notes.append((rows, seats, tables["won"][rows, seats]))
                with watch("environment"):
                    if (row := _play_all(tables, actions)) >= 0:
                        raise IllegalActionError(
                            f"an opponent's move: {why_illegal(tables[row], actions[row])}"
                        )

        with watch("inputs"):
            data = {name: torch.cat([step[name] for step in steps]) for name in steps[0]}
            rows, seats, won = map(np.concatenate, zip(*notes, strict=True))
            values = data.pop("values").float().cpu().numpy()
            rewards, beyond = settle(tables, weight)
            in_order = (seats[:, None] + tables["direction"][rows, None] * np.arange(4)) % 4
            returns = lambda_returns(rows, in_order, values, rewards, self.config.trace)
            decisions = Decisions(
                advantages=device.tensor(returns[:, 0] - values[:, 0]),
                returns=device.tensor(returns),
                more_tricks=device.tensor(tables["won"][rows, seats] - won),
                beyond=device.tensor(beyond[rows, seats]),
                **data,
            )
            _next_round(tables)
        return decisions
