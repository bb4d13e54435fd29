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
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.search.playouts import Playouts
from callbreak_training.config import Config
from callbreak_training.model import AnyModel, Device, log_softmax, padded
from callbreak_training.opponents import Opponents
from callbreak_training.simulation.all_hands import lambda_returns
from callbreak_training.simulation.tables import TrainingTables

WINDOW = 10.0  # a card whose logit trails the best by this much is never tried, and by half, half the time
TEMPERATURE = 3.0  # evens out the tried cards' weights, so that the policy learns about those it seldom plays
PLAYED_OUT = 9  # with this many tricks left, a playout to the end is cheap enough to check the critic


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
    earlier_moves: Tensor  # the keys `moves` and `habits` of history, with no columns where they are not read
    habits: Tensor
    moves: Tensor


class Rollouts:
    def __init__(
        self, config: Config, model: AnyModel, device: Device, opponents: Opponents, tables: TrainingTables
    ) -> None:
        self.config, self.model, self.device, self.opponents, self.tables = (
            config,
            model,
            device,
            opponents,
            tables,
        )
        self.guide = Guide(config, model, device, opponents)

    @torch.no_grad()
    def collect(self, rng: np.random.Generator, watch: Stopwatch) -> Decisions:
        tables, steps, notes = self.tables, [], []
        with self.device.autocast():
            for _ in range(STEPS):
                with watch("environment"):
                    options, counts = tables.options()
                    actions = options[:, 0].copy()
                    self.opponents.act(tables, actions)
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
            log_probs = log_softmax(model.judge(batch).logits)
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
            "earlier_moves": batch.history.get("moves", all_hands[:, :0]),
            "habits": batch.history.get("habits", all_hands[:, :0]),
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


class Guide:
    """Guidance: the values of several cards on the same real deal, and the weight of each in the loss."""

    def __init__(self, config: Config, model: AnyModel, device: Device, opponents: Opponents) -> None:
        self._config, self._model, self._device, self._opponents = config, model, device, opponents

    def __call__(
        self, tables: TrainingTables, rows: Array, options: Array, log_probs: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        config, device = self._config, self._device
        if tables.step < CALLS or not (config.guidance or config.final_guidance):
            return torch.zeros_like(log_probs), torch.zeros_like(log_probs)
        if not config.lookahead:
            return device.tensor(tables.playout_rewards(rows, options)), log_probs.exp()
        logits, values = log_probs.cpu().numpy(), np.zeros(options.shape, np.float32)
        tried = logits >= logits.max(axis=1, keepdims=True) - WINDOW * rng.random((len(rows), 1))
        tried[tried.sum(axis=1) < 2] = False  # a lone card has nothing to be compared with
        if tried.any():
            values[tried] = self._values(tables.copies(rows[tried.nonzero()[0]]), options[tried])
        weights = np.exp(logits / TEMPERATURE) * tried
        return device.tensor(values), device.tensor(weights / weights.sum(axis=1, keepdims=True).clip(1e-9))

    def _values(self, playouts: Playouts, cards: Array) -> Array:
        """The critic is biased, and the round's reward is noisy. Their mean teaches more than either."""
        seats, tricks_left = playouts.turn.copy(), STEPS // 4 - playouts.step // 4
        values = playouts.look_ahead(cards, self._config.lookahead, self._likeliest, self._critic)
        if tricks_left > PLAYED_OUT:
            return values
        mean: Array = (values + playouts.play_out(seats, self._likeliest)) / 2
        return mean

    def _likeliest(self, playouts: Playouts) -> Array:
        options, counts = playouts.options()
        actions: Array = options[:, 0].copy()
        self._opponents.act(playouts, actions)
        if len(rows := np.flatnonzero((playouts.movers == 0) & (counts > 1))):
            logits = self._model.judge(self._model.encode(playouts.views(rows), self._device)).logits
            actions[rows] = options[rows, logits.cpu().numpy().argmax(axis=1)]
        return actions

    def _critic(self, inputs: Array) -> Array:
        values: Tensor = self._model.critic(padded(self._device.inputs(inputs), 32))
        return values[: len(inputs)].float().cpu().numpy()
