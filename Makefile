PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = experiments/demo

.PHONY: demo test test-slow lint

# The bundled reader answers; then a small word reader is trained, scored and asked, all on the bundled sample.
demo: $(VENV)/installed
	$(BIN)/spanqa --mode=predict --context_path=qa/sample/passage.txt --question="When did the first probe reach the Moon?"
	$(BIN)/spanqa --mode=train --flagfile=experiments/demo.flags --train_dir=$(DEMO)
	$(BIN)/spanqa --mode=eval --flagfile=experiments/demo.flags --train_dir=$(DEMO)
	$(BIN)/spanqa --mode=predict --train_dir=$(DEMO) --context_path=qa/sample/passage.txt --question="When did the first probe reach the Moon?"

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/installed
