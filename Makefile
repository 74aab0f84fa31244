VERSION := $(shell cat .python-version)
BIN := .venv/bin
# Stamps: the libraries that readers need are installed; those for developers are too.
READY := .venv/.ready
DEV_READY := .venv/.dev-ready
# Forces a new .venv if there is none, or if its Python is another version.
STALE := $(if $(filter $(VERSION).%,$(shell $(BIN)/python --version 2>/dev/null)),,new-venv)
NO_PYTHON = vibrolab needs Python $(VERSION), which is not here and could not be downloaded. \
	Install it, or name it with make PYTHON=/path/to/python$(VERSION)
INSTALL := $(BIN)/pip install --quiet --only-binary :all: --requirement
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4
READER_EXTRAS := book lab deep
PIN := uv pip compile pyproject.toml --quiet --universal --python $(VERSION) --no-header --no-annotate

.PHONY: book data lab labs test test-all lint bench requirements new-venv
.NOTPARALLEL:

book: $(READY)  ## The site, in _build/html. REAL=1 insists on real data; STRICT=1, on no warnings.
	$(BIN)/vibrolab book _build/html $(if $(filter-out 0,$(REAL)),--real) $(if $(filter-out 0,$(STRICT)),--strict)

data: $(READY)  ## Download the recordings, or resume doing so.
	$(BIN)/vibrolab fetch

lab: $(READY)  ## The notebooks, in JupyterLab.
	$(BIN)/jupyter lab book

# The data directory is empty, so the notebooks run on simulated data here and on real data in the build.
test: $(DEV_READY)  ## Unit tests, doctests and every notebook.
	VIBROLAB_DATA="$(CURDIR)/.venv/no-data" $(PYTEST) -m "not extended" $(ARGS)

test-all: STRICT = 1
test-all: test book  ## Adds the site in a browser, real data, studies, sweeps and grading.
	VIBROLAB_TEST_SITE=_build/html $(PYTEST) -m extended $(ARGS)

labs: $(DEV_READY)  ## Regenerate book/labs from the masters in course/.
	PATH="$(CURDIR)/$(BIN):$$PATH" python course/generate.py book/labs

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(DEV_READY)  ## The tables in docs/performance.md. ARGS=vmd runs only the matching rows.
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS)

requirements:  ## Pin pyproject.toml's dependencies, with uv. ARGS=--upgrade takes the latest releases.
	$(PIN) $(addprefix --extra ,$(READER_EXTRAS) dask grading test) $(ARGS) -o requirements-dev.txt
	$(PIN) $(addprefix --extra ,$(READER_EXTRAS)) --constraint requirements-dev.txt -o requirements.txt

$(READY): requirements.txt pyproject.toml $(STALE)
	$(INSTALL) requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

$(DEV_READY): requirements-dev.txt $(READY)
	$(INSTALL) requirements-dev.txt
	touch $@

new-venv:
	"$(or $(shell sh find-python "$(PYTHON)"),$(error $(NO_PYTHON)))" -m venv --clear .venv
