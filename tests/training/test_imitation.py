"""`load_network` in a loop of the user's own, which may teach it moves that `hard` would rule out."""

import torch

from callbreak_env import BatchEnv, as_options, make_bot
from callbreak_env.integrations.torch import load_network


def moves_of(teacher, steps):
    """Positions, options, and which option the teacher took: for a card, the nearest at or below it."""
    env, bot, found = BatchEnv(100), make_bot(teacher, 0), []
    now = env.reset(seed=0)
    for _ in range(steps):
        (view, actions), moves = as_options(now.obs), bot.act(now.obs)
        taken = ((actions >= 0) & (actions <= moves[:, None])).sum(axis=1) - 1
        found.append([torch.tensor(part) for part in (view["position"], view["options"], taken)])
        now = env.step(moves)
    return map(torch.cat, zip(*found, strict=True))


def test_the_loss_on_the_moves_of_normal_is_small_though_a_proof_rules_some_out():
    position, options, taken = moves_of("normal", 56)
    with torch.no_grad():
        logits = load_network("hard")(position, options)
    losses = torch.nn.functional.cross_entropy(logits, taken, reduction="none")
    assert losses.mean() < 5 and losses.max() < 200


def test_even_hopeless_calls_can_be_learned():
    network, (position, options, taken) = load_network("hard"), moves_of("random", 1)
    optimiser, losses = torch.optim.Adam(network.parameters(), 1e-3), []
    for _ in range(30):
        loss = torch.nn.functional.cross_entropy(network(position, options), taken)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert 10 < losses[0] < 200 and losses[-1] < losses[0] / 4
