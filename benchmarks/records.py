"""Write many matches, read them back, and watch the memory: `python benchmarks/results.py records`."""

import dataclasses
import json
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from callbreak_env.arena import evaluate
from callbreak_env.records import Record, read_records, to_arrays, write_records

clock = time.process_time


def measure(folder: Path, distinct: int, matches: int) -> list[str]:
    evaluate("normal", "easy", matches=distinct, record=folder / "played.jsonl")
    played, path, rows = list(read_records(folder / "played.jsonl")), folder / "all.jsonl", []

    def originals() -> Iterator[Record]:
        for number in range(matches):
            yield dataclasses.replace(played[number % distinct], players=(f"match {number}", "b", "c", "d"))

    def watched(step: str, records: Iterable[Record]) -> Iterator[Record]:
        start, megabytes = clock(), []
        for count, record in enumerate(records, 1):
            if count % distinct == 0:
                megabytes.append(psutil.Process().memory_info().rss / 1e6)
            yield record
        growth = max(megabytes) - megabytes[0]
        rows.append(f"| {step} | {matches / (clock() - start):,.0f} matches | {growth:.1f} MB |")

    write_records(path, watched("Check and write", originals()))
    start = clock()
    for back, original in zip(watched("Read and check", read_records(path)), originals(), strict=True):
        assert back == original
    seconds, start = clock() - start, clock()
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
    ratio = seconds / max(clock() - start, 1e-9)

    list(to_arrays(played[:1]))
    start = clock()
    decisions = sum(len(chunk.action) for chunk in to_arrays(played))
    return [
        "## Records",
        "",
        f"{matches:,} matches ({path.stat().st_size / 1e6:.0f} MB) are written and read back whole.",
        f"Reading and checking takes {ratio:.1f} times as long as `json.loads` alone.",
        "",
        f"| Step | A second | Growth of memory after {distinct:,} matches |",
        "|---|---|---|",
        *rows,
        f"| Into arrays | {decisions / (clock() - start):,.0f} decisions | |",
    ]


def section(brief: bool = False) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return "\n".join(measure(Path(folder), *((8, 16) if brief else (1000, 20_000))))


if __name__ == "__main__":
    print(section())
