PYTHON ?= python3
BIN := .venv/bin
PYTEST := -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=worksteal

.PHONY: install demo test test-newest test-lowest lint docs bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python examples/compare_engines.py

test: install
	$(BIN)/python $(PYTEST)

# This needs micromamba, which supplies another Python and torch's CPU build for it.
test-newest: .venv-newest/installed
	.venv-newest/bin/python $(PYTEST)

# Every dependency at its lower bound. Run it with Python 3.11.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/python $(PYTEST)

.venv-newest/installed: pyproject.toml
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.13 pip pytorch-cpu
	$(@D)/bin/pip install --quiet --editable ".[test]"
	touch $@

.venv-lowest/installed: pyproject.toml
	rm -rf $(@D)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python .ci/lowest_bounds.py > $(@D)/bounds.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/bounds.txt --editable ".[test]"
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict

bench: install
	$(BIN)/pip install --quiet --editable ".[dev,bench]"
	# These peers ask for an older pandas than they need.
	$(BIN)/pip install --quiet --no-deps lifelines autograd autograd-gamma scikit-survival ecos numexpr osqp
	$(BIN)/python -m tests.benchmarks
