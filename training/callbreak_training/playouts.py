"""Learning from playouts: the policy makes its likeliest moves, and the other options are played out too.

A playout is on the real deal, with every seat's own player. That deal is a fair draw of what the mover cannot
see, so an option's gain over the move that was made is unbiased, and the two share most of their luck.
"""

import numpy as np
import torch
from torch import Tensor

from callbreak_env.arrays import Array
from callbreak_env.policy.network import softmax
from callbreak_training.decisions import Columns, Decisions
from callbreak_training.method import Made, Method, Schedule, Step, Stopwatch
from callbreak_training.model import log_softmax, quick_bot
from callbreak_training.opponents import LEARNER
from callbreak_training.run import Task

SOFTNESS = 3.0  # a card's logit is divided by this, or one that the policy rejects could never be learned
TRIES = 4.0  # an option's chance of being played out is so many times its softened probability
LATE = 6  # a decision is learned from with a chance of LATE / the tricks left, as early playouts are long
CALL_ENTROPY = 0.25  # points: near what a call's logit stands for, so that it stays so
ANCHOR = 1 / 3  # the share of the entropy bonus that is a pull towards the run's first policy instead
LINES = 8192  # played out at once


class PlayingOut(Method):
    """The critic takes no part, and keeps its weights."""

    def begin(self, task: Task, rng: np.random.Generator) -> None:
        super().begin(task, rng)
        self._rng, self._start = rng, self.tables.copies(np.arange(len(self.tables)))
        self._policy = quick_bot(self.config, self.device, task.weights)
        self._anchor = quick_bot(self.config, self.device, task.anchor or task.weights)

    def _decide(self, rows: Array, options: Array, watch: Stopwatch) -> Step:
        tables, tensor = self.tables, self.device.tensor
        kept = np.flatnonzero(self._rng.random(len(rows)) < LATE / tables.tricks_left[rows])
        kept = kept if len(kept) else np.arange(1)  # a user's network may not take an empty batch
        with watch("inference"):
            views, logits = tables.views(rows[kept]), self._policy.rate(tables.views(rows))[1]
            anchor = self._anchor.rate(views)[1]
        with watch("inputs"):
            notes = {"anchor": tensor(anchor), "logits": torch.from_numpy(logits[kept])}
            notes["positions"] = torch.from_numpy(tables.positions(rows[kept]))
            return Step(logits.argmax(axis=1), kept, self.model.encode(views, self.device), notes)

    def _labels(self, made: Made, notes: Columns, watch: Stopwatch) -> Columns:
        """An option's gain is divided by its chance of being tried, and is 0 if it was not."""
        with watch("playouts"):
            positions, logits = notes["positions"].numpy(), notes["logits"].numpy()
            chances = (TRIES * softmax(logits / np.where(made.calling, 1, SOFTNESS)[:, None])).clip(max=1)
            chances[np.arange(len(logits)), logits.argmax(axis=1)] = 0
            tried = np.argwhere(self._rng.random(chances.shape) < chances)
            gains, paid = np.zeros(chances.shape, np.float32), self.tables.paid(*made)
            players = self.opponents.players.joined_by({LEARNER: self._policy}, LINES)
            for first in range(0, len(tried), LINES):
                which, options = tried[first : first + LINES].T
                lines = self._start.copies_at(made.rows[which], positions[which])
                rewards = lines.rewards_after(lines.actions_of_options(options)[0], players)
                gains[which, options] = (rewards - paid[which]) / chances[which, options]
        return {"gains": self.device.tensor(gains), "anchor": notes["anchor"]}

    def _policy_loss(
        self, logits: Tensor, part: Decisions, weights: Tensor, schedule: Schedule
    ) -> tuple[Tensor, Columns]:
        """A card's logit settles at its mean gain over `entropy`, plus ANCHOR times its first logit."""
        softness = torch.where(part.calling, 1.0, SOFTNESS)
        log_probs = log_softmax(logits / softness[:, None])
        anchor = log_softmax(part.labels["anchor"] / softness[:, None]).clamp(min=-20)  # hopeless calls too
        probs = log_probs.exp()
        entropy, gain = -(probs * log_probs).sum(1), (probs * part.labels["gains"]).sum(1)
        kl = (probs * (log_probs - anchor)).sum(1)
        price = torch.where(part.calling, CALL_ENTROPY, SOFTNESS * schedule.entropy)
        objective = gain + price * ((1 - ANCHOR) * entropy - ANCHOR * kl)
        loss = -(weights * softness * objective).mean()
        return loss, {"entropy": entropy.detach().mean(), "anchor_kl": kl.detach().mean()}
