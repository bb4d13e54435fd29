"""PPO self-play for Call Break. `train` is `callbreak train`, from Python."""

from typing import TYPE_CHECKING, Any

from callbreak_training.config import Config

if TYPE_CHECKING:
    from callbreak_training.run import TrainingError
    from callbreak_training.trainer import train

__all__ = ["Config", "TrainingError", "train"]


def __getattr__(name: str) -> Any:
    """The rest arrives on demand, so that the settings can be read without the `train` extra."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from callbreak_training import trainer

    return getattr(trainer, name)
