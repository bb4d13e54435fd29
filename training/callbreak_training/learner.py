"""One worker: it takes the shared weights, plays, learns from its own rounds, and hands back the change."""

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from callbreak_training.compute import Device, Stopwatch
from callbreak_training.config import Config
from callbreak_training.networks import bot_of, model_of, weights_of
from callbreak_training.opponents import OpponentPool
from callbreak_training.optimiser import Optimiser
from callbreak_training.ppo import Schedule, loss_of, minibatches
from callbreak_training.rollout import Rollouts
from callbreak_training.simulation.tables import TrainingTables
from callbreak_training.workers import Arrays, Stream, Task, Update


def take_over_process() -> None:
    """Settings for a process that does nothing but learn."""
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.mha.set_fastpath_enabled(False)  # it fails under autocast on a CPU


class Learner:
    """`stream` tells its deals from every other worker's.

    From one task to the next it keeps only its optimiser and its tables. Every update has a copy of them,
    and a learner that is given that copy as `saved` goes on exactly as this one would."""

    def __init__(self, config: Config, stream: tuple[int, ...], saved: Arrays | None = None) -> None:
        rng = np.random.default_rng([config.seed, *stream, Stream.TABLES])
        torch.manual_seed(int(rng.integers(2**63)))
        self.config, self.device, self.opponents = config, Device(config.device), OpponentPool(config, rng)
        self.model = model_of(config).to(config.device)
        self.tables, self.optimiser = TrainingTables(config, rng), Optimiser(self.model, self.device.dtype)
        self.rollouts = Rollouts(config, self.model, self.device, self.opponents, self.tables)
        if saved:
            self.tables.restore(saved)
            self.optimiser.restore(saved)

    def iterate(self, task: Task) -> Update:
        """One round at each table, then one pass of PPO."""
        config, weights, watch = self.config, task.weights, Stopwatch()
        schedule = Schedule.at(config, task.progress, task.warmed_up)
        rng = np.random.default_rng([config.seed, task.number, Stream.PLAY])
        torch.manual_seed(int(rng.integers(2**63)))
        self.opponents.prepare(rng, bot_of(config, task.snapshot) if task.snapshot else None)
        self.model.load_state_dict(
            {name: torch.tensor(array) for name, array in weights.items()}, strict=False
        )
        data = self.rollouts.collect(rng, watch)
        logs = []
        with watch("update"):
            for part, batch in minibatches(data, config.minibatch):
                with self.device.autocast():
                    loss, log = loss_of(self.model, part, batch, schedule)
                self.optimiser.descend(loss, schedule.learning_rate)
                logs.append(log)
        metrics = {name: float(sum(log[name] for log in logs)) / len(logs) for name in logs[0]}
        metrics |= {f"{kind}_seconds": seconds for kind, seconds in watch.seconds.items()}
        change = {name: array - weights[name] for name, array in weights_of(self.model).items()}
        return Update(change, metrics, self.optimiser.saved() | self.tables.saved())
