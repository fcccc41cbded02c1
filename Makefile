PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

demo: install
	$(BIN)/graphclust tune agcdrr demo --out clusters.csv

# Idle OpenMP threads would otherwise spin on the core that the other process needs.
test: install
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml torch.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r torch.txt
	$(BIN)/pip install -e '.[test,lint]'
	touch $@
