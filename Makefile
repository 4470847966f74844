PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/tonari evaluate digits

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A peer that has no build for this machine is left out of the table.
bench: $(VENV)/.installed
	@for peer in faiss-cpu scikit-learn-intelex pykdtree; do \
		$(BIN)/python -m pip install -q $$peer || echo "$$peer does not install here"; done
	$(BIN)/python -m benchmarks.search $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@
