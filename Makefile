PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install-test s3-test

demo: $(VENV)/installed
	$(BIN)/seld-tf demo --out demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The main job from a wheel and from a git URL, and the edge runtime in an environment of its own.
install-test: $(VENV)/installed-dev
	bash .ci/installs $(BIN)/python

# The io extra needs an older TensorFlow, and so an environment of its own. `weed` must be on PATH.
s3-test:
	$(PYTHON) -m venv $(VENV)-io
	$(VENV)-io/bin/pip install -q -e '.[io]' pytest pytest-xdist hypothesis
	$(VENV)-io/bin/pytest -q tests/test_s3.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ $(VENV)/installed
