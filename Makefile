# Needs Python 3.11 or later, git and make. Everything else goes into .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TOOLS := $(abspath $(VENV))/tools
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo run test lint docs test-clients test-spark torture bench eval install

demo: $(VENV)/.run
	$(BIN)/turfwatch demo

run: $(VENV)/.run
	@test -n "$(REPO)" || { echo "Name a repository: make run REPO=path" >&2; exit 2; }
	$(BIN)/turfwatch serve --open "$(patsubst ~/%,$(HOME)/%,$(REPO))"

install: $(VENV)/.dev

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

docs: $(VENV)/.dev
	$(BIN)/python docs/generate.py
	$(BIN)/python -m turfwatch.analysis.rules.shared.reference > docs/rules.md

test-clients: $(VENV)/.dev
	$(BIN)/python tests/clients/run.py

test-spark: $(VENV)/.dev $(TOOLS)/spark/.installed $(TOOLS)/java/bin/java
	$(BIN)/python tests/spark/run.py $(TOOLS) $(TEAMS)

torture: $(VENV)/.dev
	$(BIN)/pytest -q -m torture

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/run.py $(BENCH)

eval: $(VENV)/.dev
	@test -n "$(TEAMS)" || { echo "Name the teams' folders: make eval TEAMS='a b'" >&2; exit 2; }
	$(BIN)/python benchmarks/evaluation/run.py $(TEAMS) $(EVAL)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "turfwatch needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV); this takes a minute or two the first time."
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV), with the development tools."
	$(INSTALL) -e '.[dev]'
	@touch $@ $(VENV)/.run

$(TOOLS)/spark/.installed: tests/spark/constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -c $< pyspark
	@touch $@

$(TOOLS)/java/bin/java:
	micromamba create --yes --quiet --prefix $(TOOLS)/java --channel conda-forge openjdk=21.0.10
