# A Python that was named once is remembered, so that a later plain `make` does not rebuild .venv.
PYTHON ?= $(or $(shell cat .venv/chosen-python 2>/dev/null),python3)
PYTHON := $(PYTHON)
VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
FULL_VERSION := $(shell cat .python-version)
VENV := .venv/python-$(VERSION)
# Whatever was installed into a .venv that is about to be rebuilt counts as missing.
STALE := $(if $(realpath $(VENV)),,supported-python)
BIN := .venv/bin
PIP_INSTALL ?= $(BIN)/pip install --disable-pip-version-check
INSTALL := $(PIP_INSTALL) --quiet --constraint constraints.txt

.PHONY: demo install test test-all lint docs baselines bench supported-python full-python

demo: install
	$(BIN)/flawboard demo $(ARGS)

install: .venv/has-base

test: .venv/has-test
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-all:
	$(MAKE) test ARGS="-m '' $(ARGS)"

lint: full-python .venv/has-lint .venv/has-baselines
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint --check --lint templates
	FLAWBOARD_DATA=.venv/lint-data $(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/python -m docs.generate

baselines: full-python .venv/has-baselines

bench: full-python .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

supported-python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
		{ echo "Flawboard needs Python 3.14 or later. Name one, as in: make $(MAKECMDGOALS) PYTHON=python3.15" >&2; exit 1; }

full-python:
	@test "$(VERSION)" = "$(FULL_VERSION)" || \
		{ echo "This needs Python $(FULL_VERSION), because some of its libraries have no build for $(VERSION). Run: make $(MAKECMDGOALS) PYTHON=python$(FULL_VERSION)" >&2; exit 1; }

# The stamp is a link to the interpreter. If it is another version's or leads nowhere, .venv is made afresh.
$(VENV): | supported-python
	$(PYTHON) -m venv --clear .venv
	@ln -s bin/python $@
	@echo '$(PYTHON)' > .venv/chosen-python

.venv/has-base: pyproject.toml constraints.txt $(STALE) | $(VENV)
	@echo "Installing into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/has-baselines: INSTALL += --constraint constraints-baselines.txt
.venv/has-%: pyproject.toml constraints.txt $(STALE) | $(VENV)
	@echo "Installing the $* extra into .venv"
	$(INSTALL) --editable '.[$*]'
	@touch $@ .venv/has-base
