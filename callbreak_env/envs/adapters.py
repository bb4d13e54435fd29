"""What the frameworks' adapters of the native vector env share."""

from collections.abc import Iterable
from typing import Any

from callbreak_env.envs.vector import CallBreakVectorEnv


def native_env(num_envs: int, autoreset_mode: str, /, **options: Any) -> CallBreakVectorEnv:
    if not options.get("copy", True):
        raise ValueError(
            "this framework stores each observation after the next step, which copy=False would "
            "have overwritten: leave copy out"
        )
    if "autoreset_mode" in options:
        raise ValueError(f"this framework needs the mode {autoreset_mode!r}: leave autoreset_mode out")
    return CallBreakVectorEnv(num_envs, autoreset_mode=autoreset_mode, **options)


def require_all(env: CallBreakVectorEnv, tables: Iterable[int], name: str) -> None:
    if set(tables) != set(range(env.num_envs)):
        raise ValueError(f"{name} belongs to all the tables at once: leave out their indices")
