PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# uv takes seconds where pip takes minutes. For pip and its settings: make INSTALL=".venv/bin/pip install"
INSTALL ?= $(BIN)/uv pip install -q --python $(BIN)/python

# uv compiles no bytecode, so each new process would parse SciPy and pandas again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-arm lint bench

demo: $(VENV)/.installed
	$(BIN)/tonari evaluate digits

# ARGS='-m slow' runs the slow tests, and ARGS='-m ""' all of them. Each core has a process, so
# the threads of BLAS and OpenMP would only spin.
test: $(VENV)/.installed-test
	OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive \
		$(BIN)/python -m pytest -q -n auto --dist worksteal -m "not slow" $(ARGS)

# The screens' Arm forms, under qemu-user. It takes several minutes, so CI leaves it out.
test-arm:
	bash .ci/arm $(foreach name,tile prescreen rescreen conformance,tests/search/test_$(name).py) \
		-k "test_tile or \
		(hard_data or around or pixels) and (euclidean or manhattan) and not (naive or ball or sweep)"

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A peer that has no build for this machine is left out of the table.
bench: $(VENV)/.installed
	@for peer in faiss-cpu scikit-learn-intelex pykdtree; do \
		$(INSTALL) $$peer || echo "$$peer does not install here"; done
	$(BIN)/python -m benchmarks.search $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q uv

$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e ".[$*]"
	@touch $@
