"""Start Ray on this machine without letting it reach for the network."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def local_ray(**options: Any) -> Iterator[None]:
    """A private Ray instance on loopback for the length of a `with` block. `options` go to `ray.init`.

    Left alone, Ray asks cloud metadata addresses who it is, and swaps 127.0.0.1 for a routable address.
    A home folder that declares a local provider stops the first, and the cluster switch the second.
    Ray reads that switch on import, so enter this block before importing Ray where you can."""
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as undo:
        Path(home, "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
        quiet = {"HOME": home, "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        undo.callback(os.environ.update, dict(os.environ))
        undo.callback(os.environ.clear)
        os.environ.update(quiet)
        import ray

        # Once Ray is imported, no public setting reaches the switch.
        from ray._private import ray_constants  # noqa: PLC2701

        undo.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
        ray_constants.ENABLE_RAY_CLUSTER = False
        ray.init(**{"address": "local", "include_dashboard": False, **options})
        undo.callback(ray.shutdown)
        yield
