"""AgileRL: a PPO agent as a bot. It needs no glue to train: it finds the mask in `info`."""

from typing import Any

import torch

from callbreak_env.integrations.torch import TorchBot


def ppo_bot(agent: Any) -> TorchBot:
    """Plays the likeliest legal action of a copy of an agent trained on the Box observation."""
    actor = agent.actor.clone()
    return TorchBot(torch.nn.Sequential(actor.encoder, actor.head_net.wrapped))
