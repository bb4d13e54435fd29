"""What a decision costs each bot, beside `normal`, in CPU time on one core.

python benchmarks/bots.py
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from callbreak_env import Game, make_bot


def main(matches: int = 8) -> None:
    hard, positions = make_bot("hard"), []
    for seed in range(matches):  # a search's time differs by half from one match to the next
        game = Game(seed=seed)
        while not game.over:
            positions.append(game.observe(game.turn))
            game.step(hard.act(positions[-1]))
    means = {}
    for name in ("normal", "hard", "search", "expert"):
        bot, times = make_bot(name, seed=0), []
        for obs in positions[:56] + positions:  # the first round waits for the compiler
            start = time.process_time()
            bot.act(obs)
            times.append(1000 * (time.process_time() - start))
        means[name], slowest = np.mean(times[56:]), max(times[56:])
        print(
            f"{name:7} mean {means[name]:7.3f} ms, {means[name] / means['normal']:7,.0f} times normal's; "
            f"slowest {slowest:6.1f} ms of {len(positions)}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
