"""What holds for any PyTorch network here: how its logits are masked, and which view it can read."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from callbreak_env.bots.custom import takes
from callbreak_env.bots.foreign import way_for_model
from callbreak_env.envs.spaces import FORMS
from callbreak_env.errors import choose

_RULED_OUT = -1e8  # finite, so that entropy and gradients are too, even with one legal action or none


def mask_logits(logits: Tensor, mask: Any) -> Tensor:
    """`logits` with no chance left on the actions where `mask` is 0."""
    legal = torch.as_tensor(mask, device=logits.device).bool()
    return logits.masked_fill(~legal, max(_RULED_OUT, torch.finfo(logits.dtype).min))


def reads_options(network: Callable[..., Tensor], observation: str) -> bool:
    """Whether `observation` names the options view. A network that cannot take that view is refused."""
    by_option = choose("observation", observation, FORMS) == "options"
    if not callable(network):
        way = way_for_model(network) or "give a module, with any saved weights loaded into it"
        raise ValueError(f"a {type(network).__name__} is not a network: {way}")
    if not takes(getattr(network, "forward", network), 1 + by_option):
        inputs, other = (
            ("(position, options)", "dict") if by_option else ("one tensor of observation vectors", "options")
        )
        raise ValueError(
            f"with observation={observation!r} the network must take {inputs}, and {type(network).__name__} "
            f"does not: if it reads the other view, give observation={other!r}"
        )
    return by_option
