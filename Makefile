# `make demo` and `make test` set up all that they need, inside this folder.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.services/programs/bin
INSTALL := .venv/bin/uv pip install --quiet --system-certs --compile-bytecode --python .venv/bin/python

.PHONY: demo test lint services built-in-model

demo: .venv/product
	.venv/bin/scenedex demo

test: .venv/tools services
	.venv/bin/pytest -n 2 --dist loadfile $(TESTS)

lint: .venv/tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

CONDA = $(shell command -v micromamba || command -v mamba || command -v conda)
services:
	@has() { for name; do command -v $$name >/dev/null || return 1; done; }; \
	if has redis-server weed docker-compose; then :; \
	elif [ -n "$(CONDA)" ]; then "$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.services/programs" \
	  --override-channels --channel conda-forge redis-server seaweedfs docker-compose; \
	elif ! has redis-server weed; then \
	  echo "Install redis-server and SeaweedFS's weed, or micromamba to fetch them." >&2; exit 1; \
	fi

# DATA holds coco/, ade20k/ and stanford/. Set SETS to train on others, such as full COCO.
SETS ?= $(addprefix $(DATA)/,coco/stuff-and-things coco/masks-only coco/things-only ade20k stanford)
built-in-model: .venv/product
	.venv/bin/scenedex train $(SETS) --vocabulary orchestrator/scenedex/data/built-in.toml \
	  -o orchestrator/scenedex/data/built-in.model

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv

.venv/product: pyproject.toml | .venv/bin/uv
	$(INSTALL) --editable .
	touch $@

.venv/tools: pyproject.toml | .venv/bin/uv
	$(INSTALL) --editable '.[dev]'
	touch $@
