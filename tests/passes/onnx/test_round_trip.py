"""A file of one op comes out with the same results and no more nodes."""

import os

import numpy as np
import onnx
import pytest
from onnx_node import assert_same, in_runtime, model_of
from onnx_running import exported, kinds, session
from random_draw import RandomDraw

import canon
from canon.dialects import onnx as dialect
from canon.dialects.onnx._base import _GENERATORS
from canon.ir.facts import NOTHING
from canon.ir.interpret import as_seen_by

EXAMPLES = int(os.environ.get("CANON_EXAMPLES", 8))
FAMILIES = (
    "elementwise",
    "activations",
    "reductions",
    "linear",
    "normalization",
    "quantization",
    "losses",
)
NAMES = [
    name
    for name, generator in sorted(_GENERATORS.items())
    if generator.__module__.rpartition("._")[2] in FAMILIES
]


def with_weights(model, arrays):
    """`model` with each input that `arrays` names as an initializer, and typed outputs."""
    fed = [value for value in model.graph.input if value.name not in arrays]
    model.graph.ClearField("input")
    model.graph.input.extend(fed)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, k) for k, x in arrays.items())
    return onnx.shape_inference.infer_shapes(model)


def is_ordinary(operands):
    """Whether one node is owed. Other dtypes may take casts, and fills or axes of size 1 a move."""
    data = [x for x in operands if x is not None and x.ndim]
    common = all(x.dtype.name in ("float16", "float32", "int64", "bool") for x in data)
    varied = all(x.size and x.min() != x.max() for x in data if x.dtype == operands[0].dtype)
    return common and varied and all(1 not in x.shape for x in data if x.ndim > 1)


@pytest.mark.parametrize("name", NAMES)
def test_an_op_with_fed_data_is_written_as_one_node(name, tmp_path):
    for seed in range(EXAMPLES):
        draw = RandomDraw(seed)
        op = getattr(dialect, name).generate(draw)
        absent = [NOTHING] * (len(op.operand_names) - len(draw.operands))
        operands = as_seen_by(op, [*draw.operands, *absent])
        expected = in_runtime(op, operands)
        if expected is None or not operands[0].size:
            continue
        arrays = {f"x{k}": np.array(x, order="C") for k, x in enumerate(operands) if x is not None}
        feeds = {"x0": arrays.pop("x0")}
        onnx.save(with_weights(model_of(op, operands), arrays), tmp_path / "op.onnx")
        graph = canon.load(tmp_path / "op.onnx")
        canon.canonicalize(graph)
        model, _ = exported(graph)
        types = [x if x is None else (x.dtype.name, x.shape) for x in operands]
        case = f"seed {seed}: {op} on {types}"
        computing = [kind for kind in kinds(model) if kind != "Identity"]
        assert len(computing) <= 1 or not is_ordinary(operands), f"{case} gives {computing}"
        for got, want in zip(session(model, False).run(None, feeds), expected, strict=True):
            assert_same(got, want, case)
