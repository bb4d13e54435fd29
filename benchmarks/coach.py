"""The coach: how strong its hints are, and whether its reasons and costs are right.

    python benchmarks/results.py coach

It needs Node. The long playouts that judge the costs are unlike the coach's own: `search`'s deals, finished
by `hard`'s network.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from parts import part

from callbreak_env import Game, make_bot
from callbreak_env.arena import compare
from callbreak_env.arena.statistics import Estimate
from callbreak_env.cards import CARDS, STEPS
from callbreak_env.game.views import Rows, stream_of
from callbreak_env.kernel.batch import play_all
from callbreak_env.kernel.table import margin
from callbreak_env.records import Record
from callbreak_env.search.deals import likely_deals
from callbreak_env.web import site_files

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/web")]
from coaching import (
    CLOSE,
    FACTS,
    Job,
    Position,
    careless_round,
    coached,
    forms_of,
    reason_of,
    says_what_it_does,
    would_do_for_the_other,
)

SEED, LARGE, PLAYOUTS = 9111, 0.5, 400
MATCHES = {"easy": 4000, "normal": 4000, "hard": 4000}


def strength(brief: bool) -> str:
    rows, leads, rules = [], [], "rounds=1" if brief else "standard"
    for seed, (level, matches) in enumerate(MATCHES.items(), SEED):
        bots = {"coach": make_bot("coach").against(level), "hard": "hard"}
        result = compare(bots, level, matches=4 if brief else matches, rules=rules, seed=seed)
        leads.append(lead := result.differences[0])
        rows.append((f"`{level}`", f"{result.matches:,}", f"{lead.margin:+.3f}", f"{lead.wins:+.1%}"))
    margin = mean_of([lead.margin for lead in leads], ".3f")
    rows.append(("The mean of the three", "", margin, mean_of([lead.wins for lead in leads], ".1%")))
    method = "The bot `coach` follows every hint, and knows its opponents. It and `hard` meet the same deals."
    columns = ("Against", "Matches", "Its lead over `hard`, in margin", "In matches won")
    return part("The coach", method, columns, rows)


def mean_of(estimates: list[Estimate], form: str) -> str:
    means, errors = np.array([(each.mean, each.error) for each in estimates]).T
    return f"{means.mean():+{form}} ± {1.96 * np.linalg.norm(errors) / len(errors):{form}}"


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


def reviewed(jobs: list[Job]) -> list[tuple[Job, dict]]:
    with tempfile.TemporaryDirectory() as folder:
        return list(zip(jobs, coached(Path(folder), site_files(), jobs), strict=True))


def reasons(rounds: int) -> str:
    """Each reason is read back by the tests' reader, which shares no code with the browser's coach."""
    counts = Counter[str]()
    for job, coaching in reviewed([careless_round(1000 + number) for number in range(rounds)]):
        for said in sorted(coaching["hints"] + coaching["mistakes"], key=lambda said: said["step"]):
            forms = forms_of(job, *(reason := reason_of(said)))
            counts.update(
                sentences=len(forms), false=forms.count(None), idle=would_do_for_the_other(job, *reason)
            )
            if None in forms:
                print("False:", reason, job.record.game(said["step"]), sep="\n")
            if said.get("other", CARDS) < CARDS:
                counts.update(choices=1, told=says_what_it_does(job, *reason), apart=forms[0] in FACTS)
            if CLOSE.keys() & forms:
                coach, view = make_bot("coach").against(job.level), Position(job, said["step"]).view
                counts.update(close=1, charged=int(coach.costs(view, np.array([said["other"]])).any()))
    return (
        f"In {rounds:,} rounds of careless play under random house rules, the browser's hints and reviews "
        f"have {counts['sentences']:,} sentences, of which {counts['false']} are false. Of "
        f"{counts['choices']:,} hints on a real choice of cards, {counts['told']:,} say what the card does, "
        f"and {counts['apart']:,} open with what the other card does not. {counts['idle']} facts would do as "
        f"well for the other card. Hints call {counts['close']:,} moves about as good, and a review would "
        f"charge {counts['charged']} of them."
    )


def section(brief: bool = False) -> str:
    rows = []
    for level, rounds in {"easy": 2}.items() if brief else {"easy": 40, "hard": 60}.items():
        reviews = reviewed([Job(record) for record in first_rounds(level, range(rounds))])
        mistakes = [(job.record, mistake) for job, review in reviews for mistake in review["mistakes"]]
        said = np.array([mistake["cost"] for _, mistake in mistakes])
        found, large = np.array([long_loss(*pair) for pair in mistakes]), said >= LARGE
        for name, chosen in ((f"{LARGE} or more", large), (f"under {LARGE}", ~large)):
            points = (f"{each[chosen].sum():.1f}" for each in (said, found))
            rows.append(
                (f"`{level}`, {rounds} rounds", name, chosen.sum(), (found[chosen] > 0).sum(), *points)
            )
    method = (
        f"{reasons(1 if brief else 420)}\n\n"
        "Below, each choice that a review questions, in first rounds against three of `hard`, is played "
        f"out on {PLAYOUTS} other deals with `hard` in every seat."
    )
    columns = ("Player", "Said to cost", "Choices", "Those that do lose", "Points said", "Points found")
    return strength(brief) + part("Hints and reviews", method, columns, rows)
