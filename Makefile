PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGING := pyproject.toml setup.py CMakeLists.txt $(wildcard requirements*.txt)
INTERFACES := $(wildcard msg/* srv/* action/*)

# The venv has its own ROS, which a sourced system ROS would shadow.
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH ROS_DISTRO

MAKEFLAGS += --jobs=2

.PHONY: demo test lint format setup doubles

demo: setup
	$(BIN)/icl-robot demo

test: lint setup doubles
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

setup: $(VENV)/.installed $(VENV)/.model

doubles: $(VENV)/.doubles

$(VENV)/.installed: $(PACKAGING) $(INTERFACES)
	scripts/install_system_packages.sh $(PYTHON)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	scripts/install_torch.sh $(BIN)/python
	$(BIN)/pip install --editable '.[dev]'
	touch $@

$(VENV)/.model: | $(VENV)/.installed
	$(BIN)/python -c 'from icl_robot.perception.descriptors import load_backbone; load_backbone()'
	touch $@

$(VENV)/.doubles: $(wildcard test/doubles/*_msgs/*/*) | $(VENV)/.installed
	$(BIN)/python test/doubles/install.py
	touch $@
