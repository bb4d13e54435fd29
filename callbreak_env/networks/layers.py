"""A checkpoint's layers in PyTorch, which the trainer's model and `load_network` share.

`callbreak_env.policy.network` is their twin in NumPy, and describes them.
"""

import torch
from torch import Tensor, nn

from callbreak_env.cards import OPTIONS
from callbreak_env.policy.encoders import LATEST, Encoder
from callbreak_env.policy.network import OUTCOMES, Architecture, call_prices


class PolicyLayers(nn.Module):
    """Its parameters have the names that they have in a checkpoint."""

    prices: Tensor

    def __init__(self, architecture: Architecture, encoder: Encoder = LATEST) -> None:
        super().__init__()
        self.guarded, sizes = encoder.guarded, architecture.layers(encoder)
        layers = {name: nn.Linear(inputs, outputs) for name, (outputs, inputs) in sizes.items()}
        self.stem, self.heads = layers["stem"], layers["heads"]
        self.trunk = nn.ModuleList(layers[f"trunk.{n}"] for n in range(architecture.depth))
        self.move, self.mix, self.logit = layers["move"], layers["mix"], layers["logit"]
        self.register_buffer("prices", torch.tensor(call_prices()), persistent=False)

    def read(self, positions: Tensor) -> list[Tensor]:
        """The forecast's logits, a correction for each call, and the context for scoring cards."""
        hidden = self.stem(positions).relu_()
        for layer in self.trunk:
            hidden = hidden + layer(hidden).relu_()
        heads: list[Tensor] = self.heads(hidden).split([OUTCOMES, OPTIONS, self.move.out_features], -1)
        return heads

    def card_logits(self, cards: Tensor, context: Tensor) -> Tensor:
        logits: Tensor = self.logit(self.mix((self.move(cards) + context).relu_()).relu_())
        return logits[..., 0]

    def call_logits(self, forecast: Tensor, corrections: Tensor, scoring: Tensor) -> Tensor:
        """For the calls 1 to 13, from the chances of 0 to 13 tricks and the number of the table's scoring."""
        return (forecast.unsqueeze(-2) @ self.prices[scoring.long()]).squeeze(-2) + corrections
