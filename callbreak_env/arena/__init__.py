"""Duplicate matches between bots, with honest intervals. docs/evaluation.md is the manual."""

from callbreak_env.arena.adaptation import Adaptation
from callbreak_env.arena.contests import EVALUATION_SEED, compare, evaluate, league
from callbreak_env.arena.exploitability import Exploitation, exploit
from callbreak_env.arena.results import Comparison, Difference, Evaluation, League, Result, Standing
from callbreak_env.arena.statistics import Estimate
from callbreak_env.arena.suite import Benchmark, benchmark
from callbreak_env.bots.base import BotError

__all__ = [
    "EVALUATION_SEED",
    "Adaptation",
    "Benchmark",
    "BotError",
    "Comparison",
    "Difference",
    "Estimate",
    "Evaluation",
    "Exploitation",
    "League",
    "Result",
    "Standing",
    "benchmark",
    "compare",
    "evaluate",
    "exploit",
    "league",
]
