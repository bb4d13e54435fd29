"""Every signal that asks a command to stop acts as Ctrl-C does: it raises KeyboardInterrupt."""

import contextlib
import signal
import time
from collections.abc import Iterable, Iterator

# Ctrl-C, `kill`, a closed terminal, Ctrl-\, and Ctrl-Break on Windows.
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
GRACE = 5.0  # seconds
_grace_ends = 0.0


def begin_grace() -> None:
    """Let no signal break into the saving of work. They come in pairs from `timeout`, and from a terminal
    that closes. One that comes after the grace still stops a command that hangs."""
    global _grace_ends
    _grace_ends = time.monotonic() + GRACE


@contextlib.contextmanager
def stop_signals(names: Iterable[str] = STOP_SIGNALS) -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so."""
    global _grace_ends
    _grace_ends = 0.0

    def stop(*_: object) -> None:
        if time.monotonic() >= _grace_ends:
            begin_grace()
            raise KeyboardInterrupt

    with contextlib.ExitStack() as restore:
        for name in names:
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) not in (signal.SIG_IGN, None):
                restore.callback(signal.signal, number, signal.signal(number, stop))
        yield
