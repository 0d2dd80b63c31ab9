PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint check-wheel check-newest check-lowest wheel benchmark-tools

# `make demo CORPUS=folder` runs on your own files. The shell reads CORPUS from the environment, so any name is safe.
demo: .venv/.installed
	$(BIN)/audiolect demo audiolect-demo $${CORPUS:+--corpus "$$CORPUS"}

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each needs its Python on the PATH, or micromamba.
check-wheel: check-newest check-lowest

check-newest: wheel
	.ci/check-wheel dist/*.whl 3.15 newest

check-lowest: wheel
	.ci/check-wheel dist/*.whl 3.11 lowest

wheel: .venv/.dev
	rm -f dist/audiolect-*.whl
	$(BIN)/python -m build --wheel

benchmark-tools: .venv/.installed
	$(INSTALL) '.[benchmarks]'

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) '.[dev]'
	touch $@
