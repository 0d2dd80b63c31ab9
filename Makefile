PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint benchmark-tools

# `make demo CORPUS=folder` runs on your own files. The shell reads CORPUS from the environment, so any name is safe.
demo: .venv/.installed
	$(BIN)/audiolect demo audiolect-demo $${CORPUS:+--corpus "$$CORPUS"}

test: .venv/.dev
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark-tools: .venv/.installed
	$(INSTALL) '.[benchmarks]'

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) '.[dev]'
	touch $@
