# `make demo` and `make test` set up all that they need, inside this folder.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH):$(CURDIR)/.services/programs/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode --python $(BIN)/python

.PHONY: demo test lint services built-in-model

demo: .venv/product
	$(BIN)/scenedex demo

test: .venv/tools services
	$(BIN)/pytest -n 2 --dist loadfile $(TESTS)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

services:
	@command -v redis-server >/dev/null && command -v weed >/dev/null && command -v docker-compose >/dev/null || { \
	  conda=$$(command -v micromamba || command -v mamba || command -v conda) || { \
	    echo "Install redis-server, SeaweedFS's weed and docker-compose, or micromamba to fetch them." >&2; exit 1; }; \
	  "$$conda" create --yes --quiet --prefix "$(CURDIR)/.services/programs" \
	    --override-channels --channel conda-forge redis-server seaweedfs docker-compose; }

# DATA holds coco/, ade20k/ and stanford/. Set SETS to train on others, such as full COCO.
SETS ?= $(addprefix $(DATA)/,coco/stuff-and-things coco/masks-only coco/things-only ade20k stanford)
built-in-model: .venv/product
	$(BIN)/scenedex train $(SETS) --vocabulary orchestrator/scenedex/data/built-in.toml \
	  -o orchestrator/scenedex/data/built-in.model

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/product: pyproject.toml | .venv/bin/uv
	$(INSTALL) --editable .
	touch $@

.venv/tools: pyproject.toml | .venv/bin/uv
	$(INSTALL) --editable '.[dev]'
	touch $@
