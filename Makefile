# Every target sets up what it needs in .venv, given Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint setup test-web test-frameworks

demo: $(READY)
	@run=runs/demo-$$(date +%Y%m%d-%H%M%S) && \
	$(BIN)/callbreak train --minutes 2 --out $$run && \
	$(BIN)/callbreak compare $$run easy normal hard --against normal

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

include tooling/*.mk
