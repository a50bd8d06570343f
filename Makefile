# Each target makes the virtual environment that it needs.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-browser test-tensorflow test-newest picture bench clean

demo: .venv/test
	$(BIN)/python examples/demo.py

test: .venv/test
	$(BIN)/python -m pytest -q -n auto

# Needs Chromium, Firefox and Graphviz on PATH. CHROMIUM and FIREFOX can name the browsers.
test-browser: .venv/browser
	$(BIN)/python -m pytest -q tests/browser

# The checker reads and traces bytecode, which changes with each Python.
NEWEST ?= .venv-python/bin/python
test-newest: .venv-newest/ready
	.venv-newest/bin/python -m pytest -q -n auto tests/testing

.venv-python/bin/python:
	micromamba create -q -y -p $(CURDIR)/.venv-python -c conda-forge python

# Without the test extra: ONNX Runtime is late to support a new Python.
.venv-newest/ready: setup.cfg | $(filter .venv-python/%,$(NEWEST))
	$(NEWEST) -m venv --clear .venv-newest
	.venv-newest/bin/python -m pip install -q --only-binary :all: -e . pytest pytest-xdist
	touch $@

# The README's picture.
picture: .venv/browser
	PYTHONPATH=tests $(BIN)/python docs/generate_picture.py

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In an environment of its own, so that the other targets prove that canon needs no TensorFlow.
test-tensorflow: .venv-tensorflow/ready
	.venv-tensorflow/bin/python -m pytest -q -n 2 tests/tensorflow

# Builds its models and installs its peers the first time. See docs/performance.md.
PEERS ?= .venv-peers/bin/python
MODELS ?= build/models
bench: export PYTHONDONTWRITEBYTECODE =
bench: .venv/test .venv/browser $(PEERS)
	$(PEERS) benchmarks/make_models.py $(MODELS)
	$(BIN)/python benchmarks/speed.py $(MODELS) $(PEERS) --plot docs/scaling.svg
	$(BIN)/python benchmarks/onnx_speed.py $(MODELS) $(PEERS)
	$(BIN)/python benchmarks/hard_shapes.py $(MODELS)/bert_8k.pb
	PYTHONPATH=tests $(BIN)/python benchmarks/viewer.py $(MODELS)/bert_8k.pb
	$(BIN)/python benchmarks/export.py $(PEERS) $(MODELS) \
		--only gpt2_tiny t5_tiny mobilenet_v2 resnet_narrow unet
	$(BIN)/python benchmarks/layers.py $(PEERS) $(MODELS)

clean:
	rm -rf .venv .venv-python .venv-newest .venv-tensorflow .venv-peers build

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra of setup.cfg.
.venv/%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

.venv-tensorflow/ready: setup.cfg
	$(PYTHON) -m venv .venv-tensorflow
	.venv-tensorflow/bin/python -m pip install -q -e ".[test,tensorflow]"
	# Keras 2, without the full TensorFlow build that it asks for.
	.venv-tensorflow/bin/python -m pip install -q --no-deps "tf-keras==2.22.*"
	touch $@

.venv-peers/bin/python: benchmarks/requirements.txt
	$(PYTHON) -m venv --clear --copies .venv-peers
	$@ -m pip install -q -r $< || { rm $@; false; }
	touch $@
