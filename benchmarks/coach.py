"""The browser's coach: whether its costs and reasons are right, and how long a review takes.

    python benchmarks/coach.py [costs] [speed] [--rounds 200] [--seed 0]

It needs Node, and for `speed` Playwright and `chromium` on PATH. The coach finishes its deals by rules of
thumb. The long playouts that judge it are unlike its own: `search`'s deals, finished by `hard`'s network.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from callbreak_env import Game, make_bot
from callbreak_env.cards import STEPS
from callbreak_env.game.views import Rows, stream_of
from callbreak_env.kernel.batch import play_all
from callbreak_env.kernel.table import margin
from callbreak_env.records import Record
from callbreak_env.records.record import to_line
from callbreak_env.search.deals import likely_deals
from callbreak_env.web import site_files

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/web")]
from browsing import CHROMIUM_FLAGS, Host, write_site
from coaching import NAMES, coached, reasons_in, true_claim

LARGE, PLAYOUTS = 0.3, 1000
# Loads the engine, and gives a function that reviews a record. It returns the review's milliseconds, and the
# longest that a timer had to wait meanwhile.
REVIEWER = """async (names) => {
    const modules = ["coach", "match", "warm"].map((name) => import(`./engine/${name}.js`));
    const { Match, reviewRound, warmNetwork } = Object.assign({}, ...(await Promise.all(modules)));
    const network = warmNetwork(await (await fetch("weights.safetensors")).arrayBuffer());
    return async (record) => {
        const [round] = Match.fromRecord(record).rounds;
        let [start, last, stall] = [performance.now(), performance.now(), 0];
        const tick = () => ([stall, last] = [Math.max(stall, performance.now() - last), performance.now()]);
        const timer = setInterval(tick, 1);
        await reviewRound(network, round, 0, names);
        clearInterval(timer);
        return [performance.now() - start, tick()[0]];
    };
}"""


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


def costs(folder: Path, seeds: range) -> None:
    counts = {}
    for level in ("easy", "expert"):
        records = first_rounds(level, seeds)
        reviews = list(
            zip(records, coached(folder, site_files(), [(one, 0) for one in records]), strict=True)
        )
        mistakes = [(record, mistake) for record, review in reviews for mistake in review["mistakes"]]
        said = np.array([mistake["cost"] for _, mistake in mistakes])
        found, large = np.array([long_loss(*pair) for pair in mistakes]), said >= LARGE
        counts[level] = np.array([len(said), large.sum()])
        for name, chosen in ((f"{LARGE} or more", large), (f"under {LARGE}", ~large)):
            print(
                f"{level}, {len(records)} rounds: {chosen.sum()} choices said to cost {name}, of which "
                f"{(found[chosen] > 0).sum()} lose; in all {said[chosen].sum():.1f} points said, "
                f"{found[chosen].sum():.1f} found"
            )
        reasons = [(record, *reason) for record, review in reviews for reason in reasons_in(review)]
        untrue = [reason[1:] for reason in reasons if not true_claim(*reason)]
        print(f"{level}: {len(reasons)} reasons of hints and reviews, {len(untrue)} untrue", *untrue)
    shares = counts["expert"] / counts["easy"]
    print(f"expert is questioned {shares[0]:.3f} times as often as easy; {shares[1]:.3f} at {LARGE} or more")


def timed_reviews(page: Page, records: list[Record], rate: int) -> np.ndarray:
    """In milliseconds, a row each: the reviews' times, their longest stalls, and the page's CPU times."""
    session, reviewer, rows = page.context.new_cdp_session(page), page.evaluate_handle(REVIEWER, NAMES), []
    session.send("Performance.enable")
    session.send("Emulation.setCPUThrottlingRate", {"rate": rate})

    def cpu() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(1000 * metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

    for record in records:
        before = cpu()
        times = reviewer.evaluate("(review, record) => review(record)", json.loads(to_line(record)))
        rows.append([*times, cpu() - before])
    return np.transpose(rows)


def speed(folder: Path, seeds: range) -> None:
    """`random` leaves the coach the most to play out. On a busy machine, only the CPU times mean much."""
    write_site(folder, site_files())
    host, records = Host(folder), first_rounds("random", seeds[:10])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for rate in (1, 4):
            with browser.new_page(service_workers="block") as page:
                page.goto(host.url)
                ms, stalls, cpu = timed_reviews(page, records, rate)
            print(
                f"{len(ms)} reviews, CPU throttled {rate} times: mean {ms.mean():.0f} ms, slowest "
                f"{ms.max():.0f} ms, longest stall {stalls.max():.0f} ms; CPU time: "
                f"mean {cpu.mean():.0f} ms, most {cpu.max():.0f} ms"
            )
    host.stop()


if __name__ == "__main__":
    parts, parser = {"costs": costs, "speed": speed}, argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch), range(options.seed, options.seed + options.rounds))
