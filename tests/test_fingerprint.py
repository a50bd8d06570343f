import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import canon
from canon import Graph, const, ops, placeholder

TRANSFORMER = Path(__file__).parent.parent / "examples" / "transformer.pb"
BASE = {"weight": 1.0, "axis": 1, "epsilon": 1e-9, "input": "x", "output": "y", "width": "n"}


def fingerprint(**changes):
    given = BASE | changes
    x = placeholder(given["input"], "float32", ["n", given["width"], 100])
    weights = const(np.append(np.arange(99), given["weight"]), "float32")
    normal = ops.LayerNorm(x, weights, weights, axis=2, epsilon=given["epsilon"])
    return canon.fingerprint(Graph([x], {given["output"]: ops.Softmax(normal, axis=given["axis"])}))


@pytest.mark.parametrize(
    "change",
    [
        {"weight": 1.0000001},
        {"axis": 0},
        {"epsilon": 0},
        {"input": "u"},
        {"output": "v"},
        {"width": "m"},
    ],
    ids=str,
)
def test_one_change_gives_another_fingerprint(change):
    assert fingerprint() == fingerprint() != fingerprint(**change)


def test_the_names_of_sizes_and_the_order_of_inputs_do_not_count():
    def made(sizes, step):
        a, b = (
            placeholder(name, "float32", [size]) for name, size in zip("ab", sizes, strict=True)
        )
        return canon.fingerprint(Graph([a, b][::step], {"y": a - b}))

    assert made("nm", 1) == made("pq", -1)


def test_one_random_value_used_twice_is_not_two():
    def made(shared):
        first, second = (
            ops.Random(const([2]), distribution="normal", dtype="float32") for _ in "ab"
        )
        return canon.fingerprint(Graph([], {"y": first - (first if shared else second)}))

    assert made(True) != made(False)


def test_the_same_model_gives_the_same_bytes_under_any_hash_seed(tmp_path):
    script = (
        "import canon, sys; g = canon.load(sys.argv[1]); canon.canonicalize(g); "
        "canon.save(g, sys.argv[2] + '.onnx'); canon.save(g, sys.argv[2] + '.canon')"
    )
    for seed in "12":
        command = [sys.executable, "-c", script, TRANSFORMER, tmp_path / seed]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    for suffix in (".onnx", ".canon", ".canon.weights"):
        assert (tmp_path / f"1{suffix}").read_bytes() == (tmp_path / f"2{suffix}").read_bytes()
