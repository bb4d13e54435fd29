"""A network of your own for our trainer: two layers of attention over the position and its options.

callbreak train --model examples.attention_network:Attention --minutes 5 --out runs/attention
callbreak eval runs/attention normal
"""

import torch
from torch import Tensor, nn

from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE


class Attention(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.position = nn.Sequential(nn.Linear(POSITION_SIZE, 128), nn.ReLU(), nn.Linear(128, width))
        self.option, self.score = nn.Linear(OPTION_SIZE, width), nn.Linear(width, 1)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0, batch_first=True, norm_first=True)
            for _ in range(2)
        )

    def forward(self, position: Tensor, options: Tensor) -> Tensor:
        tokens = self.option(options) + self.position(position)[:, None]
        missing = torch.where(options.amax(2) > 0, 0.0, -1e4)  # a row of zeros is no option
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=missing)
        logits: Tensor = self.score(tokens)[..., 0]
        return logits
