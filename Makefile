UV := .tools/bin/uv
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: bench demo test lint install pins

demo: $(INSTALLED)
	$(BIN)/datafarm demo

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed outputs/bench

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# After a change of dependencies in pyproject.toml. Versions that still fit stay as they are.
pins: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.12 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev --output-file infra/pins.txt
	sed -i.marked 's/ ;.*//' infra/pins.txt && rm infra/pins.txt.marked

$(INSTALLED): pyproject.toml infra/pins.txt $(UV)
	$(UV) venv --quiet --allow-existing --python 3.12 .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraints infra/pins.txt --editable ".[video]" --group dev
	touch $@

# Any Python 3 can install uv. Outside this folder, pyenv does not insist on the one in .python-version.
$(UV): infra/tools.txt
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet --requirement infra/tools.txt
	touch $@
