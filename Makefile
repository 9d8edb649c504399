PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install-test arm-test

demo: $(VENV)/installed
	$(BIN)/seld-tf demo --out demo

# With SLOW=1, also the tests that train or export a model of their own.
test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup $(if $(SLOW),,-m 'not slow')

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The main job from a wheel and from a git URL, and the edge runtime in an environment of its own.
install-test: $(VENV)/installed-dev
	bash .ci/installs $(BIN)/python

# The edge install with aarch64 wheels, under qemu-user.
arm-test: $(VENV)/installed
	bash .ci/arm $(BIN)/python

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ $(VENV)/installed
