"""The package's first import. In the `callbreak` command, it lets Ctrl-C end the slow imports after it
without a traceback: they all run before `cli.main` can. Any other program is left as it is."""

import os
import signal
import sys

# Under `-m`, the module's name is only in the original arguments.
_PROGRAM = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-m"] else "".join(sys.argv[:1])
_NAME = os.path.basename(_PROGRAM)  # noqa: PTH119  # pathlib would be one more import to break into
_OURS = ("callbreak", "callbreak.exe", "callbreak_env")

if _NAME in _OURS and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
