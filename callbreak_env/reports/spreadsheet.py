"""Rows as CSV, in which names stay text and numbers stay numbers."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

# What a spreadsheet would read as a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[\t\r\n]|[\s\0]*([=+\-@']|[.,$(]?\d|(true|false)\s*$)", re.IGNORECASE)


def as_csv(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Put a name first in its row: its quotes then hold where the separator is taken to be a semicolon."""
    written = io.StringIO()
    written.write(",".join(heads) + "\n")
    writer = csv.writer(written, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return written.getvalue()


def encoded(text: str) -> bytes:
    """UTF-8, with a byte order mark where Excel needs one."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "backslashreplace")


def _as_text(name: str) -> str:
    return f"'{name}" if _NOT_TEXT.match(unicodedata.normalize("NFKC", name)) else name
