PYTHON ?= python3
BIN := .venv/bin
export NO_MKDOCS_2_WARNING := 1

.PHONY: serve build test lint format browser bench test-browsers kernel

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
	$(BIN)/lint-imports --no-logo
	npx biome check --error-on-warnings
	npx tsc

format: .venv/installed-for-tests node_modules/.package-lock.json
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	npx biome check --write

# The result is committed, so that nobody else needs a compiler.
KERNEL := site_py/stability/model
DIGEST := import hashlib, sys; print(hashlib.sha256(sys.stdin.read().encode()).hexdigest())
kernel: .venv/installed
	$(BIN)/pip install --quiet ziglang==0.17.1
	$(BIN)/python -m ziglang clang --target=wasm32-unknown-emscripten -O2 -msimd128 \
		-ffp-contract=off -fPIC -fvisibility=hidden -c $(KERNEL)/kernel.c -o .venv/kernel.o \
		-DSOURCE=\"$$($(BIN)/python -c '$(DIGEST)' < $(KERNEL)/kernel.c)\"
	$(BIN)/python -m ziglang wasm-ld -shared --experimental-pic --strip-all \
		--unresolved-symbols=import-dynamic .venv/kernel.o -o $(KERNEL)/_kernel.so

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
