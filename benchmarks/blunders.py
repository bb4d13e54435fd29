"""Does `hard` ever look foolish, and does it play the match? This also fits the reward's `SPREAD`.

python benchmarks/results.py blunders
"""

import numpy as np
from parts import part

from callbreak_env import BatchEnv, evaluate, make_bot
from callbreak_env.cards import CALL_ZERO, call_action
from callbreak_env.game.views import Views
from callbreak_env.observations import OBSERVATION_FIELDS
from callbreak_env.policy.reward import SPREAD

SEED = 9001
STYLES = ("pasang", "maya", "kiran")


def deals_with_long_spades(rng: np.random.Generator, count: int) -> np.ndarray:
    """Seat 0 holds from 0 to 13 spades, each number as often as any other."""
    spades, others = 39 + rng.random((count, 13)).argsort(1), rng.random((count, 39)).argsort(1)
    from_the_top = (np.arange(52) + rng.integers(14, size=(count, 1))) % 52
    deck = np.take_along_axis(np.hstack([spades, others]), from_the_top, 1)
    return np.hstack([deck[:, :13], rng.permuted(deck[:, 13:], axis=1)]).reshape(count, 4, 13)


def low_calls(bot: str, hands: int) -> int:
    """Going down the spades, each that the hand lacks can beat one that it holds."""
    deals = deals_with_long_spades(np.random.default_rng(SEED), hands)
    held = (deals[:, 0, :, None] == np.arange(51, 38, -1)).any(1)
    forced = (2 * held - 1).cumsum(1).max(1)
    now = BatchEnv(hands, "rounds=1").reset(seed=SEED, options={"hands": deals, "dealer": 3})
    return int((make_bot(bot).act(now.obs) - CALL_ZERO < forced).sum())


def calls_thrown_away(bot: str, rounds: int) -> tuple[int, int]:
    """Seats that were one trick short, last to play and able to win it, and how many then missed."""
    player, env = make_bot(bot), BatchEnv(rounds, "rounds=2")
    now, rows, cards = env.reset(seed=SEED), np.arange(rounds), np.arange(52)
    sure = np.zeros((rounds, 4), bool)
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


class ShownLevelScores:
    history = True

    def __init__(self) -> None:
        self.hard = make_bot("hard")

    def act(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        level = obs["observation"].copy()
        level[..., OBSERVATION_FIELDS["totals"]] = 0
        return self.hard.act({**obs, "observation": level})


def fitted_spread(tables: int) -> float:
    env, bot, points = BatchEnv(tables, history=True), make_bot("hard"), []
    now = env.reset(seed=0)
    for _ in range(280):
        now = env.step(bot.act(now.obs))
        points.append(now.rewards)
    totals = 10 * np.cumsum(points, axis=0, dtype=np.float64)[55::56]
    scaled = totals[:4] / np.sqrt([4, 3, 2, 1])[:, None, None]
    winners = scaled[:, np.arange(tables), totals[4].argmax(axis=1)]
    return max(
        np.arange(5, 30, 0.5), key=lambda s: (winners / s - np.log(np.exp(scaled / s).sum(axis=2))).mean()
    )


def blunders(hands: int, rounds: int) -> str:
    rows = []
    for spec in (f"hard:{style}" for style in STYLES):
        sure, missed = calls_thrown_away(spec, rounds)
        rows.append((f"`{spec}`", f"{low_calls(spec, hands)} of {hands:,}", f"{missed} of {sure:,}"))
    method = (
        "A low call is below what the hand's spades win by force, on hands with from 0 to 13 of them. A sure "
        "call is one trick short, in a seat that plays last and can win the trick."
    )
    return part("Blunders", method, ("Bot", "Low calls", "Sure calls missed"), rows)


def match_sense(matches: int, fewer: int) -> str:
    rows = []
    for bot, others, who, count in (
        ("hard", ShownLevelScores(), "`hard`, always shown level scores", matches),
        ("hard", CallsThirteen(), "`normal`, always calling 13", fewer),
        ("normal", CallsThirteen(), "`normal`, always calling 13", fewer),
    ):
        result = evaluate(bot, others, matches=count, seed=SEED)
        rows.append((f"`{bot}`", who, f"{count:,}", f"{result.margin:+.2f}", f"{result.wins:.1%}"))
    method = (
        "Whether `hard` uses the totals, and keeps its head among absurd calls. In the reward's model "
        f"of the chance to win, a spread of {fitted_spread(fewer)} fits {fewer:,} of its matches best, and "
        f"training uses {SPREAD}."
    )
    return part("Match sense", method, ("Bot", "Against", "Matches", "Margin", "Matches won"), rows)


def section(brief: bool = False) -> str:
    return (
        blunders(50, 50) + match_sense(8, 8) if brief else blunders(100_000, 10_000) + match_sense(8000, 2000)
    )
