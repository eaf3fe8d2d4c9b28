PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Without cached bytecode, every command would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick-test pytest pytest-timed pytest-untimed pytest-learning simgrid lint site core-test benchmark

demo: $(VENV)/.installed
	$(BIN)/watsapi demo

test: $(VENV)/.installed-dev $(VENV)/servers
	$(MAKE) -j5 lint site pytest

pytest: pytest-timed pytest-untimed pytest-learning

simgrid: $(VENV)/.installed-dev $(VENV)/servers
	$(BIN)/watsapi setup

# None of these depends on how long anything takes. They run at a low priority, in the time that
# the others spend waiting for real nodes.
UNTIMED := $(addprefix tests/,analysis core deployments dewsim formats platforms scenario workloads \
	test_edgecloudsim.py test_examples.py test_names.py test_own_imports.py test_workflow_logs.py)

pytest-timed: simgrid
	$(BIN)/pytest -n 2 --dist loadfile $(addprefix --ignore ,$(UNTIMED) tests/learning)

pytest-untimed: simgrid
	nice -n 15 $(BIN)/pytest --timeout 900 -p no:cacheprovider $(UNTIMED)

# Each simulation forks, which is slower once torch is loaded. So its tests run apart.
pytest-learning: simgrid
	nice $(BIN)/pytest --timeout 900 -p no:cacheprovider tests/learning

# All but the learned policies, whose torch brings several GB of CUDA libraries.
quick-test: $(VENV)/.installed-quick $(VENV)/servers
	$(BIN)/watsapi setup
	$(BIN)/ruff check .
	$(BIN)/pytest -n 2 --dist loadfile --ignore tests/learning -k "not learning"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice $(BIN)/mypy
	$(BIN)/lint-imports

# The rules and the simulation, without real nodes, figures or the manual.
core-test: $(VENV)/.installed-quick
	$(BIN)/watsapi setup
	$(BIN)/pytest -n 2 tests/core tests/policies tests/simulation -k "not (nodes or real or validate)"

# A link to a page, a heading or a file that does not exist fails the build.
site: $(VENV)/.installed-quick
	nice $(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/site
	cp build/site/README.html build/site/index.html

benchmark: $(VENV)/.installed
	$(BIN)/watsapi setup
	$(BIN)/python benchmarks/throughput.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-quick: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,cluster]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable '.[dev,rl,cluster]'
	touch $@ $(VENV)/.installed $(VENV)/.installed-quick

$(VENV)/servers: | $(BIN)/python
	sh tests/validation/provide-servers.sh $@
