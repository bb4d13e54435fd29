"""A run's checkpoints, and the evaluation that chooses the best of them."""

from pathlib import Path
from typing import Any

from callbreak_env.arena import evaluate
from callbreak_env.policy.checkpoint import BEST
from callbreak_training.config import MIXED, Config
from callbreak_training.networks import bot_of, save_checkpoint
from callbreak_training.state import State

EVALUATION_SEED = 2**31 + 7  # checkpoints are chosen on these deals, so report strength on others


def write_checkpoint(path: Path, config: Config, state: State, results: dict[str, Any]) -> None:
    """That of a run in steps says nothing of the time taken, so that the whole file repeats."""
    cost: dict[str, float] = {"rounds": state.rounds, "steps": state.steps}
    if not config.steps:
        cost["core_minutes"] = round(state.core_seconds / 60, 2)
    about = {"rules": config.rules, "config": config.in_use(), "seed": config.seed, "cost": cost}
    save_checkpoint(path, config, state.weights, {**about, "results": results})


def evaluate_and_keep_best(config: Config, state: State, folder: Path) -> dict[str, float]:
    """Play `normal`. A later policy is the new best unless it is clearly worse: this margin flattens
    out long before self-play stops improving, and its noise would pick an early, lucky one."""
    opponents, rules = "normal", "standard" if config.rules == MIXED else config.rules
    bot = bot_of(config, state.weights)
    result = evaluate(bot, opponents, matches=config.eval_matches, rules=rules, seed=EVALUATION_SEED)
    margin, error = result.margin.mean, result.margin.error
    scores = {"margin": margin, "margin_error": error, "wins": result.wins.mean, "call": result.call.mean}
    best = state.best_margin = margin if state.best_margin is None else max(state.best_margin, margin)
    if margin >= best - 3 * error or config.against:  # a best response is not made to beat `normal`
        about = {"opponents": opponents, "rules": rules, "matches": config.eval_matches, **scores}
        write_checkpoint(folder / BEST, config, state, about)
    return scores
