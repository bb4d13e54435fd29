"""A run's budget, in seconds or in environment steps, which its schedules and evaluations follow."""

from callbreak_training.config import Config
from callbreak_training.state import State


class Budget:
    def __init__(self, config: Config) -> None:
        self.in_steps = config.steps is not None
        self.total = config.steps or 60 * (config.minutes or 0)
        self._between_evaluations = config.eval_steps or config.eval_seconds or 0

    def spent(self, state: State) -> float:
        return state.steps if self.in_steps else state.seconds

    def progress(self, state: State) -> float:
        """From 0 to 1, which ends the run."""
        return self.spent(state) / self.total

    def evaluation_is_due(self, state: State, just_started: bool) -> bool:
        """A run in steps must evaluate at the same points whether or not it was resumed."""
        first = state.iteration == 1 if self.in_steps else just_started
        return first or self.spent(state) >= min(state.evaluated_at + self._between_evaluations, self.total)
