# A thin front for CMake. Each target first installs what it needs and is missing.
#
#   make        builds build/fovea
#   make python builds the Python package into build/python, for PYTHONPATH
#   make demo   classifies a photo; IMAGE= and MODEL= choose others
#   make install installs under /usr/local, or under PREFIX=; `make deb` makes a package instead
#   make test   runs the C and the Python tests
#   make bench  times Fovea beside other runtimes; ARGS=--help lists its options
#   make fuzz   runs each fuzzer for FUZZ_SECONDS=; FUZZ_TARGETS= chooses among them
#   make lint   checks format, layering and types, and runs the analysers
#
#   make test-slow         checks whole data sets and full-size networks
#   make test-isa          checks that NEON and AVX-512 give the same bits, in emulation
#   make test-install      installs the package from a wheel and from git, and uses it
#   make test-cuda         compiles the kernels through NVRTC, and runs the CUDA driver on a fake card
#   make gpu-check         checks and times a GPU, and installs nothing; DEVICE= chooses one
#   make test-threads      runs the tests of threads under ThreadSanitizer
#   make test-soak         tracks for 20 minutes, in which memory must stay flat
#   make test-torch        checks checkpoints and exports against PyTorch
#   make test-tensorflow   checks the importer against TensorFlow
#   make test-ray          checks fovea.ray on a local cluster

BUILD = build
VENV = $(BUILD)/venv
CMAKE_FLAGS =
MODEL ?= hf:microsoft/resnet-50
DEMO_IMAGE = /usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg
IMAGE ?= $(DEMO_IMAGE)
FUZZ_SECONDS ?= 600
FUZZ_CORPUS ?= build-fuzz/corpus

CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
PYTEST = FOVEA_BUILD="$(abspath $(BUILD))" $(VENV)/bin/python -m pytest -q -n auto --dist loadfile
TEST_REQUIREMENTS = tests/requirements.txt tests/requirements-alone.txt
THREAD_TESTS = test_base test_loader test_pipeline test_predictor test_prefetch test_request test_threads
LINTS = lint-format lint-layers lint-tidy lint-ruff lint-mypy
PYTHON_SOURCES = $(shell find scripts $(wildcard bench python) examples tests/gpu/check -name '*.py')
C_FILES = $(shell find include src cli python examples tests $(wildcard bench) -name '*.[ch]' -o -name '*.cl')

.PHONY: all python demo test test-build test-c test-python test-slow test-isa test-torch test-tensorflow bench
.PHONY: test-ray test-install bench-python
.PHONY: test-cuda fuzz
.PHONY: install deb lint lint-setup $(LINTS) clean
.PHONY: test-allocations test-threads test-soak
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@test -f $(BUILD)/build.ninja -a -z "$(CMAKE_FLAGS)" || $(CONFIGURE)
	@cmake --build $(BUILD) --target fovea_command

python: all
	@scripts/install-packages python
	@scripts/install-python $(VENV) python/requirements-build.txt
	@$(CONFIGURE) -DFOVEA_PYTHON=ON -DPython_EXECUTABLE="$(abspath $(VENV))/bin/python"
	@cmake --build $(BUILD) --target fovea_python

install: all
	cmake --build $(BUILD)
	cmake --install $(BUILD) --strip $(if $(PREFIX),--prefix "$(PREFIX)")

deb: all
	@scripts/install-packages deb
	cd $(BUILD) && cpack

demo: all
	@test "$(IMAGE)" != "$(DEMO_IMAGE)" || scripts/install-packages demo
	$(BUILD)/fovea classify "$(MODEL)" "$(IMAGE)"

# The Python tests run even if a C test fails.
test: test-build
	@$(MAKE) --no-print-directory --keep-going --old-file=test-build test-c test-python

test-build:
	@scripts/install-packages build test
	@$(CONFIGURE) -DFOVEA_TESTS=ON
	@cmake --build $(BUILD)

test-c: test-build
	cd $(BUILD) && ctest --output-on-failure --no-tests=error --timeout 300 -j $$(nproc)

test-python: test-build python
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	$(PYTEST) -m 'not slow' --junitxml=$(BUILD)/pytest.xml

test-slow: test-build python
	@scripts/install-packages slow deb
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	$(PYTEST) -m slow

test-tensorflow: test-build
	@scripts/install-python $(BUILD)/venv-tensorflow tests/tensorflow/requirements.txt
	FOVEA_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests/python \
	    $(BUILD)/venv-tensorflow/bin/python -m pytest -q tests/tensorflow

test-torch: test-build python
	@scripts/install-python $(BUILD)/venv-torch tests/torch/requirements.txt
	FOVEA_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests/python \
	    $(BUILD)/venv-torch/bin/python -m pytest -q tests/torch

test-ray: python
	@scripts/install-python $(BUILD)/venv-ray tests/ray/requirements.txt
	FOVEA_BUILD="$(abspath $(BUILD))" $(BUILD)/venv-ray/bin/python -m pytest -q tests/ray

test-install: python
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	$(VENV)/bin/python -m pytest -q tests/install

test-cuda: all
	@scripts/install-packages test
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	@roots=$$(scripts/find-cuda $(BUILD)/venv-cuda) && \
	    $(CONFIGURE) -DFOVEA_TESTS=ON -DFOVEA_CUDA_ROOTS="$$roots" && \
	    cmake --build $(BUILD) --target cuda_tests && \
	    CUDA_HOME="$${roots%%;*}" $(PYTEST) -raP tests/gpu/cuda

test-isa: test-build
	@scripts/install-packages cross
	@scripts/check-instruction-sets $(BUILD)

.PHONY: gpu-check
gpu-check:
	@scripts/gpu-check $(BUILD)/gpu-check $(DEVICE)

# A part of test-python, which CI repeats on the build with sanitizers.
test-allocations: test-build
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	$(PYTEST) -n 0 tests/python/test_allocations.py

test-threads: BUILD = build-threads
test-threads:
	@scripts/install-packages build test
	@$(CONFIGURE) -DFOVEA_TESTS=ON -DFOVEA_SANITIZE=thread
	@cmake --build $(BUILD) --target $(THREAD_TESTS)
	for test in $(THREAD_TESTS); do $(BUILD)/tests/$$test || exit; done

test-soak: all
	@scripts/install-packages test
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	$(PYTEST) -n 0 -s tests/soak

# TORCH_PYTHON names a Python that already has torchvision and onnx.
bench: python
	@scripts/install-packages test
	@scripts/install-python $(BUILD)/bench-venv bench/requirements.txt
	@$(BUILD)/bench-venv/bin/python -m pip install --quiet --no-deps pnnx >&2
	@test -n "$(TORCH_PYTHON)" || bench/install-torch $(BUILD)/bench-torch
	@$(BUILD)/bench-venv/bin/python -m bench --build $(BUILD) --torch-python "$(TORCH_PYTHON)" $(ARGS)

# The part that needs no other runtime.
bench-python: python
	@$(VENV)/bin/python -m bench.parts.package $(BUILD)

fuzz: test-build
	@scripts/install-packages fuzz
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS)
	@CC=clang cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DFOVEA_FUZZ=ON \
	    -DFOVEA_SANITIZE=address,undefined
	@cmake --build build-fuzz --target fuzz
	@FOVEA_BUILD="$(abspath $(BUILD))" tests/fuzz/run build-fuzz/fuzz $(VENV)/bin/python \
	    "$(FUZZ_CORPUS)" $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint: $(LINTS)

lint-setup:
	@scripts/install-packages build test lint
	@scripts/install-python $(VENV) $(TEST_REQUIREMENTS) scripts/lint-requirements.txt

lint-format: lint-setup
	@clang-format --dry-run --Werror $(C_FILES)

lint-layers: lint-setup
	@$(VENV)/bin/python scripts/check_layers.py

lint-tidy: lint-setup python
	@$(CONFIGURE) -DFOVEA_TESTS=ON
	@scripts/run-clang-tidy $(BUILD)

lint-ruff: lint-setup
	@$(VENV)/bin/ruff check . && $(VENV)/bin/ruff format --check .

lint-mypy: lint-setup
	@$(VENV)/bin/mypy $(PYTHON_SOURCES)

clean:
	rm -rf build build-fuzz build-sanitize build-threads
