"""What both methods share: a round at every table, and the losses that need no reward.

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
from torch.nn.functional import binary_cross_entropy_with_logits

from callbreak_env.arrays import Array
from callbreak_env.cards import CALL_ZERO, OPTIONS, STEPS
from callbreak_env.networks.pretrained import Batch
from callbreak_env.policy.calls import CALL_TEMPERATURE
from callbreak_training.config import Config
from callbreak_training.decisions import Columns, Decisions, inputs_of
from callbreak_training.model import Device, load_weights, log_softmax, model_of
from callbreak_training.opponents import LEARNER, PoolPlay, SelfPlay
from callbreak_training.run import Task
from callbreak_training.simulation.tables import TrainingTables

CALLS_WARM_UP = 0.1  # the share of a run from random weights in which the calls get no policy gradient
FORECAST_WEIGHT = 0.1  # for cards; a call's forecast counts five times that, since it decides the call
HINDSIGHT_WEIGHT, TRAITS_WEIGHT = 0.02, 0.1
UNTRIED = 0.02  # a call less likely than this learns from hindsight, as the policy gradient barely sees it


class Stopwatch:
    """Seconds spent, by kind of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, kind: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[kind] += time.perf_counter() - start


class Schedule(NamedTuple):
    learning_rate: float
    entropy: float
    guidance: float  # its share of the cards' gradient
    calls: float  # weight of the calls in the policy gradient

    @classmethod
    def at(cls, config: Config, progress: float, warmed_up: bool = False) -> "Schedule":
        """From random weights, calls follow the forecast alone until play is decent. Otherwise the
        policy learns to call 1 before it learns to play, and stays there. A run that has `warmed_up`
        stays so, even if a larger budget sets its progress back."""
        return cls(
            learning_rate=config.learning_rate * min(1, 1.25 * (1 - progress)),
            entropy=config.entropy + (config.final_entropy - config.entropy) * progress,
            guidance=(1 - progress) * (config.guidance or 0) + progress * (config.final_guidance or 0),
            calls=float(warmed_up or progress > CALLS_WARM_UP or bool(config.init or config.model)),
        )


class Step(NamedTuple):
    """The learner's moves at some tables."""

    choices: Array  # the option taken at each
    kept: Array  # which of them it will learn from
    batch: Batch  # for those, the inputs
    notes: Columns  # and what the method needs for its labels


class Made(NamedTuple):
    """Where each decision was made."""

    rows: Array
    seats: Array
    calling: Array


class Method:
    """A model at its tables, among its opponents. `rng` gives the tables their rules and deals."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self.config, self.device = config, Device(config.device)
        self.opponents = PoolPlay(config) if config.against else SelfPlay(config, self.device)
        self.model, self.tables = model_of(config).to(config.device), TrainingTables(config, rng)

    def begin(self, task: Task, rng: np.random.Generator) -> None:
        """Take the weights, and seat the players for a round."""
        self.opponents.seat(self.tables, rng, task.snapshot or task.weights)
        load_weights(self.model, task.weights)

    @torch.no_grad()
    def collect(self, watch: Stopwatch) -> Decisions:
        tables, inputs, notes, made = self.tables, [], [], []
        for _ in range(STEPS):
            with watch("environment"):
                options, counts = tables.options()
                actions = options[:, 0].copy()
            with watch("opponents"):
                self.opponents.act(tables, actions, counts > 1)
            if len(rows := np.flatnonzero((tables.movers == LEARNER) & (counts > 1))):
                step = self._decide(rows, options[rows], watch)
                actions[rows], rows = options[rows, step.choices], rows[step.kept]
                inputs.append(inputs_of(step.batch))
                notes.append(step.notes)
                seats, choices = tables.turn[rows], step.choices[step.kept]
                made.append((rows, seats, tables.calling[rows], choices, tables.tricks_won(rows, seats)))
            with watch("environment"):
                tables.play(actions)
        rows, seats, calling, choices, won = map(np.concatenate, zip(*made, strict=True))
        labels = self._labels(Made(rows, seats, calling), _joined(notes), watch)
        with watch("inputs"):
            tensor, others = self.device.tensor, tables.seats_from(rows, seats)[:, 1:]
            decisions = Decisions(
                choices=tensor(choices),
                more_tricks=tensor(tables.tricks_won(rows, seats) - won),
                hindsight=tensor(tables.hindsight()[rows, seats]),
                traits=tensor(tables.traits()[rows[:, None], others]),
                labels=labels,
                **_joined(inputs),
            )
            tables.next_round()
        return decisions

    def loss(self, part: Decisions, batch: Batch, schedule: Schedule) -> tuple[Tensor, Columns]:
        """And the figures to log."""
        logits, forecast, corrections, traits = self.model.judge(batch)
        loss, log = self._policy_loss(logits, part, torch.where(part.calling, schedule.calls, 1.0), schedule)
        if forecast is not None and corrections is not None:
            cross_entropy = -log_softmax(forecast.float()).gather(1, part.more_tricks[:, None])[:, 0]
            loss = loss + FORECAST_WEIGHT * (cross_entropy * torch.where(part.calling, 5.0, 1.0)).mean()
            loss = loss + HINDSIGHT_WEIGHT * _hindsight_loss(corrections, logits, part, batch.callers)
            log["forecast_loss"] = cross_entropy.detach().mean()
        if traits is not None:  # learned from labels: from the reward alone, the habits are mostly noise
            known = part.traits >= 0
            errors = binary_cross_entropy_with_logits(
                2 * traits.float(), part.traits.clamp(min=0), known, reduction="none"
            )
            loss, log["traits_loss"] = loss + TRAITS_WEIGHT * errors.mean(), errors.detach().mean()
        return loss, log

    def _decide(self, rows: Array, options: Array, watch: Stopwatch) -> Step:
        raise NotImplementedError

    def _labels(self, made: Made, notes: Columns, watch: Stopwatch) -> Columns:
        """Once the round is played."""
        raise NotImplementedError

    def _policy_loss(
        self, logits: Tensor, part: Decisions, weights: Tensor, schedule: Schedule
    ) -> tuple[Tensor, Columns]:
        raise NotImplementedError


def _joined(steps: list[Columns]) -> Columns:
    return {name: torch.cat([step[name] for step in steps]) for name in steps[0]}


def _hindsight_loss(corrections: Tensor, logits: Tensor, part: Decisions, rows: Tensor) -> Tensor:
    """The corrections learn what each call would have been paid beyond its price."""
    called, options = part.choices[rows, None], torch.arange(OPTIONS, device=rows.device)
    calls = part.actions[rows, :1] - CALL_ZERO + options  # by option
    prices = part.prices[torch.arange(len(rows), device=rows.device), part.more_tricks[rows]]
    error = (prices + corrections) * CALL_TEMPERATURE - part.hindsight[rows]
    error = error.gather(1, calls.clamp(max=13) - 1)
    untried = (logits[rows].softmax(1) < UNTRIED) & ((options - called).abs() <= 3) & (calls <= 13)
    return ((error - error.gather(1, called)).square() * untried).sum() / len(logits)
