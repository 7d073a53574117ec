# `make run` and `make test` set up what they need in .venv. Pass flags with ARGS="--tag core".
PYTHON ?= python3

.PHONY: run test install

run: install
	.venv/bin/conformance run $(ARGS)

test: .venv/bin/tox
	.venv/bin/tox $(ARGS)

install: .venv/bin/conformance

.venv/bin/conformance: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable ".[kind]"
	touch $@

.venv/bin/tox: | .venv/bin/pip
	.venv/bin/pip install --quiet "tox>=4.21"

.venv/bin/pip:
	$(PYTHON) -m venv .venv
