"""PPO self-play for Call Break. `train` is `callbreak train`, from Python."""

from typing import TYPE_CHECKING, Any

from callbreak_training.config import Config
from callbreak_training.workers import TrainingError

if TYPE_CHECKING:
    from callbreak_training.trainer import train

__all__ = ["Config", "TrainingError", "train"]


def __getattr__(name: str) -> Any:
    """`train` arrives on demand, so that the settings can be read without torch."""
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from callbreak_training.trainer import train

    return train
