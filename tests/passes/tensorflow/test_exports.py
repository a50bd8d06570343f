"""The ops at the ends of applications give their meaning in ONNX Runtime too.

Their lowerings are long, have sizes that depend on data, and often meet empty tensors.
CANON_EXAMPLES multiplies the number of cases.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from onnx_running import exported, run_both
from random_draw import RandomDraw

import canon
from canon.dialects import tensorflow as tf
from canon.dialects.tensorflow import applications
from canon.ir import OPS
from canon.ir.interpret import run_op

KINDS = [
    *(kind for kind in OPS.values() if kind.__module__.startswith(applications.__name__)),
    *(tf.MaxPoolWithArgmax, tf.ResizeArea, tf.Unique, tf.UniqueWithCounts),
    *(tf.QuantizeAndDequantizeV2, tf.QuantizeAndDequantizeV3),
]
# These must be constants.
FIXED = {"tf.Mfcc": [0, 1], "tf.QuantizeAndDequantizeV3": [3], "table.Find": [0]}
TOLERANCES = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-10}


def graph_of(op, arrays, seed):
    """In turn, the sizes are static, or dynamic, or all but the first operand are constants."""
    feeds, operands = {}, []
    for k, array in enumerate(arrays):
        if k in FIXED.get(op.name, ()) or (k and seed % 3 == 2):
            operands.append(canon.const(array))
        else:
            shape = [None] * array.ndim if seed % 3 == 1 else array.shape
            operands.append(canon.placeholder(f"x{k}", array.dtype, shape))
            feeds[f"x{k}"] = array
    inputs = [operand for operand in operands if not operand.constant]
    results = canon.Node(op, operands).results
    return canon.Graph(inputs, {f"y{k}": result for k, result in enumerate(results)}), feeds


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_the_export_gives_the_meaning_of_the_op(kind):
    for seed in range(6 * int(os.environ.get("CANON_EXAMPLES", 1))):
        draw = RandomDraw(seed)
        op = kind.generate(draw)
        # ONNX Runtime lacks float64 kernels for several of the functions.
        arrays = [x.astype(np.float32) if x.dtype == np.float64 else x for x in draw.operands]
        graph, feeds = graph_of(op, arrays, seed)
        report = canon.canonicalize(graph)
        assert report.complete, report
        place = f"seed {seed}: {op} on {arrays}"
        for results in run_both(exported(graph, [None, 11][seed % 2])[0], feeds):
            for got, want in zip(results, run_op(op, arrays), strict=True):
                tolerance = TOLERANCES.get(want.dtype.name, 0)
                np.testing.assert_allclose(got, want, *[tolerance] * 2, err_msg=place, strict=True)


def test_these_ops_are_loaded_only_for_a_graph_that_has_one():
    program = f"""
import sys, canon, canon.text, canon.formats.tensorflow
def convert(op):
    lines = ["canon 1", "def main(x: float32[2, 2]):", f"    y = {{op}}", '    return {{"y": y}}']
    assert canon.canonicalize(canon.text.loads("\\n".join(lines))).complete
    print("{applications.__name__}" in sys.modules)
convert("tf.Relu(x)")
convert(sys.argv[1])
"""
    for op in ("tf.MatrixInverse(x)", "complex.Abs(x, x)"):
        printed = subprocess.check_output([sys.executable, "-c", program, op], text=True)
        assert printed.split() == ["False", "True"]


def rounded(x, low=0, high=0):
    bounds = [canon.const(bound, np.float32) for bound in (low, high)]
    return tf.QuantizeAndDequantizeV4(
        x, *bounds, range_given=low < high, signed_input=low < 0 or not high
    )


LAYERS = {
    "only the weights": lambda x, w: tf.MatMul(x, rounded(w)),
    "transposed weights": lambda x, w: tf.MatMul(x, rounded(w), transpose_b=True),
    "only the activations": lambda x, w: rounded(tf.MatMul(rounded(x, -2, 2), w), -128, 127),
    "signed": lambda x, w: tf.MatMul(rounded(x, -2, 2), rounded(w)),
    "unsigned": lambda x, w: tf.MatMul(rounded(x, 0, 0.5), rounded(w)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_default_session_rounds_no_more_than_the_model_does(name):
    x, w = np.random.default_rng(0).uniform(-1, 1, (2, 64, 64)).astype(np.float32)
    fed = canon.placeholder("x", np.float32, x.shape)
    graph = canon.Graph([fed], {"y": LAYERS[name](fed, canon.const(w))})
    (want,) = canon.evaluate(graph, {"x": x})
    assert canon.canonicalize(graph).complete
    for (got,) in run_both(exported(graph)[0], {"x": x}):
        np.testing.assert_allclose(got, want, 1e-4, 1e-4)
