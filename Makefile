BIN := .venv/bin

.PHONY: demo test lint bench setup agents pins

demo: setup
	@$(BIN)/envlab demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@for file in data/tasks/*/hidden/evaluate.py judge/tasks/starter/hidden/evaluate.py; do \
		echo "mypy $$file"; $(BIN)/mypy "$$file" || exit 1; \
	done
	$(BIN)/lint-imports --no-cache

bench: setup
	$(BIN)/python tests/benchmarks/speed.py
	$(BIN)/python tests/benchmarks/models.py
	$(BIN)/python tests/benchmarks/baseline.py

setup:
	@sh scripts/setup.sh

# The tests' own copies of the agent CLIs. This needs npm.
agents:
	npm install --prefix .tools --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3

# Pin the newest versions that pyproject.toml allows.
pins: setup
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
