""".ci/run, with a stand-in for make and for the programs that it would install."""

import os
import re
import subprocess
from pathlib import Path

import pytest

SUITES = ["test", "test-adapters", "test-web", "test-slow", "test-lowest", "test-kills"]


@pytest.mark.parametrize("failing", ["none", *SUITES])
def test_every_suite_runs_and_is_named_and_any_failure_fails_the_run(failing, tmp_path):
    for program in ("make", "npm", "chromium", "firefox-esr", "curl", "ip"):
        (tmp_path / program).write_text(f'#!/bin/sh\ncase "$*" in *" {failing}") exit 2;; esac\n')
        (tmp_path / program).chmod(0o755)
    late = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "SECONDS": "9999"}
    done = subprocess.run([Path(__file__).parents[2] / ".ci/run"], env=late, capture_output=True, text=True)
    told = re.findall(r"^make (\S+): (\w+) in", done.stdout, re.MULTILINE)
    assert told == [(suite, "FAILED" if suite == failing else "passed") for suite in SUITES]
    assert done.returncode == (failing != "none")
