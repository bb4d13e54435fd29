"""The browser's coach: whether its costs and reasons are right.

    python benchmarks/results.py coach

It needs Node. The coach finishes its deals by rules of thumb. The long playouts that judge it are unlike its
own: `search`'s deals, finished by `hard`'s network.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from callbreak_env import Game, make_bot
from callbreak_env.cards import STEPS
from callbreak_env.game.views import Rows, stream_of
from callbreak_env.kernel.batch import play_all
from callbreak_env.kernel.table import margin
from callbreak_env.records import Record
from callbreak_env.search.deals import likely_deals
from callbreak_env.web import site_files

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/web")]
from coaching import coached, reasons_in, true_claim

LARGE, PLAYOUTS = 0.3, 400


def first_rounds(level: str, seeds: range) -> list[Record]:
    """The first round of a match for each seed, with `level` in seat 0 and `hard` in the others."""
    records, hard = [], make_bot("hard")
    for seed in seeds:
        game, player = Game(seed=seed), make_bot(level, seed)
        while not game.round:
            game.step((hard if game.turn else player).act(game.observe(game.turn)))
        records.append(Record.from_game(game))
    return records


def long_loss(record: Record, mistake: dict) -> float:
    """The mean points that the played move loses against the better one."""
    step, hard = mistake["step"], make_bot("hard")
    deals = likely_deals(record.game(step).mover_view().state, 0, PLAYOUTS, stream_of(step))
    ends = Rows(np.tile(deals, 2))
    play_all(ends.state, np.repeat([mistake["better"], mistake["played"]], PLAYOUTS))
    for _ in range(step + 1, STEPS):
        play_all(ends.state, hard.decide(ends.views()))
    better, played = np.reshape([margin(table, 0) for table in ends.state], (2, -1)).mean(axis=1)
    return better - played


def section(brief: bool = False) -> str:
    rows, told, untrue = [], 0, 0
    for level, rounds in {"easy": 2}.items() if brief else {"easy": 60, "expert": 30}.items():
        records = first_rounds(level, range(rounds))
        with tempfile.TemporaryDirectory() as folder:
            coachings = coached(Path(folder), site_files(), [(one, 0) for one in records])
        reviews = list(zip(records, coachings, strict=True))
        mistakes = [(record, mistake) for record, review in reviews for mistake in review["mistakes"]]
        said = np.array([mistake["cost"] for _, mistake in mistakes])
        found, large = np.array([long_loss(*pair) for pair in mistakes]), said >= LARGE
        for name, chosen in ((f"{LARGE} or more", large), (f"under {LARGE}", ~large)):
            rows.append(
                f"| `{level}`, {rounds} rounds | {name} | {chosen.sum()} | {(found[chosen] > 0).sum()} "
                f"| {said[chosen].sum():.1f} | {found[chosen].sum():.1f} |\n"
            )
        reasons = [(record, *reason) for record, review in reviews for reason in reasons_in(review)]
        told, untrue = told + len(reasons), untrue + sum(not true_claim(*reason) for reason in reasons)
    return (
        "## The coach\n\nEach choice that a review questions, in rounds against three of `hard`, is played "
        f"out on {PLAYOUTS} other deals with `hard` in every seat. Of {told:,} reasons, {untrue} fail their "
        "check.\n\n| Player | Said to cost | Choices | Those that do lose | Points said | Points found |\n"
        "|---|---|---|---|---|---|\n" + "".join(rows)
    )
