"""Runs one op of the ONNX dialect in ONNX Runtime."""

import re

import numpy as np
import onnx
from onnx_running import exported, session

import canon
from canon.ir.dtype import from_carried

TOLERANCES = {"float16": 2e-2, "float32": 2e-5, "float64": 1e-6}  # Attributes are float32.
# The runtime lacks the dtype or the opset. Any other error means that the generator is wrong.
NO_KERNEL = re.compile("NOT_IMPLEMENTED|official support for domain")


def declared(name, x):
    if x.dtype == object:
        return onnx.helper.make_tensor_sequence_value_info(name, onnx.TensorProto.FLOAT, None)
    number = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    return onnx.helper.make_tensor_value_info(name, number, x.shape)


def model_with_subgraphs(op, operands):
    """The op is written as a carried one, so no lowering has a part in it."""
    inputs = [
        None if x is None else canon.placeholder(f"x{k}", x.dtype, x.shape)
        for k, x in enumerate(operands)
    ]
    hints = [canon.Facts(operands[-1].dtype)] * op.results
    node = canon.Node(type(op)(**op.attributes | {"carried": True, "hints": hints}), inputs)
    outputs = {f"y{k}": result for k, result in enumerate(node.results)}
    return exported(canon.Graph([x for x in inputs if x is not None], outputs), op.version)[0]


def model_of(op, operands):
    if op.regions:
        return model_with_subgraphs(op, operands)
    node, helper = op._node([x is not None for x in operands]), onnx.helper
    inputs = [declared(name, x) for name, x in zip(node.input, operands, strict=False) if name]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    opsets = [helper.make_opsetid("", max(op.version, 11))]
    graph = helper.make_graph([node], "op", inputs, outputs)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def in_runtime(op, operands):
    """The results that are not omitted, or None if the runtime has no kernel."""
    try:
        runner = session(model_of(op, operands), optimize=False)
    except Exception as error:
        if NO_KERNEL.search(str(error)):
            return None
        raise
    feeds = {
        f"x{k}": from_carried(np.array(x, order="C"))
        for k, x in enumerate(operands)
        if x is not None
    }
    return runner.run(None, feeds)


def assert_same(got, want, case):
    if tolerance := TOLERANCES.get(want.dtype.name):
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=case, strict=True)
    else:
        np.testing.assert_array_equal(got, want, err_msg=case, strict=True)
