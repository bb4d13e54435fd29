"""The browser's coach: whether its costs and reasons are right.

    python benchmarks/results.py coach

It needs Node. The coach finishes its deals by rules of thumb. The long playouts that judge it are unlike its
own: `search`'s deals, finished by `hard`'s network.
"""

import sys
import tempfile
from collections import Counter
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
from coaching import FINDINGS, careless_round, coached, forms_of, reasons_in, would_do_for_the_other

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


def reviewed(jobs: list[tuple[Record, int]]) -> list[tuple[Record, dict]]:
    with tempfile.TemporaryDirectory() as folder:
        coachings = coached(Path(folder), site_files(), jobs)
    return [(record, coaching) for (record, _), coaching in zip(jobs, coachings, strict=True)]


def reasons(rounds: int) -> str:
    """Each reason is read back by the tests' reader, which shares no code with the coach."""
    reviews = reviewed([(careless_round(1000 + number), number % 4) for number in range(rounds)])
    told, false, idle, costly = Counter[bool](), 0, 0, Counter[bool]()
    for record, coaching in reviews:
        dear = {one["reason"] for one in coaching["mistakes"] if one["cost"] >= 1}
        for reason in reasons_in(coaching):
            forms = forms_of(record, *reason)
            told[reason[3] is not None] += 1
            false += forms.count(None)
            idle += would_do_for_the_other(record, *reason)
            if None in forms:
                print("False:", reason, record.game(reason[0]), sep="\n")
            if reason[1] in dear:
                dear.remove(reason[1])
                costly[bool(FINDINGS.keys() & forms)] += 1
    return (
        f"In {rounds:,} rounds of careless play under random house rules, the coach gives {told.total():,} "
        f"hints and reviews, {told[True]:,} of them on a real choice. {false} of their sentences are false, "
        f"and {idle} facts would do as well for the other card. Of {costly.total()} mistakes that cost a "
        f"point or more, {costly[True]} are told where the playouts found the loss."
    )


def section(brief: bool = False) -> str:
    rows = []
    for level, rounds in {"easy": 2}.items() if brief else {"easy": 60, "expert": 30}.items():
        reviews = reviewed([(record, 0) for record in first_rounds(level, range(rounds))])
        mistakes = [(record, mistake) for record, review in reviews for mistake in review["mistakes"]]
        said = np.array([mistake["cost"] for _, mistake in mistakes])
        found, large = np.array([long_loss(*pair) for pair in mistakes]), said >= LARGE
        for name, chosen in ((f"{LARGE} or more", large), (f"under {LARGE}", ~large)):
            rows.append(
                f"| `{level}`, {rounds} rounds | {name} | {chosen.sum()} | {(found[chosen] > 0).sum()} "
                f"| {said[chosen].sum():.1f} | {found[chosen].sum():.1f} |\n"
            )
    return (
        f"## The coach\n\n{reasons(1 if brief else 720)}\n\n"
        "Below, each choice that a review questions, in rounds against three of `hard`, is played out on "
        f"{PLAYOUTS} other deals with `hard` in every seat.\n\n"
        "| Player | Said to cost | Choices | Those that do lose | Points said | Points found |\n"
        "|---|---|---|---|---|---|\n" + "".join(rows)
    )
