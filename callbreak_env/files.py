"""Reading text as editors save it, and writing files whole or not at all."""

import codecs
import contextlib
import os
from pathlib import Path


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its BOM and with plain newlines."""
    data = path.read_bytes()
    try:
        text = data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`. A kill or a full disk leaves the old file as it was."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
