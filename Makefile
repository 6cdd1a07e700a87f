PYTHON ?= python3
BIN := .venv/bin
export NO_MKDOCS_2_WARNING := 1

.PHONY: serve build test lint format browser bench test-browsers

serve: .venv/installed
	$(BIN)/mkdocs serve

build: .venv/installed
	$(BIN)/python build_site.py

test: lint browser
	$(BIN)/pytest

bench: browser
	$(BIN)/python build_site.py --quiet
	$(BIN)/python -m benchmarks $(ONLY)

# Needs Firefox with geckodriver, WebKitGTK's driver, and Xvfb; see docs/performance.md.
test-browsers: .venv/installed-for-tests
	xvfb-run --auto-servernum $(BIN)/pytest tests/browser/other_browsers.py

lint: .venv/installed-for-tests node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	npx biome check --error-on-warnings
	npx tsc

format: .venv/installed-for-tests node_modules/.package-lock.json
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	npx biome check --write

browser: .venv/installed-for-tests
	$(BIN)/python -m tests.browser.install

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install --quiet -e '.[test]'
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci
