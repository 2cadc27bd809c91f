PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[all]"

.PHONY: demo test lint site pictures bench clean

demo: .venv/installed
	$(BIN)/negent demo

test: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --max-worker-restart 0

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/site

pictures: .venv/installed-dev
	$(BIN)/python docs/pictures.py

# For example: make bench CASES="teams spikes.connectivity"
bench: .venv/installed-peers $(addprefix build/peers/,brian2 seqnmf jax_sysid)
	rm -rf build/benchmarks
	$(BIN)/python -m benchmarks $(CASES) --publish

clean:
	rm -rf .venv build negent-demo

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL)
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) --group $*
	$(BIN)/python -m compileall -q src
	touch $@

# These two peers declare far more than they need to run.
.venv/installed-peers: .venv/installed-bench
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps pgmax pydcop
	touch $@

# These need older libraries than negent does.
build/peers/%: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $@
	$(BIN)/uv pip install --quiet --python $@/bin/python $* "numpy<2.3" "setuptools<80" || (rm -r $@; false)
