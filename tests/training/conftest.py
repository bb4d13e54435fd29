import threading

import pytest
import torch

from callbreak_env.processes import WorkerDied
from callbreak_training import trainer, workers


@pytest.fixture
def threads(monkeypatch):
    """Workers in this process, which start at once. They take turns, as they share torch's generator."""
    turn = threading.Lock()

    class Threaded:
        tasks, dies_at = [], None

        def __init__(self, learner):
            self.learner = learner

        def __call__(self, task):
            with turn:
                torch.set_flush_denormal(True)  # as in a worker's process, and for this thread alone
                torch.set_num_threads(1)
                self.tasks.append(task)
                update = self.learner(task)
                if task.number == self.dies_at:
                    Threaded.dies_at = None
                    raise WorkerDied
                return update

        def stop(self):
            pass

    monkeypatch.setattr(workers, "take_over_process", lambda: None)
    monkeypatch.setattr(trainer, "local_worker", Threaded)
    return Threaded
