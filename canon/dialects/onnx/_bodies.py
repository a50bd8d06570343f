"""Generators of If, Loop and Scan, with small subgraphs. Every loop among them ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

from ...ir import PENDING, Array, Draw, Facts, Graph, Input, Node, Value, const
from ...ir.dtype import BOOL, FLOAT32, FLOAT64, INT32, INT64, Carried, DType
from ._base import generates
from ._schemas import op_class
from ._types import to_type, type_number

_DTYPES = (FLOAT32, FLOAT64, INT32, INT64)
_FLAG, _STEP = Facts(BOOL, ()), Facts(INT64, ())


@generates("If")
def _if(draw: Draw, version: int) -> dict[str, Any]:
    captures, results = draw.arity(2, 4) - 1, draw.integer(1, 3)
    draw.operand(BOOL, draw.choice([(), (), (1,)]))
    like = _draw_alike(draw, captures)

    def branch(*inputs: Value) -> list[Value]:
        outputs = [_draw_value(draw, inputs, like.dtype) for _ in range(results)]
        if like.ndim and draw.integer(0, 2) == 2:
            outputs[0] = _draw_resized(draw, outputs[0], like)
        return outputs

    branches = {name: _region(captures, branch) for name in ("else_branch", "then_branch")}
    ports = _ports([], [Facts(like.dtype)] * results)
    return branches | {"captures": captures, "results": results, "ports": [ports, ports]}


@generates("Loop")
def _loop(draw: Draw, version: int) -> dict[str, Any]:
    count = draw.arity(3, 5) - 2
    step_shape, cond_shape = (draw.choice([(), (), (), (1,)]) for _ in range(2))
    if limited := draw.present():
        draw.parameter(np.full(step_shape, draw.choice([2, 0, 1, 3, -1])))
    if draw.present():
        draw.parameter(np.full(cond_shape, draw.integer(0, 4) < 4), BOOL)
    like, carried = _draw_alike(draw, count), draw.integer(0, count)
    scans = draw.integer(int(not carried), 2)
    grows = bool(carried and count > 1 and like.ndim) and draw.integer(0, 2) == 2

    def body(step: Value, cond: Value, *inputs: Value) -> list[Value]:
        steady = inputs[grows:]
        outputs = [_draw_value(draw, steady, like.dtype) for _ in range(carried + scans)]
        if like.ndim >= len(step_shape) and draw.boolean():
            outputs[-1] = _call("Add", outputs[-1], _call("Cast", step, to=type_number(like.dtype)))
        if grows:
            outputs[0] = _draw_resized(draw, inputs[0], like)
        early = _call("Less", step, const(draw.integer(0, 2), INT64))
        endless = [cond, _call("Identity", cond), const(np.ones(cond_shape, BOOL))] * limited
        return [draw.choice([*endless, early]), *outputs]

    data = Facts(like.dtype)
    inputs = [Facts(INT64, step_shape), Facts(BOOL, cond_shape), *[data] * carried]
    outputs = [Facts(BOOL), *[data] * carried, *[Facts(like.dtype, like.shape)] * scans]
    return {
        "body": _region(2 + count, body),
        "captures": count - carried,
        "results": carried + scans,
        "ports": [_ports(inputs, outputs)],
    }


@generates("Scan")
def _scan(draw: Draw, version: int) -> dict[str, Any]:
    count, length = draw.arity(1, 4), draw.size(1, 3)
    sources = draw.integer(1, count)
    states = draw.integer(0, count - sources)
    scans = draw.integer(int(not states), 2)
    dtype, shape = draw.choice(_DTYPES), draw.shape(0, 2, min_size=1)
    axes = [draw.axis(len(shape) + 1, negative=True) for _ in range(sources + scans)]
    for k in range(count):
        sizes = list(shape)
        if 0 <= k - states < sources:
            sizes.insert(axes[k - states] % (len(shape) + 1), length)
        draw.operand(dtype, sizes)

    def body(*inputs: Value) -> list[Value]:
        return [_draw_value(draw, inputs, dtype) for _ in range(states + scans)]

    def unless_zeros(numbers: list[int]) -> list[int] | None:
        return numbers if any(numbers) else None

    item = Facts(dtype, shape)
    return {
        "body": _region(count, body),
        "captures": count - states - sources,
        "results": states + scans,
        "ports": [_ports([item] * (states + sources), [item] * (states + scans))],
        "num_scan_inputs": sources,
        "scan_input_axes": unless_zeros(axes[:sources]),
        "scan_output_axes": unless_zeros(axes[sources:]),
        "scan_input_directions": unless_zeros([draw.integer(0, 1) for _ in range(sources)]),
        "scan_output_directions": unless_zeros([draw.integer(0, 1) for _ in range(scans)]),
    }


def _call(name: str, *operands: Value, **attributes: Any) -> Any:
    return Node(op_class(name)(**attributes), operands).results[0]


def _region(count: int, body: Callable[..., Sequence[Value]]) -> Graph:
    inputs = [Node(Input(facts=PENDING), name=str(k)).results[0] for k in range(count)]
    return Graph(inputs, {str(k): value for k, value in enumerate(body(*inputs))})


def _ports(inputs: Sequence[Facts], outputs: Sequence[Facts]) -> bytes:
    def declared(ports: Sequence[Facts]) -> list[onnx.ValueInfoProto]:
        return [onnx.ValueInfoProto(type=to_type(facts, str)) for facts in ports]

    graph = onnx.GraphProto(input=declared(inputs), output=declared(outputs))
    return bytes(graph.SerializeToString())


def _draw_alike(draw: Draw, count: int) -> Array:
    first = draw.operand(_DTYPES, max_rank=3)
    for _ in range(count - 1):
        draw.operand(first.dtype, first.shape)
    return first


def _draw_value(draw: Draw, values: Sequence[Value], dtype: DType) -> Any:
    """A value with the dtype and the shape that all of `values` have."""
    x, y = draw.choice(values), draw.choice(values)
    c = const(draw.choice([1, -1, 2]), dtype)
    calls: list[Any] = [("Add", x, y), None, ("Sub", x, y), ("Identity", x), ("Mul", x, c)]
    return _call(*call) if (call := draw.choice(calls)) else x


def _draw_resized(draw: Draw, x: Value, like: Array) -> Any:
    """`x` twice along an axis: by a Concat, or by a loop that appends to a sequence."""
    axis = draw.axis(like.ndim, negative=True)
    if draw.boolean():
        return _call("Concat", x, x, axis=axis)

    def body(step: Value, cond: Value, sequence: Value, item: Value) -> list[Value]:
        return [cond, _call("SequenceInsert", sequence, _draw_value(draw, [item], like.dtype))]

    sequence = Facts(Carried(f"sequence_of_{like.dtype}"))
    ports = _ports([_STEP, _FLAG, sequence], [_FLAG, sequence])
    operands = (
        const(2, INT64),
        const(np.True_),
        _call("SequenceEmpty", dtype=type_number(like.dtype)),
        x,
    )
    items = _call("Loop", *operands, body=_region(4, body), captures=1, ports=[ports])
    return _call("ConcatFromSequence", items, axis=axis)
