PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-windows lint chaos nights bench bench-width bench-content fit-content bench-mending reference picture lock

demo: .venv/core
	@$(BIN)/python examples/demo.py

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

.PHONY: test-versions test-oldest test-newest
test-versions: test-oldest test-newest

test-oldest test-newest:
	scripts/test-versions $(@:test-%=%) $(or $(ARGS),-n 2 --dist loadfile)

test-windows: .venv/dev
	$(BIN)/python tests/windows/run.py $(ARGS)

# mypy cannot follow setuptools' mapping of backends/ to getgo.backends, so it reads a copy laid out as installed.
lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/typed && mkdir -p build/typed && cp -R getgo build/typed/ && cp -R backends build/typed/getgo/
	MYPYPATH=build/typed $(BIN)/mypy --strict build/typed/getgo $$(find examples -name '*.py')

chaos: .venv/dev
	GETGO_CHAOS=long $(BIN)/pytest -s --timeout 0 tests/chaos

nights: .venv/dev
	GETGO_NIGHTS=1000 $(BIN)/pytest -q -s --show-capture no --timeout 0 tests/nights/test_random.py

bench: .venv/dev
	benchmarks/set-up
	$(BIN)/python benchmarks/compare.py $(ARGS)

bench-mending: .venv/dev
	$(BIN)/python benchmarks/mending/themes.py build/themes
	$(BIN)/python benchmarks/mending/score.py build/themes $(or $(ARGS),held-out)

bench-width: .venv/dev
	-$(BIN)/python -m compileall -qq getgo backends .venv/lib
	$(BIN)/python benchmarks/width $(ARGS)
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/rough.py

bench-content: build/content/ready
	build/content/bin/python benchmarks/content/compare.py $(ARGS)
	build/content/bin/python benchmarks/content/manuals.py

fit-content: build/content/ready
	build/content/bin/python benchmarks/content/fit.py $(ARGS)

build/content/ready: benchmarks/content/requirements.txt requirements.lock
	$(PYTHON) -m venv build/content
	build/content/bin/pip install --quiet --disable-pip-version-check -c requirements.lock -r $< -e .
	@touch $@

reference: .venv/core
	$(BIN)/python scripts/settings.py > docs/settings.md
	$(BIN)/python scripts/api.py > docs/api.md

picture: .venv/core
	svg=$$($(BIN)/python scripts/picture.py) && echo "$$svg" > docs/run.svg

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra all --group dev pyproject.toml -o requirements.lock

.venv/core: pyproject.toml requirements.lock
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(INSTALL) -c requirements.lock -e . >&2
	@touch $@

.venv/dev: .venv/core
	$(INSTALL) -r requirements.lock
	@touch $@
