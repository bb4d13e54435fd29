"""The PPO update: one pass over a rollout, in shuffled minibatches.

PPO learns only about the card that was played, through the luck of the rest of the round. So part of the
gradient comes from guidance, which values several cards on the same deal: biased, but far less noisy.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.networks.pretrained import Batch
from callbreak_env.policy.calls import CALL_TEMPERATURE
from callbreak_training.config import Config
from callbreak_training.model import AnyModel, log_softmax, padded
from callbreak_training.rollout import Decisions
from callbreak_training.run import NEW_READER, Arrays

CLIP = 0.2
CALLS_WARM_UP = 0.1  # the share of a run from random weights in which the calls get no policy gradient
FORECAST_WEIGHT = 0.1  # for cards; a call's forecast counts five times that, since it decides the call
HINDSIGHT_WEIGHT, TRAITS_WEIGHT = 0.02, 0.1
UNTRIED = 0.02  # a call less likely than this learns from hindsight, as the policy gradient barely sees it
WARM_UP = 40  # steps over which the step size rises, while a new optimiser learns the gradients' scale
ADAM_SHARE, READER_SHARE = 0.4, 5.0  # of Muon's step size. The reader must learn early, as the trunk needs it
MOMENTUM, DECAY = 0.9, 0.01  # Muon's
OUTPUT_LAYERS = ("heads.weight", "critic.4.weight")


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
            guidance=config.guidance + (config.final_guidance - config.guidance) * progress,
            calls=float(warmed_up or progress > CALLS_WARM_UP or bool(config.init or config.model)),
        )


def minibatches(data: Decisions, size: int) -> Iterator[tuple[Decisions, Batch]]:
    """Shuffled parts of about `size` decisions, each with its inputs."""
    counts = data.move_counts
    starts, has_move = (
        counts.cumsum(0) - counts,
        torch.arange(OPTIONS, device=counts.device) < counts[:, None],
    )
    parts = max(round(len(counts) / size), 1)
    size = len(counts) // parts // 32 * 32 or len(counts)
    for rows in torch.randperm(len(counts), device=counts.device)[: parts * size].view(parts, size):
        slots = has_move.index_select(0, rows).flatten().nonzero()[:, 0]
        moves = data.moves.index_select(0, starts[rows][slots // OPTIONS] + slots % OPTIONS)
        columns = Decisions._make([*(column.index_select(0, rows) for column in data[:-2]), None, None])
        callers = (columns.actions[:, 0] > CALL_ZERO).nonzero()[:, 0]
        part = columns._replace(prices=data.prices[rows[callers]], moves=padded(moves, 256))
        history = {"moves": part.earlier_moves, "habits": part.habits}
        yield (
            part,
            Batch(part.positions, part.actions, part.moves, slots, part.sound, callers, part.prices, history),
        )


def loss_of(
    model: AnyModel, part: Decisions, batch: Batch, schedule: Schedule
) -> tuple[Tensor, dict[str, Tensor]]:
    logits, forecast, corrections, traits = model.judge(batch)
    calling = part.actions[:, 0] > CALL_ZERO
    log_probs = log_softmax(logits)
    probs = log_probs.exp()
    entropy = -(probs * log_probs).sum(1)
    log_ratio = log_probs.gather(1, part.choices[:, None])[:, 0] - part.log_probs
    ratio = log_ratio.clamp(max=1).exp()  # or one long shot that went badly could swamp the minibatch
    gain = torch.minimum(ratio * part.advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * part.advantages)
    guided = torch.lerp(gain, (probs * part.guidance).sum(1), schedule.guidance)
    weight = torch.where(calling, schedule.calls, 1.0)
    policy_loss = -(weight * (torch.where(calling, gain, guided) + schedule.entropy * entropy)).mean()
    value_loss = (model.critic(part.all_hands).float() - part.returns).square().mean()
    loss, log = policy_loss + value_loss, {"value_loss": value_loss.detach()}
    if forecast is not None and corrections is not None:
        cross_entropy = -log_softmax(forecast.float()).gather(1, part.more_tricks[:, None])[:, 0]
        loss = loss + FORECAST_WEIGHT * (cross_entropy * torch.where(calling, 5.0, 1.0)).mean()
        loss = loss + HINDSIGHT_WEIGHT * _hindsight_loss(corrections, probs, part, batch.callers)
        log["forecast_loss"] = cross_entropy.detach().mean()
    if traits is not None:  # learned from labels: from the reward alone, the habits are mostly noise
        known = part.traits >= 0
        errors = binary_cross_entropy_with_logits(
            2 * traits.float(), part.traits.clamp(min=0), known, reduction="none"
        )
        loss, log["traits_loss"] = loss + TRAITS_WEIGHT * errors.mean(), errors.detach().mean()
    with torch.no_grad():
        return loss, log | {
            "entropy": entropy.mean(),
            "kl": (log_ratio.expm1() - log_ratio).mean(),
            "clipped": ((ratio - 1).abs() > CLIP).float().mean(),
            "explained_variance": 1 - part.advantages.var() / part.returns[:, 0].var(),
        }


def _hindsight_loss(corrections: Tensor, probs: Tensor, part: Decisions, rows: Tensor) -> Tensor:
    """The corrections learn what each call would have been paid beyond its price."""
    called, options = part.choices[rows, None], torch.arange(OPTIONS, device=rows.device)
    calls = part.actions[rows, :1] - CALL_ZERO + options  # by option
    prices = part.prices[torch.arange(len(rows), device=rows.device), part.more_tricks[rows]]
    error = (prices + corrections) * CALL_TEMPERATURE - part.hindsight[rows]
    error = error.gather(1, calls.clamp(max=13) - 1)
    untried = (probs[rows] < UNTRIED) & ((options - called).abs() <= 3) & (calls <= 13)
    return ((error - error.gather(1, called)).square() * untried).sum() / len(probs)


class Optimiser:
    """Muon for the hidden layers' matrices, and Adam for the output layers and the biases."""

    def __init__(self, model: AnyModel, dtype: torch.dtype) -> None:
        named = dict(model.named_parameters())
        reader = [name for name in named if name in NEW_READER]
        matrices = [name for name in named if name.endswith("weight") and named[name].ndim == 2]
        self._hidden = {
            name: named[name]
            for name in matrices
            if min(named[name].shape) > 1 and name not in (*OUTPUT_LAYERS, *reader)
        }
        others = [name for name in named if name not in (*self._hidden, *reader)]
        groups = [{"params": [named[name] for name in names]} for names in (others, reader)]
        self._adam = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
        self._networks = [
            [named[name] for name in named if name.startswith("critic") == side] for side in (False, True)
        ]
        self._moments = {name: self._adam.state[named[name]] for name in others + reader}
        self._moments |= {name: {"momentum": torch.zeros_like(named[name])} for name in self._hidden}
        self._device, self._dtype, self._steps = next(model.parameters()).device, dtype, 0

    def saved(self) -> Arrays:
        """The count of steps, and each parameter's moments, under names like `stem.weight:momentum`."""
        return {"gradient_steps": np.array([self._steps])} | {
            f"{name}:{kind}": tensor.cpu().numpy().copy()
            for name, moments in self._moments.items()
            for kind, tensor in moments.items()
        }

    def restore(self, saved: Arrays) -> None:
        self._steps = int(saved["gradient_steps"][0])
        for key, array in saved.items():
            name, _, kind = key.partition(":")
            if name in self._moments:
                self._moments[name][kind] = torch.tensor(array, device=self._device)

    def descend(self, loss: Tensor, step_size: float) -> None:
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite")
        loss.backward()  # type: ignore[no-untyped-call]
        for parameters in self._networks:
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        self._steps += 1
        warmed = min(self._steps / WARM_UP, 1)
        for name, matrix in self._hidden.items():
            muon_step(matrix, self._moments[name]["momentum"], step_size * warmed, self._dtype)
        for group, share in zip(self._adam.param_groups, (ADAM_SHARE, READER_SHARE), strict=True):
            group["lr"] = step_size * share * warmed
        self._adam.step()
        self._adam.zero_grad()


@torch.no_grad()
def muon_step(matrix: Tensor, momentum: Tensor, size: float, dtype: torch.dtype) -> None:
    """Momentum, made nearly orthogonal and scaled to the size of Adam's steps. `torch.optim.Muon` always
    works in bfloat16, which more than doubles the whole trainer's time on a processor without it."""
    if matrix.grad is not None:
        ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
        matrix.mul_(1 - size * DECAY)
        matrix.sub_(_orthogonal(ahead.to(dtype)), alpha=size * 0.2 * max(matrix.shape) ** 0.5)
        matrix.grad = None


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which take every singular value towards 1."""
    if len(matrix) > len(matrix.T):
        return _orthogonal(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
