"""Every signal that asks a command to stop acts as Ctrl-C does: it raises KeyboardInterrupt."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

# Ctrl-C, `kill`, a closed terminal, Ctrl-\, and Ctrl-Break on Windows.
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
GRACE = 5.0  # seconds
_grace_ends = 0.0


def begin_grace() -> None:
    """Let no signal break into the saving of work. They come in pairs from `timeout`, and from a terminal
    that closes. One that comes after the grace still stops a command that hangs."""
    global _grace_ends
    _grace_ends = time.monotonic() + GRACE


def _stop_again(lost: Any) -> None:
    """Python drops an exception that is raised in a finaliser, or in a callback of numba's compiler."""
    global _grace_ends
    if lost.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(lost)
        return
    _grace_ends = 0.0
    again = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    again.daemon = True
    again.start()


@contextlib.contextmanager
def stop_signals(names: Iterable[str] = STOP_SIGNALS) -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so."""
    global _grace_ends
    _grace_ends, stopped = 0.0, False

    def stop(*_: object) -> None:
        nonlocal stopped
        if time.monotonic() >= _grace_ends:
            begin_grace()
            stopped = True
            raise KeyboardInterrupt

    with contextlib.ExitStack() as restore:
        for name in names:
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) not in (signal.SIG_IGN, None):
                restore.callback(signal.signal, number, signal.signal(number, stop))
        restore.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = _stop_again
        try:
            yield
        except (ImportError, RuntimeError, SystemError) as error:
            if stopped:  # an import or a compilation that is broken into fails in its own way
                raise KeyboardInterrupt from error
            raise
