"""Seeded random graphs, judged by ONNX Runtime with each pass on and off."""

import itertools
import os

import numpy as np
import pytest
from capi import GPU, Engine, Request, lib
from oracle import FP16, assert_agrees, run_onnxruntime, seeded
from random_graphs import Graph, QuantisedGraph

PASSES = [name.decode() for name in itertools.takewhile(bool, map(lib.fv_pass_name, range(99)))]
SEEDS = range(int(os.environ.get("FOVEA_RANDOM_GRAPHS", 150)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    graph = Graph(seed)
    model, x = graph.model(), seeded(*graph.shapes["x"])
    expected = run_onnxruntime(model, [x])
    for skipped in [None, *PASSES]:
        request = Request(Engine(model, threads=1 + seed % 2, skip_passes=skipped))
        request.run([-x])
        assert_agrees(request.run([x]), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_quantised_graph(seed):
    graph = QuantisedGraph(seed)
    model, x = graph.model(), seeded(*graph.shapes["x"])
    expected = run_onnxruntime(model, [x])
    for skipped in [None, *PASSES]:
        request = Request(Engine(model, threads=1 + seed % 2, skip_passes=skipped))
        request.run([-x])
        found = request.run([x])
        # A layer that a skipped pass has left in float may take Winograd's way, which is not exact.
        if not (skipped and any(layer.kernel.startswith("winograd") for layer in request.layers())):
            assert_agrees(found, expected, tolerance=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph_on_the_gpu(seed):
    """Without `views`, each view and concatenation crosses to the CPU and back."""
    graph = Graph(seed)
    model, x = graph.model(), seeded(*graph.shapes["x"])
    expected = run_onnxruntime(model, [x])
    for skipped in [None, "views", PASSES[seed % len(PASSES)]]:
        request = Request(Engine(model, GPU, threads=1, skip_passes=skipped))
        request.run([-x])
        assert_agrees(request.run([x]), expected)
    # A difference may cancel to nothing but the rounding of its operands.
    halved = Engine(model, GPU, threads=1, precision="f16").run([x])
    for found, wanted in zip(halved, expected, strict=True):
        size = max(np.abs(wanted).max(), np.abs(x).max())
        np.testing.assert_allclose(found, wanted, rtol=0, atol=FP16 * size)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_quantised_graph_on_the_gpu(seed):
    """Their scales are powers of two, so that floats hold every sum exactly."""
    graph = QuantisedGraph(seed)
    model, x = graph.model(), seeded(*graph.shapes["x"])
    assert_agrees(Engine(model, GPU, threads=1).run([x]), run_onnxruntime(model, [x]), tolerance=0)
