"""An op that becomes gathers, scatters or slices by constants is written as one node again."""

import os

import numpy as np
import onnx
import pytest
from onnx_node import assert_same, in_runtime, model_of
from onnx_running import exported, kinds, session
from random_draw import RandomDraw

import canon
from canon.dialects import onnx as dialect
from canon.ir.facts import NOTHING
from canon.ir.interpret import as_seen_by

EXAMPLES = 5 * int(os.environ.get("CANON_EXAMPLES", 8))
NAMES = "CenterCropPad GatherElements Pad Resize ReverseSequence ScatterElements ScatterND Slice"


def written(op, operands, path):
    """The export of a file of `op` whose first operand is fed, and whether `op` was lowered."""
    model = model_of(op, operands)
    del model.graph.input[1:]
    for k, x in enumerate(operands):
        if k and x is not None:
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(x), f"x{k}"))
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    graph = canon.load(path)
    lowered = canon.canonicalize(graph).complete
    return exported(graph)[0], lowered


@pytest.mark.parametrize("name", NAMES.split())
def test_a_move_with_constant_indices_is_written_as_one_node(name, tmp_path):
    lowered = 0
    for seed in range(EXAMPLES):
        draw = RandomDraw(seed)
        op = getattr(dialect, name).generate(draw)
        absent = [NOTHING] * (len(op.operand_names) - len(draw.operands))
        operands = as_seen_by(op, [*draw.operands, *absent])
        x = np.array(operands[0], order="C")
        expected = in_runtime(op, operands) if x.size else None
        if expected is None or getattr(op, "mode", None) in ("linear", "cubic"):
            continue
        model, complete = written(op, operands, tmp_path / "op.onnx")
        lowered += complete
        case = f"seed {seed}: {op} on {x.dtype}{x.shape}, {operands[1:]}"
        computing = [kind for kind in kinds(model) if kind != "Identity"]
        has_kernel = x.dtype.name not in ("int16", "uint16", "bfloat16")
        assert len(computing) <= 1 or not has_kernel, f"{case} gives {computing}"
        assert_same(session(model, False).run(None, {"x0": x})[0], expected[0], case)
    assert lowered >= EXAMPLES // 8


@pytest.mark.parametrize("name", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("strides", [(1, 1), (2, 3), (3, 2), (2, 9)])
def test_a_dilated_pool_is_written_as_one_node(name, ceil_mode, strides, tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 3, 10, 12)).astype(np.float32)
    window = {"kernel_shape": (3, 3), "dilations": (2, 1), "strides": strides}
    op = getattr(dialect, name)(version=22, ceil_mode=ceil_mode, **window)
    model, lowered = written(op, [x], tmp_path / "op.onnx")
    assert lowered and kinds(model) == [name]
    assert_same(session(model, False).run(None, {"x0": x})[0], in_runtime(op, [x])[0], str(op))


def test_a_gather_that_wraps_round_still_takes_an_empty_batch(tmp_path):
    text = """<ir_version: 9, opset_import: ["": 19]>
    wrapping (float[n, 3] x) => (float[n, 5] y, float[n, 4] z)
    <int64[5] cells = {2, 0, 1, 2, 0}, int64[4] pads = {0, 0, 0, 1}> {
        y = Gather<axis = 1>(x, cells)
        z = Pad(x, pads)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "op.onnx")
    graph = canon.load(tmp_path / "op.onnx")
    canon.canonicalize(graph)
    y, _ = session(exported(graph, 19)[0], False).run(None, {"x": np.zeros((0, 3), np.float32)})
    assert y.shape == (0, 5)
