PYTHON ?= python3
BIN := .venv/bin
# Studies and benchmarks must do their work afresh.
validate calibrate power coverage discovery leak bench: export PLANING_CACHE_GB = 0
# The installs leave compiling to the first import; without its bytecode every process starts three times as slowly.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long lint wheel validate calibrate power coverage discovery leak bench

demo: .venv/.installed
	$(BIN)/planing demo zprime

test: .venv/.installed-dev
	$(MAKE) --jobs 2 lint wheel
	$(BIN)/pytest -n 2 --dist worksteal

test-long: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m long

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/.installed-dev
	$(BIN)/python -m studies.install_check

validate: .venv/.installed
	$(BIN)/python -m studies.validate

calibrate: .venv/.installed
	$(BIN)/python -m studies.calibrate

power: .venv/.installed
	$(BIN)/python -m studies.power

coverage: .venv/.installed
	$(BIN)/python -m studies.corruption_coverage

discovery: .venv/.installed
	$(BIN)/python -m studies.discovery 201:211

leak: .venv/.installed-studies
	$(BIN)/python -m studies.leak

bench: .venv/.installed-dev .venv/.installed-studies
	$(BIN)/python -m benchmarks.networks
	$(BIN)/python -m benchmarks.table_three
	$(BIN)/python -m benchmarks.throughput
	$(BIN)/python -m benchmarks.verbs
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.corruption
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.discovery

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or newer is needed; run: make PYTHON=python3.14 ...")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# uv installs several times as fast.
.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@ .venv/.installed

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$*]'
	touch $@ .venv/.installed
