PYTHON ?= python3
# default, cpu or none
TORCH ?= default
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run install test lint test-install notebook benchmarks

run: install
	$(BIN)/statebench app

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) scripts/install.py $(TORCH)
	touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: install
	$(BIN)/pytest -m install tests/browser

notebook: install
	$(BIN)/jupyter lab notebooks

benchmarks: install
	for benchmark in generation sealed runner_overhead app_speed delta_rule; do $(BIN)/python benchmarks/$$benchmark.py || exit 1; done
