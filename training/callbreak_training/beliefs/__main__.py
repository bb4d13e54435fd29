"""Fit the belief network to a population's rounds, by maximum likelihood. Each round is used once."""

import itertools
from pathlib import Path
from typing import Annotated

import numpy as np
import safetensors.numpy
import torch
import typer
from threadpoolctl import threadpool_limits

from callbreak_env.files import write_atomically
from callbreak_training.beliefs.network import BeliefNetwork
from callbreak_training.beliefs.population import rounds
from callbreak_training.model import Device

TABLES, STEPS_A_BATCH, LEARNING_RATE = 1024, 3, 4e-3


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
    write_atomically(out, safetensors.numpy.save(weights, {"beliefs": "1"}))


if __name__ == "__main__":
    threadpool_limits(1)
    typer.run(main)
