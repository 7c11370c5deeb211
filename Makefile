PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo install test lint baselines bench

demo: install
	$(BIN)/flawboard demo $(ARGS)

install: .venv/has-base

test: .venv/has-test
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/has-lint .venv/has-baselines
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	FLAWBOARD_DATA=.venv/lint-data $(BIN)/mypy
	$(BIN)/lint-imports --no-cache

baselines: .venv/has-baselines

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flawboard needs Python 3.11 or later; name one with PYTHON=.")'
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/has-baselines: INSTALL += --constraint constraints-baselines.txt
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the $* extra into .venv"
	$(INSTALL) --editable '.[$*]'
	@touch $@ .venv/has-base
