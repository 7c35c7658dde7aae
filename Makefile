PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test lint bench faults fuzz pins

demo: .venv/.runtime
	$(BIN)/a2ui-htmx demo --open

test: lint .venv/.browsers .venv/a2a-0.3/.ready .venv/a2a-1/.ready
	$(BIN)/pytest --quiet --numprocesses 2

lint: .venv/.dev node_modules/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

bench: .venv/.browsers .venv/bench/.ready
	cd benchmarks/peers && npm install --no-package-lock --silent && npm run --silent build
	$(BIN)/python -m benchmarks.browser
	.venv/bench/bin/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.capacity
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.conversation

faults: .venv/.browsers
	$(BIN)/python -m benchmarks.hostile
	$(BIN)/python -m benchmarks.draft_timing
	$(BIN)/python -m benchmarks.faults

FUZZ_SECONDS ?= 120
fuzz: .venv/fuzz/.ready .venv/schemathesis/.ready
	for target in expression messages url; do \
		.venv/fuzz/bin/python -m tests.fuzzing.search $$target -max_total_time=$(FUZZ_SECONDS) || exit; \
	done
	$(BIN)/python -m tests.fuzzing.api .venv/schemathesis/bin/schemathesis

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

node_modules/.ready: package.json package-lock.json
	sh .ci/install-programs node npm
	npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

.venv/.browsers: .ci/install-programs | .venv/.dev
	sh .ci/install-programs chromium firefox-esr curl git redis-server nginx openssl
	touch $@

# These tools pin versions that clash with each other's, so each gets an environment of its own.
.venv/%/.ready: tests/environments/%.txt pyproject.toml | .venv/.dev
	$(PYTHON) -m venv --without-pip $(@D)
	$(PIP) --python $(@D)/bin/python install --no-compile --requirement $<
	touch $@
