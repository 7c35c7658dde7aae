PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test lint bench pins

demo: .venv/.runtime
	$(BIN)/a2ui-htmx demo --open

test: lint .venv/.browsers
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
