"""Does `hard` ever look foolish? Low calls on strong hands, sure calls thrown away, and absurd opponents.

python benchmarks/blunders.py [BOT]
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from callbreak_env import BatchEnv, evaluate, make_bot
from callbreak_env.cards import CALL_ZERO, call_action
from callbreak_env.game.views import Views

HANDS, ROUNDS, SEED = 100_000, 10_000, 9001
STYLES = ("pasang", "maya", "kiran")


def deals_with_long_spades(rng: np.random.Generator, count: int) -> np.ndarray:
    """Seat 0 holds from 0 to 13 spades, each number as often as any other."""
    spades, others = 39 + rng.random((count, 13)).argsort(1), rng.random((count, 39)).argsort(1)
    from_the_top = (np.arange(52) + rng.integers(14, size=(count, 1))) % 52
    deck = np.take_along_axis(np.hstack([spades, others]), from_the_top, 1)
    return np.hstack([deck[:, :13], rng.permuted(deck[:, 13:], axis=1)]).reshape(count, 4, 13)


def low_calls(bot: str) -> int:
    """Going down the spades, each that the hand lacks can beat one that it holds."""
    deals = deals_with_long_spades(np.random.default_rng(SEED), HANDS)
    held = (deals[:, 0, :, None] == np.arange(51, 38, -1)).any(1)
    forced = (2 * held - 1).cumsum(1).max(1)
    now = BatchEnv(HANDS, "rounds=1").reset(seed=SEED, options={"hands": deals, "dealer": 3})
    return int((make_bot(bot).act(now.obs) - CALL_ZERO < forced).sum())


def calls_thrown_away(bot: str) -> tuple[int, int]:
    """Seats that were one trick short, last to play and able to win it, and how many then missed."""
    player, env = make_bot(bot), BatchEnv(ROUNDS, "rounds=2")
    now, rows, cards = env.reset(seed=SEED), np.arange(ROUNDS), np.arange(52)
    sure = np.zeros((ROUNDS, 4), bool)
    for step in range(56):
        if step > 4 and step % 4 == 3:
            state = Views.from_observation(now.obs).state
            best = state["best"][:, None]
            beats = (cards > best) & ((cards // 13 == best // 13) | (cards >= 39))
            short = state["calls"][:, 0] - state["won"][:, 0] == 1
            sure[rows, now.seat] |= short & (beats & (now.obs["action_mask"][:, :52] > 0)).any(1)
        now = env.step(player.act(now.obs))
    return int(sure.sum()), int((sure & (now.round["won"] < now.round["call"])).sum())


class CallsThirteen:
    def __init__(self) -> None:
        self.normal = make_bot("normal")

    def act(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        actions = self.normal.act(obs)
        return np.where(actions > CALL_ZERO, call_action(13), actions)


def main(bot: str = "hard") -> None:
    for spec in (f"{bot}:{style}" for style in STYLES):
        sure, missed = calls_thrown_away(spec)
        print(
            f"{spec}: {low_calls(spec)} low calls in {HANDS:,} hands; {missed} of {sure:,} sure calls missed"
        )
    for spec in (bot, "normal"):
        margin = evaluate(spec, CallsThirteen(), matches=4000, seed=SEED).margin
        print(f"{spec} against three who call 13: {margin:+.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
