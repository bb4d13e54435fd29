"""Write 100,000 matches, read them back, and watch the memory.

    python benchmarks/records.py [MATCHES]

A thousand played matches are repeated under new names. Each that is read is checked against the rules, and
compared with the one written. The peer is `json` alone, which neither reads cards nor checks anything.
Times are CPU time.
"""

import dataclasses
import json
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from callbreak_env.arena import evaluate
from callbreak_env.records import Record, read_records, to_arrays, write_records

PLAYED = 1000
clock = time.process_time


def watched(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """Pass the records on, then print how fast they went and what the process's memory did."""
    start, count, megabytes = clock(), 0, []
    for count, record in enumerate(records, 1):
        if count % PLAYED == 0:
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
        yield record
    print(
        f"{name}: {count / (clock() - start):,.0f} matches a second; memory {megabytes[0]:.1f} MB after "
        f"{PLAYED:,} matches, and at most {max(megabytes):.1f} MB up to {count:,}"
    )


def main(matches: int, folder: Path) -> None:
    evaluate("normal", "easy", matches=PLAYED, record=folder / "played.jsonl")
    played, path = list(read_records(folder / "played.jsonl")), folder / "all.jsonl"

    def originals() -> Iterator[Record]:
        for number in range(matches):
            yield dataclasses.replace(played[number % PLAYED], players=(f"match {number}", "b", "c", "d"))

    write_records(path, watched("check and write", originals()))
    start = clock()
    same = sum(
        a == b for a, b in zip(watched("read and check", read_records(path)), originals(), strict=True)
    )
    seconds = clock() - start
    print(f"{same:,} of {matches:,} came back whole, from {path.stat().st_size / 1e6:.0f} MB")

    start = clock()
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
    print(f"reading and checking takes {seconds / (clock() - start):.1f} times as long as json.loads alone")

    list(to_arrays(played[:1]))
    start = clock()
    rows = sum(len(chunk.action) for chunk in to_arrays(played))
    print(f"into arrays: {rows / (clock() - start):,.0f} decisions a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000, Path(scratch))
