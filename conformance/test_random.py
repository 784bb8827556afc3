"""Seeded random graphs, quantized under each scheme and target, in LiteRT. QTOOL_EXHAUSTIVE=1 takes 2,000."""

import json
import os
import subprocess

import numpy as np
import pytest

from harness import embedded, litert
from harness.environments import MAIN, MICRO, SUITE
from harness.measures import worst_sqnr
from test_integer import assert_same

GRAPHS = 2000 if os.environ.get("QTOOL_EXHAUSTIVE") else 200
# The ops that round each float at most once, and so give the same bits everywhere.
EXACT_IN_FLOAT = {
    *("ABS", "ADD", "DIV", "GREATER", "MAXIMUM", "MINIMUM", "MUL", "SQRT", "SUB", "RELU", "RELU6", "RELU_N1_TO_1"),
    *("CONCATENATION", "GATHER", "PAD", "PADV2", "RESHAPE", "SELECT_V2", "SLICE", "SPLIT", "TILE", "TRANSPOSE"),
    *("ASSIGN_VARIABLE", "IF", "READ_VARIABLE", "WHILE", "MAX_POOL_2D", "REDUCE_MAX", "REDUCE_MIN", "REVERSE_V2"),
}


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    command = ["go", "run", "./randomgraphs", "-count", str(GRAPHS), "-o", folder]
    lines = subprocess.run(command, cwd=SUITE, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [graph | {"stem": folder / str(graph["seed"])} for graph in map(json.loads, lines)]


def samples_of(graph):
    with np.load(f"{graph['stem']}.npz") as archive:
        return {name: values[:4] for name, values in archive.items()}


def is_exact(graph):
    """One bit of difference in a float op can grow to many steps in the ops that follow.

    LiteRT also takes subnormal floats for zero, so a degenerate graph must have no float op at all.
    """
    floats = {op["op"] for op in graph["exceptions"] or [] if op["precision"] == "float32"}
    return graph["scheme"].startswith("int") and floats <= (set() if graph["degenerate"] else EXACT_IN_FLOAT)


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_graph_runs_and_matches_the_reference(qtool, graphs, seed, tmp_path):
    graph = graphs[seed]
    path, samples = graph["stem"].with_suffix(".tflite"), samples_of(graph)
    native_blocks = graph["scheme"] == "dynamic" and "block=" in qtool("inspect", path, "--ir").stdout
    for kernels in litert.KERNEL_SETS:
        if kernels != "reference" or not native_blocks:  # LiteRT has no reference kernel for them.
            MAIN.call(litert.run, path, samples, kernels)
    if is_exact(graph):
        assert_same(qtool, path, samples, "float", tmp_path)
    if graph["target"] == "micro" and not graph["missed"]:
        model, arena = path.read_bytes(), qtool.json("inspect", path, "--target", "micro")["target"]["arena_bytes"]
        MICRO.call(embedded.invoke, model, MAIN.call(embedded.steps_of_zeros, model), arena)


def test_enough_graphs_are_compared(graphs):
    assert np.mean([is_exact(graph) for graph in graphs]) > 0.3


def test_most_ordinary_graphs_keep_their_meaning(graphs):
    """Some cannot: an output may be all cancellation, or a rounded value may take the other branch."""
    scores = []
    for graph in (graph for graph in graphs if not graph["degenerate"]):
        stem, samples = graph["stem"], samples_of(graph)
        want = MAIN.call(litert.run, stem.with_name(f"{stem.name}-float.tflite"), samples, "xnnpack")
        scores.append(worst_sqnr(want, MAIN.call(litert.run, stem.with_suffix(".tflite"), samples, "xnnpack")))
    assert np.mean(np.array(scores) > 15) > 0.8
