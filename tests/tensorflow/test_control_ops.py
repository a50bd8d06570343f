"""The numpy meanings of branches, loops, lists and tensor arrays, against TensorFlow's."""

import inspect

import numpy as np
import pytest
from random_draw import RandomDraw

from canon import CanonError
from canon.dialects import tensorflow as dialect
from canon.ir.interpret import run_graph, run_op

tf = pytest.importorskip("tensorflow")
registry = pytest.importorskip("tensorflow.python.framework.op_def_registry")
raw = tf.raw_ops

EXAMPLES = 20


def names_in(module):
    return [name for name in dir(dialect) if getattr(dialect, name).__module__.endswith(module)]


def as_function(region, operands, dtypes):
    """A TensorFlow function that runs `region` with numpy, so that only the control is tested."""

    def run(*inputs):
        return run_graph(region, list(map(np.asarray, inputs)))

    def function(*inputs):
        return tf.numpy_function(run, inputs, dtypes, stateful=False)

    specs = [tf.TensorSpec(None, operand.dtype) for operand in operands]
    return tf.function(function, autograph=False).get_concrete_function(*specs)


@pytest.mark.parametrize("name", names_in("_control"))
def test_control_goes_where_tensorflows_does(name):
    for seed in range(EXAMPLES):
        draw = RandomDraw(seed)
        op, operands = getattr(dialect, name).generate(draw), draw.operands
        got = run_op(op, operands)
        dtypes = [tf.as_dtype(result.dtype) for result in got]
        first, *data = operands
        if "While" in name:
            (holds,) = run_graph(op.cond, operands)
            cond, body = (
                as_function(op.cond, operands, [tf.as_dtype(holds.dtype)]),
                as_function(op.body, operands, dtypes),
            )
            arguments = {"input": operands, "cond": cond, "body": body}
        elif "If" in name:
            arguments = {
                key: as_function(graph, data, dtypes) for key, graph in op.attributes.items()
            }
            arguments |= {"cond": first, "input": data, "Tout": dtypes}
        else:
            branches = [as_function(graph, data, dtypes) for graph in op.branches]
            arguments = {"branch_index": first, "input": data, "Tout": dtypes, "branches": branches}
        for ours, theirs in zip(got, getattr(raw, name)(**arguments), strict=True):
            np.testing.assert_array_equal(ours, theirs.numpy(), f"seed {seed}", strict=True)


def as_shape(partial):
    return None if partial is None else [None if size < 0 else size for size in partial]


def as_list(tensors):
    handle = raw.TensorListReserve(
        element_shape=tf.constant(-1 if tensors.declared is None else tensors.declared, tf.int32),
        num_elements=len(tensors.items),
        element_dtype=tensors.dtype,
    )
    for index, item in enumerate(tensors.items):
        if item is not None:
            handle = raw.TensorListSetItem(input_handle=handle, index=index, item=item)
    return handle


def as_array(tensors, grows):
    handle, flow = raw.TensorArrayV3(
        size=len(tensors.items),
        dtype=tensors.dtype,
        element_shape=as_shape(tensors.declared),
        dynamic_size=bool(grows),
        clear_after_read=False,
        identical_element_shapes=True,
    )
    for index, item in enumerate(tensors.items):
        if item is not None:
            flow = raw.TensorArrayWriteV3(handle=handle, index=index, value=item, flow_in=flow)
    return {"handle": handle, "flow_in": flow}


def observed(tensors, theirs, handle):
    """Pairs of what our list and TensorFlow's hold: the length, and each item that has a shape."""
    shape, dtype = tensors.item_shape(), tensors.dtype
    readable = range(len(tensors.items) if shape is not None and -1 not in shape else 0)
    if handle is None:
        length = raw.TensorListLength(input_handle=theirs)
        given = {"element_shape": tf.constant(shape or (), tf.int32), "element_dtype": dtype}
        items = [raw.TensorListGetItem(input_handle=theirs, index=k, **given) for k in readable]
    else:
        given = {"handle": handle, "flow_in": theirs}
        length = raw.TensorArraySizeV3(**given)
        items = [raw.TensorArrayReadV3(index=k, dtype=dtype, **given) for k in readable]
    ours = [np.int32(len(tensors.items)), *(tensors.read(k, None) for k in readable)]
    return list(zip(ours, [length, *items], strict=True))


def pairs(name, op, operands):
    """Each array that the op gives, with the tensor that should equal it."""
    inputs = [argument.name for argument in registry.get(name).input_arg]
    arguments = dict(zip(inputs, operands, strict=True)) | op.attributes
    if "element_shape" in op.attributes:
        arguments["element_shape"] = as_shape(op.element_shape)
    for tensors in [operand.item() for operand in operands if operand.dtype == object]:
        if "handle" in inputs:
            arguments |= as_array(tensors, arguments["handle"])
        else:
            arguments["input_handle"] = as_list(tensors)
        for key in {"dtype", "element_dtype"} & set(
            inspect.signature(getattr(raw, name)).parameters
        ):
            arguments[key] = tensors.dtype
    results = list(
        zip(run_op(op, operands), tf.nest.flatten(getattr(raw, name)(**arguments)), strict=True)
    )
    handle = results.pop(0)[1] if name == "TensorArrayV3" else arguments.get("handle")
    return [
        pair
        for ours, theirs in results
        for pair in (
            observed(ours.item(), theirs, handle) if ours.dtype == object else [(ours, theirs)]
        )
    ]


def leaves_a_gap(box, _, indices):
    """TensorFlow fills such a gap with empty float vectors, whatever the list holds."""
    return not set(range(len(box.item().items), indices.max(initial=0))) <= set(indices)


@pytest.mark.parametrize("name", names_in("_lists"))
def test_lists_hold_what_tensorflows_do(name):
    compared = 0
    for seed in range(2 * EXAMPLES):
        draw = RandomDraw(seed)
        op, operands = getattr(dialect, name).generate(draw), draw.operands
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            try:
                got, tensors = zip(*pairs(name, op, operands), strict=True)
                wanted = session.run(tensors)
            except (CanonError, tf.errors.OpError):  # Such as a read from an empty list.
                continue
        if name == "TensorListScatterIntoExistingList" and leaves_a_gap(*operands):
            continue
        compared += 1
        for ours, theirs in zip(got, wanted, strict=True):
            np.testing.assert_array_equal(ours, theirs, f"seed {seed}", strict=True)
    assert compared >= EXAMPLES / 2
