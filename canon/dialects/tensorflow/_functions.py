"""Small functions for generated branches and loops. Every loop among them ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir import OPS, PENDING, Array, Draw, Graph, Input, Node, Value, const
from ...ir.dtype import FLOATS, INDICES, INT32


def draw_branches(draw: Draw, count: int, branches: int) -> list[Graph]:
    """Draw `count` operands, and return functions of them."""
    like, results = _draw_alike(draw, count), draw.integer(1, 3)

    def branch(*inputs: Value) -> list[Value]:
        outputs = [_draw_value(draw, inputs) for _ in range(results)]
        if like.ndim and draw.integer(0, 2) == 2:
            outputs[0] = _draw_mapped(draw, outputs[0], like)
        elif like.ndim and draw.integer(0, 2) == 2:
            outputs[0] = _joined(outputs[0], inputs[0])
        return outputs

    return [_function(count, branch) for _ in range(branches)]


def draw_loop(draw: Draw) -> tuple[Graph, Graph]:
    """Draw a counter, its bound and some data as operands, and return a condition and a body."""
    count, dtype = draw.arity(3, 5), draw.choice(INDICES)
    start, stride = draw.integer(0, 3) - 1, draw.choice([1, -1, 2])
    draw.parameter(start, dtype)
    draw.parameter(start + stride * draw.choice([2, 0, 1, 3, -1]), dtype)
    like = _draw_alike(draw, count - 2)

    def cond(counter: Value, bound: Value, *_: Value) -> list[Value]:
        ends = (counter, bound) if stride > 0 else (bound, counter)
        going = _tf(draw.choice(["Less", "LessEqual"]), *ends)
        if draw.boolean():
            other = _tf(draw.choice(["Less", "NotEqual"]), counter, const(draw.size(), dtype))
            going = _tf("LogicalAnd", going, other)
        return [going]

    def body(counter: Value, bound: Value, *data: Value) -> list[Value]:
        grows = len(data) > 1 and like.ndim > 0 and draw.boolean()
        steady = data[grows:]
        outputs = [_joined(data[0], _draw_value(draw, steady))] if grows else []
        for _ in steady:
            outputs.append(_draw_value(draw, steady))
            if like.ndim and draw.integer(0, 3) == 3:
                outputs[-1] = _draw_mapped(draw, outputs[-1], like, same_length=True)
        if draw.boolean():
            outputs[-1] = _tf("AddV2", outputs[-1], _tf("Cast", counter, DstT=like.dtype))
        return [_tf("AddV2", counter, const(stride, dtype)), bound, *outputs]

    return _function(count, cond), _function(count, body)


def _draw_alike(draw: Draw, count: int) -> Array:
    first = draw.operand(FLOATS + INDICES, max_rank=3)
    for _ in range(count - 1):
        draw.operand(first.dtype, first.shape)
    return first


def _draw_value(draw: Draw, values: Sequence[Value]) -> Value:
    """A value with the dtype and the shape that all of `values` have."""
    x, y = draw.choice(values), draw.choice(values)
    options: list[Value] = [_tf("AddV2", x, y), _tf("Identity", x), _tf("Sub", x, y), _tf("Neg", x)]
    return draw.choice(options)


def _draw_mapped(draw: Draw, x: Value, like: Array, same_length: bool = False) -> Value:
    """A loop that reads the rows of `x` from one list and writes them to another, in some way."""
    shape = _tf("Shape", x)
    length, declared = (_tf("Gather", shape, _int(k)) for k in (0, tuple(range(1, like.ndim))))
    rows = _tf("TensorListFromTensor", x, _int(-1))
    way = draw.choice(["forward", "backward", "first", "read", "push", "if"])
    kind = "EmptyTensorList" if way == "push" and same_length else "TensorListReserve"
    target = _tf(kind, declared, length, element_dtype=like.dtype)
    if kind == "TensorListReserve" and draw.boolean():
        target = rows

    def body(k: Value, length: Value, rows: Value, target: Value) -> list[Value]:
        item, following = _tf("Neg", _tf("TensorListGetItem", rows, k, _int(-1))), k + _int(1)
        index = {"backward": length - following, "first": k - k}.get(way, k)
        written = _tf("TensorListSetItem", target, index, item)
        if way == "push":
            written = _tf("TensorListPushBack", target, item)
        elif way == "read":
            item = item + _tf("TensorListGetItem", written, _int(0), _int(-1))
            written = _tf("TensorListSetItem", written, k, item)
        elif way == "if":
            write = _function(3, lambda *operands: [_tf("TensorListSetItem", *operands)])
            skip = _function(3, lambda target, *_: [target])
            written = _tf("If", k, target, k, item, then_branch=write, else_branch=skip)
        return [following, length, rows, written]

    cond = _function(4, lambda k, length, *_: [_tf("Less", k, length)])
    results = _tf("While", _int(0), length, rows, target, cond=cond, body=_function(4, body))
    return _tf("TensorListStack", results[3], declared)  # type: ignore[no-any-return]


def _joined(x: Value, y: Value) -> Any:
    return _tf("ConcatV2", x, y, _int(0))


def _int(values: Any) -> Value:
    return const(np.array(values, INT32))


def _tf(name: str, *operands: Value, **attributes: Any) -> Any:
    return OPS[f"tf.{name}"](*operands, **attributes)


def _function(count: int, build: Callable[..., Sequence[Value]]) -> Graph:
    inputs = [Node(Input(facts=PENDING), name=str(k)).results[0] for k in range(count)]
    return Graph(inputs, {str(k): value for k, value in enumerate(build(*inputs))})
