"""The PPO update: one pass over a rollout, in shuffled minibatches.

PPO learns only about the card that was played, through the luck of the rest of the round. So part of the
gradient comes from guidance, which values several cards on the same deal: biased, but far less noisy.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.policy.network import CALL_TEMPERATURE
from callbreak_training.compute import log_softmax, padded
from callbreak_training.config import Config
from callbreak_training.model import AnyModel, Batch
from callbreak_training.rollout import Decisions

CLIP = 0.2
CALLS_WARM_UP = 0.1  # the share of a run from random weights in which the calls get no policy gradient
FORECAST_WEIGHT = 0.1  # for cards; a call's forecast counts five times that, since it decides the call
HINDSIGHT_WEIGHT = 0.02
UNTRIED = 0.02  # a call less likely than this learns from hindsight, as the policy gradient barely sees it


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
        part = Decisions._make([*(column.index_select(0, rows) for column in data[:-1]), padded(moves, 256)])
        callers = (part.actions[:, 0] > CALL_ZERO).nonzero()[:, 0]
        yield part, Batch(part.positions, part.actions, part.moves, slots, part.scoring, callers)


def loss_of(
    model: AnyModel, part: Decisions, batch: Batch, schedule: Schedule
) -> tuple[Tensor, dict[str, Tensor]]:
    logits, forecast, corrections = model(batch)
    calling = part.actions[:, 0] > CALL_ZERO
    log_probs = log_softmax(logits)
    probs = log_probs.exp()
    entropy = -(probs * log_probs).sum(1)
    log_ratio = log_probs.gather(1, part.choices[:, None])[:, 0] - part.log_probs
    ratio = log_ratio.clamp(max=1).exp()  # or one long shot that went badly could swamp the minibatch
    gain = torch.minimum(ratio * part.advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * part.advantages)
    gain = gain + schedule.entropy * entropy
    guided = torch.lerp(gain, guided_gain(logits, part, schedule.entropy), schedule.guidance)
    policy_loss = -torch.where(calling, schedule.calls * gain, guided).mean()
    value_loss = (model.critic(part.all_hands).float() - part.returns).square().mean()
    loss, log = policy_loss + value_loss, {"value_loss": value_loss.detach()}
    if forecast is not None:
        cross_entropy = -log_softmax(forecast.float()).gather(1, part.more_tricks[:, None])[:, 0]
        loss = loss + FORECAST_WEIGHT * (cross_entropy * torch.where(calling, 5.0, 1.0)).mean()
        loss = loss + HINDSIGHT_WEIGHT * _hindsight_loss(corrections, probs, part, batch.callers)
        log["forecast_loss"] = cross_entropy.detach().mean()
    with torch.no_grad():
        return loss, log | {
            "entropy": entropy.mean(),
            "kl": (log_ratio.expm1() - log_ratio).mean(),
            "clipped": ((ratio - 1).abs() > CLIP).float().mean(),
            "explained_variance": 1 - part.advantages.var() / part.returns[:, 0].var(),
        }


def guided_gain(logits: Tensor, part: Decisions, temperature: float) -> Tensor:
    """Its gradient draws the differences between logits towards those between values, over `temperature`.
    With the policy's own probabilities as emphasis, that is the policy gradient with its entropy bonus."""
    logits = torch.where(part.emphasis > 0, logits, 0)
    errors = part.guidance - temperature * logits.detach()
    errors = errors - (part.emphasis * errors).sum(1, keepdim=True)
    return (part.emphasis * errors * logits).sum(1)


def _hindsight_loss(corrections: Tensor, probs: Tensor, part: Decisions, rows: Tensor) -> Tensor:
    called, options = part.choices[rows, None], torch.arange(OPTIONS, device=rows.device)
    calls = part.actions[rows, :1] - CALL_ZERO + options  # by option
    error = corrections[rows].float() * CALL_TEMPERATURE - part.beyond[rows]
    error = error.gather(1, calls.clamp(max=13) - 1)
    untried = (probs[rows] < UNTRIED) & ((options - called).abs() <= 3) & (calls <= 13)
    return ((error - error.gather(1, called)).square() * untried).sum() / len(probs)
