PYTHON ?= python3
# default, cpu or none
TORCH ?= default
BIN := .venv/bin
INSTALLED := .venv/.installed
HARNESSES := .venv-harnesses

.PHONY: run install test test-quick lint test-install test-harnesses notebook benchmarks

run: install
	$(BIN)/statebench app

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) scripts/install.py $(TORCH)
	touch $@

test: install
	$(BIN)/pytest -n auto --dist worksteal

test-quick: install
	HF_HUB_OFFLINE=1 $(BIN)/pytest -n auto -m 'not install and not harness and not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: install
	$(BIN)/pytest -m install tests/browser

test-harnesses: $(HARNESSES)/.installed
	$(HARNESSES)/bin/python -m pytest -m harness tests/harnesses

# Inspect needs older versions of two packages, so the harnesses get an environment that lies over .venv.
$(HARNESSES)/.installed: $(INSTALLED) tests/harnesses/constraints.txt
	$(BIN)/python -m venv --clear $(HARNESSES)
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$($(HARNESSES)/bin/python -c 'import site; print(site.getsitepackages()[0])')/workbench.pth"
	$(HARNESSES)/bin/python -m pip install --no-compile -c tests/harnesses/constraints.txt -e ".[inspect]" lm-eval
	touch $@

notebook: install
	$(BIN)/jupyter lab notebooks

benchmarks: install
	for benchmark in generation sealed horizon app_speed build_redraw shared_text delta_rule beliefs; do $(BIN)/python benchmarks/$$benchmark.py || exit 1; done
	$(BIN)/python -m benchmarks.changed_server
	for study in slips gate memory checkup trust wordings shrink; do $(BIN)/python -m benchmarks.planted $$study || exit 1; done
