"""`callbreak export-web`: the browser game as a static site."""

import json
from pathlib import Path
from typing import Annotated

import typer

from callbreak_env.files import write_atomically
from callbreak_env.render.text import printable
from callbreak_env.web import site_files


def _refuse_to_overwrite(folder: Path, files: dict[str, bytes]) -> None:
    """An earlier export may be replaced, but not somebody's own `index.html`."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file: give a folder to write the site in")
    if not (folder / "engine" / "constants.js").is_file() or not (folder / "weights.safetensors").is_file():
        for name, data in files.items():
            if (folder / name).exists() and (folder / name).read_bytes() != data:
                raise ValueError(f"{folder / name} is not from an earlier export: give a new or empty folder")


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier export.")],
    bot: Annotated[
        str,
        typer.Option(
            help="hard, hard-v1, a checkpoint, or a run trained without --model. It plays the hard level and "
            "guides the coach, and the site publishes its weights. Any other bot needs `callbreak serve`."
        ),
    ] = "hard",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Write the browser game as a static site, for any web host and any sub-path."""
    files = site_files(bot)
    _refuse_to_overwrite(folder, files)
    for name in sorted(files, key=lambda name: name == "sw.js"):  # last, as it announces the release
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])
    size = sum(map(len, files.values()))
    if as_json:
        print(json.dumps({"folder": str(folder), "files": len(files), "bytes": size}))
    else:
        print(f"Wrote {len(files)} files ({size / 1e6:.2f} MB) to {printable(str(folder))}.")
        print("Put them on any web host, or try them with `python -m http.server` in that folder.")
