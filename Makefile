PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

demo: .venv/installed
	$(BIN)/taulens demo

# The workers already use the cores. The test of reproducibility sets its own thread count.
test: .venv/installed .venv-tau2/installed
	POLARS_MAX_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_FLAGS) --editable ".[dev]"
	touch $@

# The tau2 that the tests of `replay` run. Its declared dependencies exclude Python 3.15.
.venv-tau2/installed: tests/replay/requirements.txt
	$(PYTHON) -m venv .venv-tau2
	.venv-tau2/bin/pip install --quiet --no-deps --requirement $<
	touch $@
