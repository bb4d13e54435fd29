"""Standard streams that may be closed, full or ASCII, and messages that cannot steer a terminal."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator

from callbreak_env.render.text import printable


@contextlib.contextmanager
def standard_streams() -> Iterator[None]:
    """A closed stream reads as empty. Output is flushed at the end, where a failure can still be caught."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII pipe must not lose results over a ± or a ♠
    try:
        yield
    finally:
        _flush()


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        if error.errno == errno.EINVAL:  # how Windows reports a closed pipe
            raise BrokenPipeError from None
        raise


def as_message(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
