"""The reference data sets' size, and two baselines. This takes about 20 core-minutes and 2.5 GB of disk.

    python benchmarks/results.py offline

CQL runs in the environment that `make setup-frameworks` builds for TorchRL. Finished work waits in
runs/offline until all is measured, so an interrupted run goes on from there.
"""

import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium
import minari
import numpy as np
import psutil
from kept import ROOT, example, keeping, kept
from parts import part

from callbreak_env.arena.statistics import Moments
from callbreak_env.integrations.datasets import DATASETS, MATCHES, OPPONENTS
from callbreak_env.integrations.torch import TorchBot
from callbreak_env.records import reference_dataset

SEED, EPISODES = 9003, 10_000
MANUAL = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "offline.md").read_text("utf-8"), re.DOTALL)[0]


def making(name, matches):
    """The command's CPU seconds, and the most bytes of memory that it and its worker held at once."""
    command = [sys.executable, "-m", "callbreak_env", "dataset", name, "--matches", str(matches)]
    before, process, most = sum(os.times()[2:4]), psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        try:
            most = max(most, sum(each.memory_info().rss for each in [process, *process.children()]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    assert process.returncode == 0
    return sum(os.times()[2:4]) - before, most


def normalised(dataset, returns):
    (moments := Moments()).add(minari.get_normalized_score(dataset, np.array(returns))[:, None])
    return f"{moments.estimate(0):.3f}"


def score(name, matches, bot):
    """At the table of the evaluation env, in one batch."""
    envs = gymnasium.make_vec(
        "CallBreak-v0", min(matches, EPISODES), opponents=OPPONENTS, observation="packed"
    )
    (obs, _), returns, done = envs.reset(seed=SEED), 0, np.False_
    while not done.all():
        obs, rewards, done, _, _ = envs.step(bot.act(obs))
        returns += rewards
    return normalised(reference_dataset(name, matches=matches), returns)


def own_score(name, matches):
    dataset = reference_dataset(name, matches=matches)
    return normalised(dataset, [episode.rewards.sum() for episode in dataset])


def cloning(name, matches):
    """The manual's code, up to where it evaluates."""
    training, found = MANUAL[: MANUAL.index("env, returns")], {}
    exec(training.replace('"hard-v1"', f"{name!r}, matches={matches}"), found)
    return score(name, matches, TorchBot(found["network"], "options"))


def cql(name, matches):
    return score(name, matches, example("offline_cql")["train"](name, matches))


def section(brief: bool = False) -> str:
    names, matches, sizes, scores = ["mix"] if brief else DATASETS, 3 if brief else MATCHES, [], []
    with keeping("offline", brief) as folder:
        os.environ["MINARI_DATASETS_PATH"] = str(folder)
        for name in names:
            (seconds, memory), _ = kept(folder / f"{name} made", partial(making, name, matches))
            dataset = reference_dataset(name, matches=matches)
            about = dataset.storage.metadata
            figures = f"{about['dataset_size']:,.0f}", f"{memory / 1e6:.0f}", f"{seconds:.0f}"
            sizes.append((f"`{name}`", f"{dataset.total_steps:,}", *figures, f"`{about['digest']}`"))
            cells = [
                kept(folder / f"{name} {work.__name__}", partial(work, name, matches))
                for work in (own_score, cloning)
            ]
            if not brief:
                python = ROOT / ".venv-newest" / "bin" / "python"
                subprocess.run([python, __file__, folder / f"{name} cql", name], check=True)
            cells.append(kept(folder / f"{name} cql", str))
            scores.append(
                (f"`{name}`", *(figure for figure, _ in cells), ", ".join(f"{m:.1f}" for _, m in cells[1:]))
            )
        (_, least), _ = kept(folder / "few made", partial(making, "hard-v1", max(matches // 10, 1)))
    return part(
        "Reference data sets",
        f"`callbreak dataset NAME`, for {matches:,} matches. Memory is the most that its two processes held "
        f"together. For a tenth of the matches of `hard-v1`, that is {least / 1e6:.0f} MB.",
        ("Data set", "Steps", "MB on disk", "MB of memory", "CPU seconds", "Digest"),
        sizes,
    ) + part(
        "Offline baselines",
        f"Normalised scores over {min(matches, EPISODES):,} matches, from one training seed and one pass "
        f"over the data. Cloning is [the manual's {len(MANUAL.splitlines())} lines](offline.md), and CQL is "
        "`examples/offline_cql.py`. Neither was tuned, and both play their best option.",
        ("Data set", "Its own episodes", "Behaviour cloning", "CQL", "CPU minutes of each"),
        scores,
    )


if __name__ == "__main__":
    kept(Path(sys.argv[1]), partial(cql, sys.argv[2], MATCHES))
