"""The `jit` decorator: serial, GIL-free numba, with a disk cache that is never stale and never fatal."""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

F = TypeVar("F", bound=Callable[..., Any])
_IMPORT = re.compile(r"^from ([\w.]+) import (.*)", re.MULTILINE)


@functools.cache
def _sources(module: str) -> frozenset[str]:
    """The text of a module, and of all that it takes from this project by `from ... import`, at any depth."""
    text = Path(sys.modules[module].__file__ or "").read_text("utf-8")
    ours, imported = {name.partition(".")[0] for name in (module, __name__)}, set[str]()
    for source, names in _IMPORT.findall(text):
        if source.partition(".")[0] in ours:
            imported |= {source, *(f"{source}.{name}" for name in names.split(", "))}
    # A package's own file only gathers its modules, and would lead back to this one.
    imported = {name for name in imported & sys.modules.keys() if not hasattr(sys.modules[name], "__path__")}
    return frozenset([text]).union(*map(_sources, imported))


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of every source that a function compiled in `module` may have built into it."""
    parts = [os.environ.get("NUMBA_BOUNDSCHECK", ""), *sorted(_sources(module))]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


class _SealedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each entry carries its own label and checksum. numba writes the index and the code apart, so a kill,
    or two processes that compile at once, can leave the index pointing at other code."""

    def save(self, key: Any, code: Any) -> None:
        entry = self._dump(((self._source_stamp, key), code))
        super().save(key, (zlib.crc32(entry), entry))

    def load(self, key: Any) -> Any:
        checksum, entry = super().load(key) or (None, b"")
        if checksum != zlib.crc32(entry):
            return None
        label, code = pickle.loads(entry)
        return code if label == (self._source_stamp, key) else None


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own cache watches only the function's file, and trusts whatever it finds on disk.
    It has no public way to recover from a damaged file, so this and `_SealedFiles` extend its classes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _fingerprint(function.__module__)
        self._cache_file = _SealedFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged file fails in any way that pickle can: compile afresh
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):  # a full or read-only disk costs only the next start's time
            super().save_overload(signature, result)


def jit(function: F) -> F:
    """Compile `function` on its first call."""
    return _compile(function, inline=False)


def inlined(function: F) -> F:
    """`jit`, for the few large functions that run once a table in a batch's inner loop."""
    return _compile(function, inline=True)


def _compile(function: F, inline: bool) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, forceinline=inline)(
        function
    )
    if not numba.config.DISABLE_JIT:
        with contextlib.suppress(RuntimeError, OSError):  # no folder is writable
            compiled._cache = _Cache(function)  # noqa: SLF001
    return cast(F, compiled)
