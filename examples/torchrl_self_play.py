"""TorchRL's PPO, with one policy in all four seats of the AEC env.

    pip install torchrl
    python examples/torchrl_self_play.py [STEPS]

Four equal players average 3.25 tricks, so self-play does not stick at calling 1: see docs/frameworks.md.
"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

import callbreak_env
from callbreak_env.integrations.torch import TorchBot, mlp
from callbreak_env.integrations.torchrl import ACTION_MASK, GROUP, OBSERVATION, decisions, make_env

BATCH = 16 * 56  # a round is 56 steps
ACTION, LOGITS, LOG_PROB, VALUE, ADVANTAGE, TARGET = (
    (GROUP, name) for name in ("action", "logits", "log_prob", "value", "advantage", "target")
)


@torch.no_grad()
def collect(env, actor, critic):
    rollout = env.rollout(BATCH, actor, break_when_any_done=False)
    values, after = critic(rollout)[VALUE], critic(rollout["next"])
    reward, done = after[GROUP, "reward"], after[GROUP, "done"]
    # Along every seat's whole timeline, idle steps included: that is where most of its reward lands.
    rollout[ADVANTAGE], rollout[TARGET] = generalized_advantage_estimate(
        1.0, 0.98, values, after[VALUE], reward, done, time_dim=0
    )
    return decisions(rollout)


def main(steps=130_000):
    torch.manual_seed(0)
    env, network = make_env(rules="rounds=1", reward="margin", seed=0), mlp(65)
    actor = ProbabilisticActor(
        TensorDictModule(network, [OBSERVATION], [LOGITS]),
        in_keys={"logits": LOGITS, "mask": ACTION_MASK},
        out_keys=[ACTION],
        distribution_class=MaskedCategorical,
        distribution_kwargs={"neg_inf": -1e8},
        return_log_prob=True,
        log_prob_key=LOG_PROB,
    )
    critic = TensorDictModule(mlp(1), [OBSERVATION], [VALUE])
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.05, normalize_advantage=True)
    ppo.set_keys(
        action=ACTION, sample_log_prob=LOG_PROB, value=VALUE, advantage=ADVANTAGE, value_target=TARGET
    )
    optimizer = torch.optim.Adam(ppo.parameters(), 2e-3)
    before = callbreak_env.evaluate(TorchBot(network), "normal")
    print(f"Untrained: margin {before.margin:+.2f}")

    for done in range(0, steps, BATCH):
        batch = collect(env, actor, critic)
        for _ in range(3):
            for rows in torch.randperm(BATCH).split(256):
                losses = ppo(batch[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                torch.nn.utils.clip_grad_norm_(ppo.parameters(), 0.5)
                optimizer.step()
        print(f"{done + BATCH:,} steps: mean call {(batch[ACTION][batch[ACTION] > 51] - 51.0).mean():.2f}")

    after = callbreak_env.evaluate(TorchBot(network), "normal")
    print(after)
    return before, after


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*map(int, sys.argv[1:]))
