PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench picture lock

install: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/emmareport build sample_data/globins.fasta -a sample_data/globins.csv \
		--title "Globins" -o demo/report.html

test: install
	$(BIN)/pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[benchmark]'
	$(BIN)/python -m benchmarks $(JOBS)

# Needs chromium on PATH.
picture: demo
	$(BIN)/python docs/picture.py demo/report.html docs/report.png

# Pins the newest versions that pyproject.toml allows. torch brings its own platform's libraries.
lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/pip install --quiet torch==2.13.0 '.[dev]'
	.venv-lock/bin/pip freeze --exclude emmareport \
		| grep -viE '^(nvidia|cuda|triton)' | sed 's/+.*//' > requirements.lock
	rm -r .venv-lock
