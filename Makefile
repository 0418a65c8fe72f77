PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test browser lint bench

demo: .venv/installed
	$(BIN)/entscore eval examples/preds.jsonl

test: lint
	$(BIN)/pytest

# Without a Chromium, the page tests skip. As root, this installs one with apt-get.
browser: .venv/installed
	sh tests/install_browser.sh $(BIN)/python

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
