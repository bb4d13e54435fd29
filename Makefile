# Every target sets up what it needs in .venv, given Python 3.11 to 3.14. docs/machines.md lists them.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint setup test-slow test-kills test-gpu

demo test lint setup:
	@$(PYTHON) tooling/tasks.py $@

test-slow test-kills: test-%: $(READY)
	$(BIN)/pytest -q -n 2 -m $*

test-gpu: $(READY)
	$(BIN)/pytest -q tests/gpu

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) tooling/tasks.py setup

include tooling/*.mk
