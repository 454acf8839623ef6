PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := runs/demo
NO_BF16 := ONEDNN_MAX_CPU_ISA=AVX2

.PHONY: install demo test test-cuda test-corpora test-install bench results

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	rm -rf $(DEMO)
	$(BIN)/python -m maskestra.corpora.hearings $(DEMO)/data
	$(BIN)/maskestra fit --config pretrain --data.train=$(DEMO)/data/unlabelled.jsonl \
		--data.references=$(DEMO)/data/articles.jsonl --trainer.max_epochs=6 --out $(DEMO)/base
	$(BIN)/maskestra fit --config tag --data.train=$(DEMO)/data/labelled.csv \
		--model.init_from=$(DEMO)/base/model --model.encoder.checkpoint=null --out $(DEMO)/facts
	$(BIN)/maskestra predict $(DEMO)/facts/model $(DEMO)/data/new.csv --out $(DEMO)/result.jsonl
	$(BIN)/maskestra score $(DEMO)/result.jsonl
	$(BIN)/maskestra show $(DEMO)/result.jsonl
	$(BIN)/maskestra convert $(DEMO)/result.jsonl --out $(DEMO)/result.html
	@echo "Open $(DEMO)/result.html in a browser."
	@echo "These hearings are synthetic: the scores say nothing about real ones."

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

test-cuda: install
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no GPU.')"
	$(BIN)/pytest -q -m cuda

test-corpora: install
	$(BIN)/pytest -q -n 2 -m corpora

test-install: install
	$(BIN)/pytest -q -m install

bench: install
	$(BIN)/python benchmarks/pretraining_step.py
	$(BIN)/python benchmarks/whole_fit.py
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/huggingface.py
	$(BIN)/python benchmarks/commands.py
	cd benchmarks && ../$(BIN)/python -m few_labels.speed
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/transcripts.py
	$(NO_BF16) $(BIN)/python benchmarks/pretraining_step.py sgd:train
	$(NO_BF16) $(BIN)/python benchmarks/features.py HBLSTMCRF tag-auto --sizes 4096
	$(BIN)/python benchmarks/encoder_steps.py
	$(NO_BF16) $(BIN)/python benchmarks/encoder_steps.py

results: install
	$(BIN)/python docs/studies/collect.py
	cd benchmarks && ../$(BIN)/python -m few_labels.report
