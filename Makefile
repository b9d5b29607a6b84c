PYTHON ?= python3
BIN = .venv/bin

.PHONY: install demo kernels test lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[test]"
	touch $@

demo: install
	$(BIN)/hedgerow demo

kernels: install
	$(BIN)/python -c "from hedgerow.ensemble.warm_up import compile_kernels; compile_kernels()"

# Kernels compile first, so that no test's time limit pays for them.
test: kernels
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[peers]"
	$(BIN)/python benchmarks/speed.py $(ARGS)
