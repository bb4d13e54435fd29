"""`local_ray`, in a process that has only loopback where the system allows that."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LOOPBACK_ONLY = ["sh", Path(__file__).parents[2] / "tooling/frameworks/loopback.sh"]
TWICE = """
import os
from pathlib import Path

import psutil

from callbreak_env.integrations.ray import local_ray

home = Path.home()
for turn in range(2):
    with local_ray(num_cpus=1, runtime_env={"env_vars": {"MINE": "kept"}}):
        import ray

        assert Path.home() == home
        assert ray.get(ray.remote(lambda: (Path.home(), os.environ["MINE"])).remote()) == (home, "kept")
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        # This process would ask the metadata addresses, but for the file in its home folder.
        (asker,) = [each for each in psutil.Process().children() if "dashboard.py" in str(each.cmdline())]
        assert "type: local" in Path(asker.environ()["HOME"], "ray_bootstrap_config.yaml").read_text()
        os.environ["SET_IN_THE_BLOCK"] = "kept"
    assert os.environ["SET_IN_THE_BLOCK"] == "kept" and "RAY_AUTH_TOKEN" not in os.environ
"""


@pytest.mark.slow
def test_it_starts_twice_and_only_rays_own_processes_get_another_home(tmp_path):
    command, environment = (
        [*LOOPBACK_ONLY, sys.executable, "-c", TWICE],
        {**os.environ, "HOME": str(tmp_path)},
    )
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.iterdir())
