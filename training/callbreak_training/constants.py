"""What shapes a run besides its settings. Its folder keeps a record, as another release may differ."""

import json
from pathlib import Path
from typing import Any

from callbreak_env import __version__, cards, rules
from callbreak_env.files import write_atomically
from callbreak_env.observations import option_fields
from callbreak_env.policy import calls, reward
from callbreak_training import method, opponents, optimiser, playouts, ppo
from callbreak_training.simulation import tables

# No table trains on these deals: each worker draws the key of its own at random, from 2**63.
EVALUATION_SEED = 2**31 + 7


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str)


def constants() -> dict[str, Any]:
    """The package's version, and the method's named constants. They are found, so that none is missed."""
    found = globals().copy()
    for module in (calls, reward, opponents, method, ppo, playouts, optimiser, tables):
        found |= vars(module)
    of_the_game = vars(cards) | vars(rules) | vars(option_fields)
    names = sorted(name for name in found.keys() - of_the_game if name.isupper() and _is_plain(found[name]))
    return {"version": __version__} | {name: found[name] for name in names}


def record_constants(folder: Path, step: int) -> None:
    """One line for the run, and another whenever it is resumed under others."""
    path, text = folder / "constants.jsonl", json.dumps(constants()).encode()
    earlier = path.read_bytes() if path.exists() else b""
    if not earlier.rstrip().endswith(text + b"}"):
        write_atomically(path, earlier + b'{"from_step": %d, "constants": %s}\n' % (step, text))
