"""The form of a part of docs/results.md."""

from collections.abc import Iterable, Sequence


def part(heading: str, method: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (columns, *rows)]
    return "\n".join(
        [f"## {heading}", "", method, "", lines[0], "|---" * len(columns) + "|", *lines[1:], "", ""]
    )
