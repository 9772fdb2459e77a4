PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slow lint bench chaos install pins

run: install
	$(BIN)/python manage.py demo $(ARGS)

test: install
	$(BIN)/python -m pytest --numprocesses 3 --dist loadgroup -m "not slow" $(ARGS)

test-slow: install
	$(BIN)/python -m pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)

install: .venv/installed

.venv/installed: requirements.txt requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@

# Pins what pyproject.toml declares. ARGS=--upgrade moves to the newest releases.
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-annotate --custom-compile-command "make pins"
pins:
	$(COMPILE) $(ARGS) --output-file requirements.txt
	$(COMPILE) $(ARGS) --extra dev --constraint requirements.txt --output-file requirements-dev.txt
