"""A learner at the far end of a pipe or of Ray, which reports an error as text, since that always travels."""

import contextlib
import os
import pickle
import sys
import traceback

import torch

from callbreak_training.config import Config
from callbreak_training.learner import Learner, take_over_process
from callbreak_training.workers import Arrays, Failure, Task, Update


class LearnerProcess:
    """`gpu` is the index of the GPU to use, if this process can see several."""

    def __init__(self, config: Config, stream: tuple[int, ...], saved: Arrays | None, gpu: int = 0) -> None:
        self._arguments, self._gpu = (config, stream, saved), gpu
        self._learner: Learner | None = None

    def answer(self, task: Task) -> Update | Failure:
        try:
            if not self._learner:
                take_over_process()
                if self._gpu:
                    torch.cuda.set_device(self._gpu)
                self._learner = Learner(*self._arguments)
            return self._learner.iterate(task)
        except Exception as error:
            diverged = isinstance(error, FloatingPointError)
            summary = str(error) if diverged else f"{type(error).__name__}: {error}"
            return Failure(summary, traceback.format_exc(), diverged)


def serve() -> None:
    """Be a local worker: answer the tasks on standard input until it closes."""
    tasks, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a user's bot prints must stay out of the answers
    with contextlib.suppress(EOFError, pickle.UnpicklingError, BrokenPipeError), answers:
        learner = LearnerProcess(*pickle.load(tasks))
        while task := pickle.load(tasks):
            pickle.dump(learner.answer(task), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


if __name__ == "__main__":
    serve()
