PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run install test lint test-install notebook benchmarks

run: install
	$(BIN)/statebench app

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e ".[local,notebook,dev]"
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
	for benchmark in generation runner_overhead app_speed delta_rule; do $(BIN)/python benchmarks/$$benchmark.py || exit 1; done
