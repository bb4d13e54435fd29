"""The belief network in PyTorch: the twin of `callbreak_env.policy.beliefs`, which describes it."""

import torch
from torch import Tensor, nn

from callbreak_env.observations import POSITION_SIZE
from callbreak_env.policy.beliefs import CLUE, KINDS, SO_FAR, STYLE
from callbreak_training.simulation.examples import Examples

TRUNK, WIDTH = 192, 32


class BeliefNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem, self.trunk = nn.Linear(POSITION_SIZE + 3 * STYLE.size, TRUNK), nn.Linear(TRUNK, TRUNK)
        self.seats = nn.Linear(TRUNK, 3 * (len(KINDS) + WIDTH))
        self.clue, self.mix = nn.Linear(CLUE.size, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.kind = nn.Embedding.from_pretrained(torch.zeros(len(KINDS), WIDTH), freeze=False)  # type: ignore[no-untyped-call]
        self.so_far, self.logit = nn.Linear(SO_FAR, WIDTH, bias=False), nn.Linear(WIDTH, 1, bias=False)

    def forward(self, examples: Examples) -> tuple[Tensor, Tensor]:
        """In nats for each position: how much better than chance it places the cards, and knows the kinds."""
        positions, kinds, clues, so_far, odds, holders = map(torch.from_numpy, examples)
        trunk = self.trunk(self.stem(positions).relu()).relu()
        by_kind, context = self.seats(trunk).unflatten(1, (3, -1)).split([len(KINDS), WIDTH], 2)
        mixed = self.mix((self.clue(clues) + context[:, None]).relu())
        hidden = mixed + self.kind(kinds)[:, None].to(mixed.dtype) + self.so_far(so_far)
        logits = self.logit(hidden.relu())[..., 0].float()
        cards = logits.gather(2, holders[..., None])[..., 0] - (odds * logits.exp()).sum(2).log()
        known = (len(KINDS) * by_kind.float().softmax(2)).gather(2, kinds[..., None]).log()
        return cards.sum(1), known.sum((1, 2))
