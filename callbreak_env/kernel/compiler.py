"""The `jit` decorator: serial, GIL-free numba, with a disk cache that is never stale and never fatal."""

import contextlib
import dis
import functools
import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType
from typing import Any, Self, TypeVar, cast

import numba
from numba.core import caching
from numba.misc.appdirs import AppDirs

F = TypeVar("F", bound=Callable[..., Any])


def _spelled(value: object) -> str:
    """Bytecode or one of its constants, in words that are the same in every process and folder."""
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames
        return repr((value.co_code, names, [_spelled(constant) for constant in value.co_consts]))
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


@functools.cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """A module's bytecode, which unlike its text is there in every install, and the modules of this project
    that it imports."""
    code = cast(Any, sys.modules[module].__loader__).get_code(module)
    names, source = set[str](), ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            names.add(source := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            names.add(f"{source}.{instruction.argval}")
    ours = {name.partition(".")[0] for name in (module, __name__)}
    imported = {name for name in names if name.partition(".")[0] in ours and name in sys.modules}
    # A package's own file only gathers its modules, and would lead to every one of them.
    return _spelled(code), frozenset(name for name in imported if not hasattr(sys.modules[name], "__path__"))


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of all the code that a function compiled in `module` may have built into it."""
    modules = [module]
    for name in modules:  # the list grows, down to the last import
        modules += _read(name)[1].difference(modules)
    parts = [os.environ.get("NUMBA_BOUNDSCHECK", ""), *sorted(_read(name)[0] for name in modules)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


class _NoSourceLocator(caching._CacheLocator):  # type: ignore[misc]  # noqa: SLF001
    """numba finds a cache by the path of the source file. Where there is none, as under PyInstaller, whose
    folder may change at every start, this finds it by the fingerprint."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Self | None:
        if Path(source).exists():
            return None
        locator = cls(function)
        locator.ensure_cache_path()
        return locator

    def get_cache_path(self) -> str:
        root = numba.config.CACHE_DIR or AppDirs("numba", appauthor=False).user_cache_dir
        return str(Path(root, f"{self._function.__module__}_{self.get_source_stamp()[:16]}"))

    def get_source_stamp(self) -> str:
        return _fingerprint(self._function.__module__)

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


class _Located(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_NoSourceLocator, *caching.CompileResultCacheImpl._locator_classes)  # noqa: SLF001


class _SealedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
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


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's own cache watches only the function's file, and trusts whatever it finds on disk.
    It has no public way to recover from a damaged file, so this and `_SealedFiles` extend its classes."""

    _impl_class = _Located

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
    return _compile(function)


def inlined(function: F) -> F:
    """`jit`, for the few large functions that run once a table in a batch's inner loop."""
    return _compile(function, forceinline=True)


def uncounted(function: F) -> F:
    """`inlined`, for one that neither makes an array nor returns one. It counts no references to arrays,
    which would cost an atomic instruction for each row that it takes of one."""
    return _compile(function, forceinline=True, _nrt=False)


def _compile(function: F, **options: bool) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        # No folder is writable, or the module's loader keeps no bytecode.
        with contextlib.suppress(RuntimeError, OSError, AttributeError, ImportError):
            compiled._cache = _Cache(function)  # noqa: SLF001
    return cast(F, compiled)


def getter(names: Sequence[str]) -> Callable[[Any], tuple[int, ...]]:
    """A compiled function from a record to a tuple of these fields."""
    return _written_out("def {name}(record): return {fields}", names)


def setter(names: Sequence[str]) -> Callable[[Any, Any], None]:
    """A compiled function `(record, values)` that sets these fields."""
    return _written_out("def {name}(record, values): {fields} = values", names)


def _written_out(template: str, names: Sequence[str]) -> Callable[..., Any]:
    """Compiled code cannot loop over a record's fields, so the source names each, as a dataclass's does."""
    scope: dict[str, Any] = {"__name__": __name__}
    name = "_".join(names)  # numba links cached code by name, so no two may share one
    exec(template.format(name=name, fields="".join(f"record.{field}, " for field in names)), scope)
    return cast(Callable[..., Any], numba.njit(no_cfunc_wrapper=True, forceinline=True)(scope[name]))
