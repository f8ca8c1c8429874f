PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
BENCH := $(BIN)/python -m treeshift.experiments.benchmarks
RUNS ?= runs
FIGURES ?= figures
# Until runs/ has results, as in a fresh clone, the project's own are drawn. A folder that you name is always read.
HAS_RESULTS = $(shell find $(RUNS)/ -name result.json -o -name runs.jsonl 2>/dev/null | head -n 1)
SOURCE = $(if $(or $(filter-out file,$(origin RUNS)),$(HAS_RESULTS)),$(RUNS),docs/results)
DRAWN = $(patsubst docs/results,docs/results/papers,$(SOURCE))

.PHONY: help setup demo figures report test lint docs wheel-check lowest-check gpu-check bench bench-training bench-long bench-peers bench-languages bench-tweets bench-adapt bench-raw-text bench-corpus bench-sweeps

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: $(READY) ## Build .venv, with known-good versions

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || \
	  { echo "treeshift needs Python 3.11 to 3.14. Try: make PYTHON=python3.12 $(MAKECMDGOALS)"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY) ## Run a small sweep, draw its figures and annotate a raw sentence, in demo/
	@if $(BIN)/treeshift data pairing=partut_twittiro; then data=pairing=partut_twittiro; else \
	  echo; echo "The treebanks are not here and could not be downloaded."; \
	  echo "Running on pairing=sample instead: SYNTHETIC data, which shows the tool and nothing else."; echo; \
	  data=pairing=sample; fi; \
	set -ex; $(BIN)/treeshift-train +experiment=demo $$data workers=2 out_dir=demo/runs; \
	$(BIN)/treeshift-train $$data predict=all method=domain_embedding recipe=swift recipe.epochs=10 out_dir=demo/pipeline
	$(BIN)/treeshift figures demo/runs -o demo/figures
	$(BIN)/treeshift report demo/runs -o demo/report.html
	echo "@marta Domani andiamo al mare con gli amici della scuola :-)" | \
	  $(BIN)/treeshift parse "$$(ls -dt demo/pipeline/* | head -n 1)" --format lines

figures: $(READY) ## Draw everything in runs/ (or docs/results) into figures/; PUBLISHED=1 overlays the papers
	$(BIN)/treeshift figures $(DRAWN) -o $(FIGURES) $(if $(PUBLISHED),--published)
	$(if $(filter docs/results,$(SOURCE)),$(BIN)/treeshift figures docs/results/six-pairings -o $(FIGURES)/pairings)

report: $(READY) ## The same as one page, figures/report.html
	$(BIN)/treeshift report $(DRAWN) -o $(FIGURES)/report.html $(if $(PUBLISHED),--published)

test: $(READY) ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(READY) ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p .typecheck/treeshift
	@for part in analysis conf experiments parser; do ln -sfn ../../$$part .typecheck/treeshift/$$part; done
	$(BIN)/mypy
	PYTHONPATH=.typecheck $(BIN)/lint-imports --no-cache

docs: $(READY) ## Rewrite the docs' generated tables, from the commands, the schema and docs/results
	$(BIN)/python -m treeshift.experiments.reference docs/reference.md
	$(BIN)/python -m treeshift.analysis.study docs README.md docs/reproduction.md docs/accuracy.md

wheel-check: $(READY) ## Sweep and draw from an installed wheel, outside the checkout
	.ci/installed wheel

lowest-check: $(READY) ## The same, with the lowest versions that pyproject.toml allows
	.ci/installed lowest

gpu-check: $(READY) ## The CUDA tests, every recipe on the GPU, and SuPar beside us if it is installed
	$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch sees no GPU.")'
	$(BIN)/pytest --quiet --numprocesses 0 -k 'cuda or gpu' tests/parser/test_*cuda.py tests/experiments
	$(BENCH) gpu

.venv-supar/.ready:
	$(PYTHON) -m venv .venv-supar
	.venv-supar/bin/pip install --quiet --constraint constraints.txt torch dill nltk opt_einsum stanza
	.venv-supar/bin/pip install --quiet --no-deps supar==1.1.4
	touch $@

.venv-peers/.ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet $$(grep '^torch=' constraints.txt) spacy stanza ufal.udpipe udtools
	touch $@

BASELINE ?= 977c627
.venv-baseline/.ready:
	$(PYTHON) -m venv .venv-baseline
	.venv-baseline/bin/pip install --quiet --constraint constraints.txt 'git+file://$(CURDIR)@$(BASELINE)'
	touch $@

bench-training: $(READY) .venv-baseline/.ready ## Training speed beside commit BASELINE, and the accuracy of bfloat16 (over an hour)
	$(BENCH) training $(DATA)

bench-peers: $(READY) .venv-peers/.ready ## Train UDPipe 1, spaCy and Stanza on the same tweets (over an hour; it resumes)
	$(BENCH) peers

bench: $(READY) .venv-supar/.ready .venv-peers/.ready ## Speed and memory beside the peers (half an hour, after bench-peers)
	$(BENCH) speed
	$(BENCH) throughput

bench-long: $(READY) .venv-supar/.ready ## Time to the paper's accuracy beside SuPar (over half an hour)
	$(BENCH) accuracy

bench-languages: $(READY) ## Train and score eight languages from running text, and renew the docs' table (about eight hours; it resumes); ONLY=large-tamil picks rows
	mkdir -p bench && cp docs/languages.csv bench
	$(BENCH) languages $(if $(ONLY),--only $(ONLY))
	cp bench/languages.csv docs/languages.csv
	$(BIN)/treeshift export docs/results/raw-text-languages bench/languages -o docs/results/raw-text-languages
	$(MAKE) docs

bench-adapt: $(READY) ## adapt on eight pairs, and renew the docs' table (about three hours; it resumes); DATA names local folders
	$(BENCH) adaptation $(DATA)
	cp bench/adaptation.csv docs/adaptation.csv
	$(MAKE) docs

bench-tweets: $(READY) ## Train and score Italian and English tweets, and renew the docs' table (about four hours; it resumes); DATA names local folders
	mkdir -p bench && cp docs/tweets.csv bench
	$(BENCH) pipeline $(DATA) $(if $(ONLY),--only $(ONLY))
	cp bench/tweets.csv docs/tweets.csv
	$(BIN)/treeshift export docs/results/raw-text-tweets bench/pipeline -o docs/results/raw-text-tweets
	$(MAKE) docs

bench-raw-text: bench-languages bench-tweets bench-peers ## Those, the tokeniser alone, and speed; DATA names local folders
	$(BENCH) words $(DATA)
	$(BENCH) throughput

bench-corpus: $(READY) ## A million records, 10,000 files, two cores, kills and shards (half an hour)
	$(BENCH) corpus

bench-sweeps: $(READY) ## The cost of launching and analysing thousands of runs, and killing a sweep
	$(BENCH) sweeps
	$(BENCH) kills

include study.mk
