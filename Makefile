PYTHON ?= python3
WORKSPACE ?= workspace
BIN := .venv/bin

#: Each process holds TensorFlow and torch, so memory limits them before the cores do.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
#: The tests that train, or that start Prefect, a browser or many processes.
SLOW := $(addprefix tests/, flows released test_docs.py test_jobs.py test_light_install.py \
	test_service.py models/encoders models/network models/recognition models/test_hub.py \
	tasks/network tasks/reports tasks/downloads)

.PHONY: run check test lint install

run: install  ## The whole pipeline, on the starter workspace
	$(BIN)/topolocate init $(WORKSPACE)
	$(BIN)/topolocate run -w $(WORKSPACE)

check: install  ## Style and the quick tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(PYTEST) -q $(addprefix --ignore=,$(SLOW))

test: install  ## Every test
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
