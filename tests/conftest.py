import signal
import sys

import pytest

collect_ignore = ["gpu"]  # `make test-gpu` runs these

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name in ("SIGHUP", "SIGQUIT"):  # and so it is with these, by the shell or by nohup
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), signal.SIG_DFL)


def _fail_if_skipped(report):
    """Every test can run on Linux, so there a suite cannot pass by skipping."""
    if report.skipped and sys.platform == "linux":
        report.outcome, report.longrepr = "failed", f"A skip counts as a failure: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
