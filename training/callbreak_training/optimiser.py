"""A gradient step: Muon for the hidden layers' matrices, and Adam for the output layers and the biases."""

import torch
from torch import Tensor

from callbreak_training.model import Model

WARM_UP = 40  # steps over which the step size rises, while a new optimiser learns the gradients' scale
ADAM_SHARE = 0.4  # of Muon's step size
OUTPUT_LAYERS = ("heads.weight", "logit.weight", "critic.4.weight")


class Optimiser:
    def __init__(self, model: Model) -> None:
        named = dict(model.named_parameters())
        hidden = [name for name in named if name.endswith("weight") and name not in OUTPUT_LAYERS]
        self._muon = torch.optim.Muon(
            [named[name] for name in hidden],
            weight_decay=0.01,
            momentum=0.9,
            ns_steps=4,
            adjust_lr_fn="match_rms_adamw",
        )
        self._adam = torch.optim.Adam(
            [named[name] for name in named if name not in hidden], betas=(0.9, 0.99), fused=True
        )
        self._networks = [
            [named[name] for name in named if name.startswith("critic") == side] for side in (False, True)
        ]
        self._steps = 0

    def descend(self, loss: Tensor, step_size: float) -> None:
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite")
        loss.backward()  # type: ignore[no-untyped-call]
        for parameters in self._networks:
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        self._steps += 1
        for optimiser, share in ((self._muon, 1.0), (self._adam, ADAM_SHARE)):
            optimiser.param_groups[0]["lr"] = step_size * share * min(self._steps / WARM_UP, 1)
            optimiser.step()  # type: ignore[no-untyped-call]
            optimiser.zero_grad()
