"""Train the belief network of `expert`: `python -m callbreak_training.beliefs --help`.

It is fitted by maximum likelihood to the rounds of a varied population, so that the beliefs rest on no one
player's ways. Each round is used once.
"""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import safetensors.numpy
import torch
import typer
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from callbreak_env.bots import make_bot, player_for
from callbreak_env.cards import CALLS, STEPS
from callbreak_env.files import write_atomically
from callbreak_env.game.history import TABLE_HABITS
from callbreak_env.game.players import Players
from callbreak_env.observations import POSITION_SIZE
from callbreak_env.observations.habits import HABIT_SIZE
from callbreak_env.policy.beliefs import (
    CLUE,
    EASY,
    KINDS,
    NETWORK,
    NORMAL,
    SO_FAR,
    STYLE,
    STYLES,
    VARIED,
    VERSION,
    WIDTH,
)
from callbreak_training.config import Config
from callbreak_training.model import Device
from callbreak_training.opponents import UNREAD_TABLES, Reckless, Wild
from callbreak_training.simulation.belief_examples import Examples, examples_at, higher_equals
from callbreak_training.simulation.tables import TrainingTables

ALIKE = 0.6  # the share of tables where all four seats have one player
CHANGES = 0.04  # the chance that a table has new players in a round of its match
ANY_EQUAL = 0.25  # the share of players that may play the higher of touching cards, as people do
KEPT = 0.2  # the share of positions that become examples: those of one round say much the same
TRUNK = 192
TABLES, STEPS_A_BATCH, LEARNING_RATE = 1024, 3, 4e-3


def rounds(policy: str, tables_at_once: int, seed: int) -> Iterator[list[Examples]]:
    """For each round at the tables, its examples. `policy` is the network that plays most."""
    rng = np.random.default_rng(seed)
    population = [
        (make_bot(policy), NETWORK, 0.2),
        (make_bot(policy, seed, temperature=2.0), NETWORK, 0.05),
        (make_bot(policy, seed, temperature=5.0), NETWORK, 0.05),
        (make_bot("hard-v1:kiran"), NETWORK, 0.04),
        (make_bot("hard-v1:pasang"), NETWORK, 0.04),
        (make_bot("normal"), NORMAL, 0.08),
        (make_bot("normal:kiran"), NORMAL, 0.02),
        (make_bot("normal:pasang"), NORMAL, 0.02),
        (Wild(rng), NORMAL, 0.04),
        (Reckless(rng), NORMAL, 0.01),
        (make_bot("easy"), EASY, 0.08),
        (make_bot("easy:kiran"), EASY, 0.02),
        *((make_bot("varied", style), VARIED + style, 0.35 / len(STYLES)) for style in range(len(STYLES))),
    ]
    kinds, shares = np.array([kind for _, kind, _ in population]), [share for *_, share in population]
    tables, index = TrainingTables(Config(tables=tables_at_once), rng), np.arange(tables_at_once)
    players = Players(len(tables), {n: player_for(bot) for n, (bot, *_) in enumerate(population)}, streams={})
    any_equal, by_table, by_seat = np.zeros_like(tables.unread), (len(tables), 1), (len(tables), 4)
    for number in itertools.count():
        new, alike, examples = (tables.round == 0)[:, None] | (not number), rng.random(by_table) < ALIKE, []
        changing = new | (rng.random(by_table) < CHANGES)
        np.copyto(tables.unread, rng.random(by_table) < UNREAD_TABLES, where=new)
        for seated, drawn in (
            (tables.players, rng.choice(len(population), by_seat, p=shares)),
            (any_equal, rng.random(by_seat) < ANY_EQUAL),
        ):
            np.copyto(seated, np.where(alike, drawn[:, :1], drawn), where=changing)
        for step in range(STEPS):
            if CALLS <= step < STEPS - 4:
                examples.append(examples_at(tables, np.flatnonzero(rng.random(len(tables)) < KEPT), kinds))
            actions = players.move(tables, tables.movers, np.empty(len(tables), np.int64))
            raised = any_equal[index, tables.turn] & (rng.random(len(tables)) < 0.7) & (step >= CALLS)
            tables.play(higher_equals(tables, actions, raised))
        tables.next_round()
        yield examples


class BeliefNetwork(nn.Module):
    """The twin of `callbreak_env.policy.beliefs`, which describes it."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(POSITION_SIZE + 3 * STYLE.size + TABLE_HABITS, TRUNK)
        self.trunk, self.seats = nn.Linear(TRUNK, TRUNK), nn.Linear(TRUNK, 3 * (KINDS + WIDTH))
        self.habits = nn.Linear(HABIT_SIZE, KINDS + WIDTH)  # the same for each seat
        self.clue, self.mix = nn.Linear(CLUE.size, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.kind = nn.Embedding.from_pretrained(torch.zeros(KINDS, WIDTH), freeze=False)  # type: ignore[no-untyped-call]
        self.so_far, self.logit = nn.Linear(SO_FAR, WIDTH, bias=False), nn.Linear(WIDTH, 1, bias=False)

    def forward(self, examples: Examples) -> tuple[Tensor, Tensor]:
        """In nats for each position: how much better than chance it places the cards, and knows the kinds."""
        positions, kinds, clues, so_far, odds, holders = map(torch.from_numpy, examples)
        trunk = self.trunk(self.stem(positions).relu()).relu()
        habits = self.habits(positions[:, -TABLE_HABITS:].reshape(-1, 3, HABIT_SIZE))
        by_kind, context = (self.seats(trunk).unflatten(1, (3, -1)) + habits).split([KINDS, WIDTH], 2)
        mixed = self.mix((self.clue(clues) + context[:, None]).relu())
        hidden = mixed + self.kind(kinds)[:, None].to(mixed.dtype) + self.so_far(so_far)
        logits = self.logit(hidden.relu())[..., 0].float()
        cards = logits.gather(2, holders[..., None])[..., 0] - (odds * logits.exp()).sum(2).log()
        known = by_kind.float().log_softmax(2).gather(2, kinds[..., None]) + math.log(KINDS)
        return cards.sum(1), known.sum((1, 2))


def main(
    out: Annotated[Path, typer.Option(help="The .safetensors file to write")],
    iterations: Annotated[int, typer.Option(min=1, help=f"Each is a round at {TABLES} tables")] = 500,
    policy: Annotated[str, typer.Option(help="The network that plays most in the population")] = "hard",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the belief network of `expert`."""
    if not out.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {out.parent}", param_hint="--out")
    torch.manual_seed(seed)
    network, device, rng, gains = BeliefNetwork(), Device("cpu"), np.random.default_rng(seed), []
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
    for done, examples in enumerate(itertools.islice(rounds(policy, TABLES, seed), iterations)):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / iterations)
        for batch in rng.permutation(len(examples)).reshape(-1, STEPS_A_BATCH):
            with device.autocast():
                gain = torch.cat([torch.stack(network(examples[step])) for step in batch], 1).mean(1)
            (-gain.sum()).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            optimiser.zero_grad()
            gains.append(gain.tolist())
        if (done + 1) % 25 == 0:
            cards, kinds = np.mean(gains, axis=0)
            typer.echo(f"{done + 1}: better than chance by {cards:.2f} nats on cards, {kinds:.2f} on kinds")
            gains = []
    weights = {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}
    write_atomically(out, safetensors.numpy.save(weights, {"beliefs": str(VERSION)}))


if __name__ == "__main__":
    threadpool_limits(1)
    typer.run(main)
