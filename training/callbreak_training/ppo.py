"""PPO: the policy samples its moves, and a critic that sees all four hands gives their advantages.

PPO learns only about the card that was played, through the luck of the rest of the round. So part of the
gradient comes from guidance, which values several cards on the same deal: biased, but far less noisy.
"""

import numpy as np
import torch
from torch import Tensor

from callbreak_env.arrays import Array
from callbreak_training.decisions import Columns, Decisions
from callbreak_training.method import Made, Method, Schedule, Step, Stopwatch
from callbreak_training.model import log_softmax, padded
from callbreak_training.simulation.all_hands import lambda_returns

CLIP = 0.2


class PPO(Method):
    def _decide(self, rows: Array, options: Array, watch: Stopwatch) -> Step:
        """Nothing here waits for the device before the playouts are made, so a GPU works meanwhile."""
        tables, device, model = self.tables, self.device, self.model
        with watch("inputs"):
            batch = model.encode(tables.views(rows), device)
            all_hands = device.inputs(tables.critic_inputs(rows))
        with watch("inference"), device.autocast():
            log_probs = log_softmax(model.judge(batch).logits)
            below = log_probs.exp().cumsum(1)
            choices = (below <= below[:, -1:] * torch.rand_like(below[:, -1:])).sum(1, keepdim=True)
            values = model.critic(padded(all_hands, 32))[: len(rows)]
        with watch("guidance"):
            guidance = torch.zeros_like(log_probs)
            if (self.config.guidance or self.config.final_guidance) and not tables.calling[0]:
                guidance = device.tensor(tables.playout_rewards(rows, options))
        notes = {"all_hands": all_hands, "log_probs": log_probs.gather(1, choices)[:, 0]}
        notes |= {"guidance": guidance, "values": values}
        return Step(choices[:, 0].cpu().numpy(), np.arange(len(rows)), batch, notes)

    def _labels(self, made: Made, notes: Columns, watch: Stopwatch) -> Columns:
        """The returns are for all four seats, from the mover on.

        A call's advantage comes from the round's own reward. The critic takes a high call as a sign of a
        strong hand, so a return that leaned on its values would teach the policy to call too much."""
        tables, tensor = self.tables, self.device.tensor
        with watch("inputs"):
            values, in_order = notes.pop("values").float().cpu().numpy(), tables.seats_from(*made[:2])
            assert self.config.gae_lambda is not None
            returns = lambda_returns(made.rows, in_order, values, tables.rewards(), self.config.gae_lambda)
            outcomes = np.where(made.calling, tables.paid(*made), returns[:, 0])
            return notes | {"advantages": tensor(outcomes - values[:, 0]), "returns": tensor(returns)}

    def _policy_loss(
        self, logits: Tensor, part: Decisions, weights: Tensor, schedule: Schedule
    ) -> tuple[Tensor, Columns]:
        """With the critic's."""
        advantages, returns = part.labels["advantages"], part.labels["returns"]
        probs = (log_probs := log_softmax(logits)).exp()
        entropy = -(probs * log_probs).sum(1)
        log_ratio = log_probs.gather(1, part.choices[:, None])[:, 0] - part.labels["log_probs"]
        ratio = log_ratio.clamp(max=1).exp()  # or one long shot that went badly could swamp the minibatch
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        guided = torch.lerp(gain, (probs * part.labels["guidance"]).sum(1), schedule.guidance)
        objective = torch.where(part.calling, gain, guided) + schedule.entropy * entropy
        value_loss = (self.model.critic(part.labels["all_hands"]).float() - returns).square().mean()
        loss = value_loss - (weights * objective).mean()
        with torch.no_grad():
            return loss, {
                "value_loss": value_loss.detach(),
                "entropy": entropy.mean(),
                "kl": (log_ratio.expm1() - log_ratio).mean(),
                "clipped": ((ratio - 1).abs() > CLIP).float().mean(),
                "explained_variance": 1 - advantages.var() / returns[:, 0].var(),
            }
