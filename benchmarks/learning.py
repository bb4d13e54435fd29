"""What a stock PPO learns from each view. The loops are those of the examples, and times are CPU time.

    python benchmarks/learning.py TRIAL [SEED]

Each trial prints its margin against three of `normal`, and writes its learning curve to
runs/TRIAL-SEED/metrics.jsonl, whose evaluations are left out of the time.
"""

import json
import runpy
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch

from callbreak_env import BatchEnv, evaluate, make_bot
from callbreak_env.integrations.torch import OptionScorer, TorchBot, mask_logits, mlp, position_critic

EXAMPLES = Path(__file__).parents[1] / "examples"


class MaskedMLP(torch.nn.Module):
    """The raw observation's network, in the scorer's place: it gets the vector and the mask."""

    def __init__(self):
        super().__init__()
        self.network = mlp(65)

    def forward(self, vectors, masks):
        return mask_logits(self.network(vectors), masks)


def renamed(obs):
    """The raw observation, under the keys that the examples read."""
    if "position" in obs:
        return obs
    return {"position": obs["observation"], "options": obs["action_mask"], "action_mask": obs["action_mask"]}


class OneSeat:
    def __init__(self, count, seed, **settings):
        self.envs = gymnasium.make_vec("CallBreakOptions-v0", count, autoreset_mode="same_step", **settings)
        self.first = renamed(self.envs.reset(seed=seed * count)[0])

    def step(self, actions):
        obs, *rest = self.envs.step(actions)
        return renamed(obs), *rest


class AllSeats:
    def __init__(self, count, seed, observation):
        self.env = BatchEnv(count, reward="margin", observation=observation)
        self.first = self._renamed(self.env.reset(seed=seed))

    def step(self, actions):
        return self._renamed(self.env.step(actions))

    def _renamed(self, now):
        other = now._replace(obs=renamed(now.obs))
        other.round = now.round
        return other


def ppo(log, seed, steps, observation="options", self_play=False, calls_first=0.0, constants=(), **settings):
    example = runpy.run_path(EXAMPLES / ("batch_self_play.py" if self_play else "plain_ppo.py"))
    example = example["update"].__globals__
    example.update(constants)
    count, length = (example[name] for name in (("TABLES", "ROUND") if self_play else ("ENVS", "HORIZON")))
    torch.manual_seed(seed)
    actor, critic = (OptionScorer(), position_critic()) if observation == "options" else (MaskedMLP(), mlp(1))
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)

    def bot():
        policy = TorchBot(getattr(actor, "network", actor), observation)
        return CalledFor(policy, settings["calls"]) if "calls" in settings else policy

    make = partial(AllSeats if self_play else OneSeat, count, seed, observation=observation, **settings)
    stages, seconds = [make(plays="normal"), make()] if calls_first else [make()], 0.0
    states = [stage.first for stage in stages]
    for number, done in enumerate(range(0, steps, count * length)):
        if log and (number % 32 == 0 or number in (4, 8, 16)):
            margin = evaluate(bot(), "normal", matches=400, seed=1).margin
            line = {
                "steps": done,
                "minutes": seconds / 60,
                "margin": margin.mean,
                "margin_error": margin.error,
            }
            print(json.dumps(line), file=log, flush=True)
        start, stage = time.process_time(), 0 if done < calls_first * steps else -1
        optimizer.param_groups[0]["lr"] = example["LEARNING_RATE"] * (1 - done / steps)
        states[stage], batch = example["collect"](stages[stage], states[stage], actor, critic)
        example["update"](batch, actor, critic, optimizer)
        seconds += time.process_time() - start
    return bot(), steps, seconds


class CalledFor:
    """One bot's cards, after another's calls."""

    def __init__(self, player, caller):
        self.player, self.caller = player, make_bot(caller)

    def act(self, obs):
        calls = self.caller.act(obs)
        return np.where(calls > 51, calls, self.player.act(obs))


RAW = partial(ppo, steps=2_500_000, observation="dict")
TRIALS = {
    "options": partial(ppo, steps=5_500_000),
    "raw": partial(RAW, steps=5_500_000),
    "raw-entropy": partial(RAW, constants={"ENTROPY": 0.08}),
    "raw-calls-first": partial(RAW, calls_first=0.15),
    "raw-handed-over": partial(RAW, calls="normal"),
    "raw-self-play": partial(
        RAW, steps=7_000_000, self_play=True, constants={"LEARNING_RATE": 2e-3, "LAMBDA": 0.85}
    ),
}


def section(brief: bool = False) -> str:
    torch.set_num_threads(1)
    steps, matches = (1, 8) if brief else (750_000, 2000)
    lines = [
        "## Learning\n",
        f"The loop of `examples/plain_ppo.py` on each view, for {steps:,} steps on seed 0. Margins are a "
        f"round, against three of `normal` over {matches:,} standard matches, with 95% intervals.\n",
        "| View | CPU seconds | Margin | Mean call |\n|---|---|---|---|",
    ]
    for view, trial in (("The options view", "options"), ("The raw observation", "raw")):
        bot, _, seconds = TRIALS[trial](None, 0, steps=steps)
        result = evaluate(bot, "normal", matches=matches)
        lines.append(f"| {view} | {seconds:.0f} | {result.margin:+.2f} | {result.call.mean:.2f} |")
    return "\n".join(lines)


def main(trial: str, seed: str = "0") -> None:
    torch.set_num_threads(1)
    (folder := Path("runs", f"{trial}-{seed}")).mkdir(parents=True, exist_ok=True)
    with (folder / "metrics.jsonl").open("w") as log:
        bot, steps, seconds = TRIALS[trial](log, int(seed))
    result = evaluate(bot, "normal", matches=4000)
    print(
        f"{trial}, seed {seed}: {steps:,} steps in {seconds:.0f} s, "
        f"margin {result.margin:+.3f}, mean call {result.call.mean:.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
