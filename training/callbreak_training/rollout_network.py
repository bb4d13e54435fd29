"""Distil the search's rollout network: `python -m callbreak_training.rollout_network --help`.

It learns a policy's probabilities for its cards, under mixed rules and mostly at tables of that policy. A
search tries cards that the policy would not play, so some here are played at random. Each round is used once.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import safetensors.numpy
import torch
import typer
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from callbreak_env.arrays import Array
from callbreak_env.bots import player_for
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.files import write_atomically
from callbreak_env.game.players import Players
from callbreak_env.policy.checkpoint import Checkpoint
from callbreak_env.policy.network import softmax
from callbreak_env.policy.rollout import CARD_ROWS, MIX, POSITION_ROWS, SCORER, TRUNK, VERSION, Rollout
from callbreak_training.config import Config
from callbreak_training.simulation.rollout_examples import features_of
from callbreak_training.simulation.tables import TrainingTables

TABLES, STEPS_A_ITERATION, LEARNING_RATE = 1024, 16, 1e-2
TEMPERATURE = 2.0  # above 1, so that the order of the unlikely cards is learned too
RANDOM_CARDS, SOFT_TABLES = 0.03, 0.2  # the shares of cards played at random, and of tables with rule bots


class Examples(NamedTuple):
    """N positions, and the M cards among their options."""

    positions: Array  # (N, POSITION_FEATURES)
    cards: Array  # (M, CARD_FEATURES)
    offered: Array  # (N, OPTIONS) where those cards are
    targets: Array  # (N, OPTIONS)


def rounds(teacher: str, tables_at_once: int, seed: int) -> Iterator[list[Examples]]:
    """For each round at the tables, the examples of each step."""
    rng, policy = np.random.default_rng(seed), Checkpoint.named(teacher).policy()
    tables = TrainingTables(Config(tables=tables_at_once), rng)
    tables.players[: int(SOFT_TABLES * len(tables)), 1:] = 1
    others = Players(len(tables), {1: player_for("normal")}, streams={})
    while True:
        examples = []
        for step in range(STEPS):
            options, counts = tables.views().options()
            actions = others.move(tables, tables.movers, options[:, 0].copy())
            if len(rows := np.flatnonzero((tables.movers == 0) & (counts > 1))):
                logits = policy.judge(views := tables.views(rows)).logits
                chosen = logits.argmax(axis=1)
                if step >= CALLS:
                    targets = softmax(logits / TEMPERATURE)
                    examples.append(Examples(*features_of(views, options[rows]), options[rows] >= 0, targets))
                    np.copyto(chosen, rng.integers(counts[rows]), where=rng.random(len(rows)) < RANDOM_CARDS)
                actions[rows] = options[rows, chosen]
            tables.play(actions)
        tables.next_round()
        yield examples


class RolloutNetwork(nn.Module):
    """The twin of `callbreak_env.policy.rollout`, which describes it."""

    def __init__(self) -> None:
        super().__init__()
        self.position = nn.EmbeddingBag(POSITION_ROWS.size, TRUNK, mode="sum")
        self.card = nn.EmbeddingBag(CARD_ROWS.size, SCORER, mode="sum")
        self.context, self.mix = nn.Linear(TRUNK, SCORER, bias=False), nn.Linear(SCORER, MIX)
        self.logit = nn.Linear(MIX, 1, bias=False)
        for table in (self.position, self.card):
            nn.init.normal_(table.weight, std=0.05)

    def forward(self, examples: Examples) -> Tensor:
        positions, cards = (torch.from_numpy(rows.astype(np.int32)) for rows in examples[:2])
        rows, places = map(torch.from_numpy, examples.offered.nonzero())
        context = self.context(self.position(positions).relu()).index_select(0, rows)
        logits = self.logit(self.mix((context + self.card(cards)).relu()).relu())[:, 0]
        return torch.full(examples.offered.shape, -1e9).index_put((rows, places), logits)

    def stored(self) -> Rollout:
        weights = [self.position.weight, self.context.weight.T, self.card.weight]
        weights += [self.mix.weight.T, self.mix.bias, self.logit.weight[0]]
        return Rollout(*(tensor.detach().half().contiguous().numpy() for tensor in weights))


def main(
    out: Annotated[Path, typer.Option(help="The .safetensors file to write")],
    iterations: Annotated[int, typer.Option(min=1, help=f"Each is a round at {TABLES} tables")] = 1000,
    policy: Annotated[str, typer.Option(help="The checkpoint to copy")] = "hard",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Distil the search's rollout network."""
    if not out.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {out.parent}", param_hint="--out")
    torch.manual_seed(seed)
    network, rng, agreed = RolloutNetwork(), np.random.default_rng(seed), []
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    for done, steps in enumerate(itertools.islice(rounds(policy, TABLES, seed), iterations)):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / iterations)
        for batch in np.array_split(rng.permutation(len(steps)), STEPS_A_ITERATION):
            examples = Examples(*map(np.concatenate, zip(*(steps[n] for n in batch), strict=True)))
            logits, targets = network(examples), torch.from_numpy(examples.targets)
            nn.functional.cross_entropy(logits, targets).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            optimiser.zero_grad()
            agreed.append((logits.argmax(1) == targets.argmax(1)).float().mean().item())
        if (done + 1) % 25 == 0:
            typer.echo(f"{done + 1}: it agrees with {policy} on {np.mean(agreed):.1%} of choices")
            agreed = []
    write_atomically(out, safetensors.numpy.save(network.stored()._asdict(), {"rollout": str(VERSION)}))


if __name__ == "__main__":
    threadpool_limits(1)
    torch.set_flush_denormal(True)
    typer.run(main)
