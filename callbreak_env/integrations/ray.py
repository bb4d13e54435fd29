"""Start Ray on this machine without letting it reach for the network."""

import contextlib
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from callbreak_env.machine import unbound

_HOME = "USERPROFILE" if os.name == "nt" else "HOME"


@contextlib.contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _forget_token() -> None:
    """Ray keeps the first token that it reads, and would offer it to every later cluster."""
    from ray import _raylet  # noqa: PLC2701

    if hasattr(_raylet, "AuthenticationTokenLoader"):  # older releases have no tokens
        _raylet.AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def local_ray(**options: Any) -> Iterator[None]:
    """A private Ray instance on loopback for the length of a `with` block. `options` go to `ray.init`.

    Left alone, Ray asks cloud metadata addresses who it is, and swaps 127.0.0.1 for a routable address.
    A home folder that declares a local provider stops the first, and the cluster switch the second.
    Only Ray's own processes get that folder: the block, its tasks and its actors keep the real one.
    Ray reads the switch on import, so enter this block before importing Ray where you can."""
    with contextlib.ExitStack() as undo:
        undo.enter_context(_environment(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
        import ray

        # Once Ray is imported, no public setting reaches the switch.
        from ray._private import ray_constants  # noqa: PLC2701

        if ray.is_initialized():
            raise RuntimeError("Ray is already running in this process: call ray.shutdown() first")
        undo.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
        ray_constants.ENABLE_RAY_CLUSTER = False

        home = undo.enter_context(tempfile.TemporaryDirectory())
        Path(home, "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
        # Ray's processes would look in that folder for its token, and for packages installed with --user.
        for_ray = {_HOME: home, "PYTHONUSERBASE": site.getuserbase()}
        if not os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
            for_ray["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        for_tasks = dict(options.pop("runtime_env", None) or {})
        for_tasks["env_vars"] = {_HOME: str(Path.home()), **for_tasks.get("env_vars", {})}
        _forget_token()
        undo.callback(_forget_token)
        undo.callback(ray.shutdown)
        with _environment(**for_ray, OMP_PROC_BIND="false"), unbound():  # or all would share one core
            ray.init(**{"address": "local", "include_dashboard": False, **options}, runtime_env=for_tasks)
        yield
