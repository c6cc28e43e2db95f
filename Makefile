PYTHON ?= python3
WORKSPACE ?= workspace
BIN := .venv/bin

.PHONY: run test lint install

run: install  ## The whole pipeline, on the starter workspace
	$(BIN)/topolocate init $(WORKSPACE)
	$(BIN)/topolocate run -w $(WORKSPACE)

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
