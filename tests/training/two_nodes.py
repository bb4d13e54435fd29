"""Train on a Ray cluster of two nodes, kill one in mid-run, and compare with a run on local workers.

The test starts this in a network namespace, and it fails where the system allows none. That is the head's,
and the other node gets its own, joined by a virtual cable. Neither has a route to anywhere else.
"""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from callbreak_env.reports.runs import read_metrics
from callbreak_training import train
from callbreak_training.run import Run

ITERATION = 32 * 56  # steps
SETTINGS = {"workers": 2, "tables": 32, "width": 16, "eval_matches": 8}
BUDGET = {"steps": 20 * ITERATION, "eval_steps": 4 * ITERATION}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def family_of(process):
    return [process, *process.children(recursive=True)]


def kill(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in family_of(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()


def second_namespace(stack):
    """The words that run a command in it."""
    holder = psutil.Popen(["unshare", "-n", "sleep", "900"])
    stack.callback(kill, holder)
    wait_for(lambda: holder.name() == "sleep")
    inside = ["nsenter", "-n", "-t", str(holder.pid)]
    subprocess.run(f"ip link add name head type veth peer name node netns {holder.pid}".split(), check=True)
    for where, link, address in (([], "head", "10.0.0.1"), (inside, "node", "10.0.0.2")):
        for words in (f"address add {address}/30 dev {link}", f"link set {link} up", "link set lo up"):
            subprocess.run([*where, "ip", *words.split()], check=True)
        routes = subprocess.check_output([*where, "ip", "route"], text=True).splitlines()
        assert [route.split()[0] for route in routes] == ["10.0.0.0/30"]
    return inside


def start_node(stack, where, address, *flags):
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--num-cpus=1", *flags]
    own = [f"--node-ip-address={address}", "--object-store-memory=100000000"]
    node = psutil.Popen([*where, *command, *own], stdout=subprocess.PIPE, text=True)
    stack.callback(kill, node)
    assert any("Ray runtime started" in line for line in node.stdout)
    return node


def keep_ray_at_home(folder):
    (folder / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")  # as in `local_ray`
    os.environ.update(HOME=str(folder), RAY_USAGE_STATS_ENABLED="0", PYTHONUNBUFFERED="1")
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))


def start_head(stack, folder, host, *flags):
    """Its address."""
    with socket.create_server((host, 0)) as free:
        port = free.getsockname()[1]
    own = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"]
    start_node(stack, [], host, *own, *flags)
    return f"{host}:{port}"


def main(folder, stack):
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"] or os.getuid() != 0:
        sys.exit(
            "two Ray nodes need network namespaces, as Ray refuses a second node while it is kept to "
            "loopback: run this through tooling/frameworks/loopback.sh, on a Linux that allows `unshare -rn`"
        )
    keep_ray_at_home(folder)
    inside = second_namespace(stack)
    address = start_head(stack, folder, "10.0.0.1")
    node, killed_at = start_node(stack, inside, "10.0.0.2", f"--address={address}"), []

    def kill_the_node(metrics):
        if metrics["steps"] >= 8 * ITERATION and not killed_at:
            assert any("ray::Learner" in " ".join(each.cmdline()) for each in family_of(node))
            killed_at.append(metrics["steps"])
            kill(node)

    cluster = {"backend": "ray", "address": address}
    run = train(folder / "ray", **SETTINGS, **BUDGET, **cluster, on_progress=kill_the_node)
    assert killed_at[0] < BUDGET["steps"] and read_metrics(run)[-1]["workers_replaced"] >= 1
    ours, theirs = (
        Run(each).read_state().weights for each in (run, train(folder / "local", **SETTINGS, **BUDGET))
    )
    assert all((ours[name] == theirs[name]).all() for name in theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, contextlib.ExitStack() as nodes:
        main(Path(name), nodes)
