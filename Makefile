PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: run install install-dev test lint format data baseline postfix fail2ban bench

run: install
	$(BIN)/spamfilter serve $(if $(PORT),--port $(PORT))

install: .venv/installed

install-dev: .venv/installed-dev

test: install-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install-dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

data: install
	$(BIN)/python -m benchmarks.data

# Debian's Postfix cannot be installed beside Exim, so the tests run it from this folder.
postfix: build/postfix

build/postfix:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download -qq postfix && dpkg -x postfix_*.deb . && rm postfix_*.deb
	mv $@.new $@

# Installing fail2ban would enable its service, so the tests run its checker from this folder.
fail2ban: build/fail2ban

build/fail2ban:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download -qq fail2ban && dpkg -x fail2ban_*.deb . && rm fail2ban_*.deb
	mv $@.new $@

# The benchmarks measure this commit beside the checkout. It is version 0.2.0.
BASELINE ?= fc8221c

baseline: install-dev
	rm -rf build/baseline && $(PYTHON) -m venv build/baseline
	mkdir build/baseline/source && git archive $(BASELINE) | tar -x -C build/baseline/source
	cd build/baseline/source && ../bin/pip install --quiet -c constraints.txt -e .

bench: install-dev
	$(BIN)/python -m benchmarks $(BENCH)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "spamfilter needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a minute or two."
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
