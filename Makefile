PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

# Beside another busy program, torch's spinning threads make the tests several times slower.
test quick: export GOMP_SPINCOUNT ?= 3000

.PHONY: demo test quick browser lint bench

demo: .venv/installed
	$(BIN)/entscore eval examples/preds.jsonl

test: lint
	$(BIN)/pytest

quick: .venv/installed-dev
	$(BIN)/pytest -m "not slow and not real_models"

# Without a Chromium, the page tests skip. As root, this installs one with apt-get.
browser: .venv/installed-dev
	sh tests/install_browser.sh $(BIN)/python

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch .venv/installed $@
