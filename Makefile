PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test lint bench pins

demo: .venv/.runtime
	$(BIN)/a2ui-htmx demo --open

test: lint .venv/.browsers .venv/a2a-0.3/.ready .venv/a2a-1/.ready
	$(BIN)/pytest --quiet --numprocesses 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev
	$(BIN)/python -m benchmarks.scaling

# Moves every pin in constraints.txt to the newest release.
pins:
	rm -rf .venv && $(PYTHON) -m venv .venv
	$(PIP) install --editable '.[dev]'
	$(PIP) freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.runtime

.venv/.browsers: .ci/install-programs | .venv/.dev
	sh .ci/install-programs
	touch $@

# The A2A SDKs cannot be installed together, so the tests' agents get an environment for each.
.venv/%/.ready: tests/environments/%.txt pyproject.toml | .venv/.dev
	$(PYTHON) -m venv --without-pip $(@D)
	$(PIP) --python $(@D)/bin/python install --no-compile --requirement $<
	touch $@
