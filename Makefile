PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install

.PHONY: install demo test lint docs docs-output

install: .venv/installed

demo: install
	$(BIN)/graphclust tune agcdrr demo -p width=96 --trials 8 --seeds 1 --out clusters.csv

# Each process has a core of its own, so it gets one thread unless a test asks for `two_threads`.
# Idle threads of OpenMP and OpenBLAS would spin on the core that the other process needs.
test: install
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 \
		$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Warnings are errors. Every page is read afresh, so that a warning cannot hide in Sphinx's cache.
docs: install
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/docs

# Rewrites the output shown under the docs' examples with what they really print.
docs-output: install
	UPDATE_DOCS_OUTPUT=1 $(BIN)/pytest tests/docs/test_examples.py

.venv/installed: pyproject.toml torch.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -r torch.txt -e '.[test,lint,docs,text]'
	touch $@
