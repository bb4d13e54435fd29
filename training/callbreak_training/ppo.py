"""The PPO update: one pass over a rollout, in shuffled minibatches.

PPO learns only about the card that was played, through the luck of the rest of the round. So part of the
gradient comes from playouts of every card by the careful player: biased, but far less noisy.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from callbreak_env.cards import CALL_ZERO, OPTIONS
from callbreak_env.policy.network import CALL_TEMPERATURE
from callbreak_training.compute import log_softmax, padded
from callbreak_training.config import Config
from callbreak_training.model import Model
from callbreak_training.rollout import Decisions

CLIP = 0.2
CALLS_WARM_UP = 0.1  # the share of a run from random weights in which the calls get no policy gradient
FORECAST_WEIGHT = 0.1  # for cards; a call's forecast counts five times that, since it decides the call
UNTRIED = 0.02  # a call less likely than this learns from hindsight, as the policy gradient barely sees it


class Schedule(NamedTuple):
    learning_rate: float
    entropy: float
    guidance: float  # weight of the rule bot's playouts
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
            calls=float(warmed_up or progress > CALLS_WARM_UP or bool(config.init)),
        )


def minibatches(data: Decisions, size: int) -> Iterator[tuple[Decisions, Tensor]]:
    """Shuffled parts of about `size` decisions, each with the slots of its moves."""
    is_card = (data.actions >= 0) & (data.actions <= CALL_ZERO)
    counts = is_card.sum(1)
    starts = counts.cumsum(0) - counts
    parts = max(round(len(counts) / size), 1)
    size = len(counts) // parts // 32 * 32 or len(counts)
    for rows in torch.randperm(len(counts), device=counts.device)[: parts * size].view(parts, size):
        slots = is_card.index_select(0, rows).flatten().nonzero()[:, 0]
        moves = data.moves.index_select(0, starts[rows][slots // OPTIONS] + slots % OPTIONS)
        yield (
            Decisions._make([*(column.index_select(0, rows) for column in data[:-1]), padded(moves, 256)]),
            slots,
        )


def loss_of(
    model: Model, part: Decisions, slots: Tensor, schedule: Schedule
) -> tuple[Tensor, dict[str, Tensor]]:
    logits, forecast, corrections = model(part.positions, part.actions, part.moves, slots, part.scoring)
    calling = part.actions[:, 0] > CALL_ZERO
    log_probs = log_softmax(logits)
    probs = log_probs.exp()
    entropy = -(probs * log_probs).sum(1)
    log_ratio = log_probs.gather(1, part.choices[:, None])[:, 0] - part.log_probs
    ratio = log_ratio.clamp(max=1).exp()  # or one long shot that went badly could swamp the minibatch
    gain = torch.minimum(ratio * part.advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * part.advantages)
    guided = (probs * part.guidance).sum(1)
    gain = torch.where(calling, gain, torch.lerp(gain, guided, schedule.guidance))
    policy_loss = -((gain + schedule.entropy * entropy) * torch.where(calling, schedule.calls, 1.0)).mean()

    forecast_nll = -forecast.gather(1, part.more_tricks[:, None])[:, 0]
    forecast_loss = (forecast_nll * torch.where(calling, 5.0, 1.0)).mean()

    rows = calling.nonzero()[:, 0]
    called = part.choices[rows, None]
    options = torch.arange(OPTIONS, device=rows.device)
    calls = part.actions[rows, :1] - CALL_ZERO + options  # by option
    error = (corrections[rows] * CALL_TEMPERATURE - part.beyond[rows]).gather(1, calls.clamp(max=13) - 1)
    untried = (probs[rows] < UNTRIED) & ((options - called).abs() <= 3) & (calls <= 13)
    hindsight_loss = ((error - error.gather(1, called)).square() * untried).sum() / len(calling)

    value_loss = (model.critic(part.all_hands).float() - part.returns).square().mean()
    loss = policy_loss + FORECAST_WEIGHT * forecast_loss + 0.02 * hindsight_loss + value_loss
    with torch.no_grad():
        return loss, {
            "entropy": entropy.mean(),
            "kl": (log_ratio.expm1() - log_ratio).mean(),
            "clipped": ((ratio - 1).abs() > CLIP).float().mean(),
            "value_loss": value_loss.detach(),
            "forecast_loss": forecast_nll.mean(),
            "explained_variance": 1 - part.advantages.var() / part.returns[:, 0].var(),
        }
