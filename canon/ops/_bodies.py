"""Small regions for generated branches and loops. Every loop among them ends."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..ir import Array, Draw, Graph, Value, const, placeholder
from ..ir.dtype import BOOL, INT64, NUMBERS
from ._elementwise import Cast, Max
from ._shapes import Concat, Reverse


def draw_branches(draw: Draw) -> tuple[Graph, Graph]:
    """Draw the operands of an If, and return its branches."""
    count = draw.arity(2, 4) - 1
    draw.operand(BOOL, ())
    arrays = _draw_alike(draw, count)
    shape, results = _draw_declared(draw, arrays[0]), draw.integer(1, 3)
    branches = []
    for _ in range(2):
        inputs = [placeholder(str(k), x.dtype, shape) for k, x in enumerate(arrays)]
        outputs = [_draw_value(draw, inputs) for _ in range(results)]
        if shape and draw.integer(0, 3) == 3:
            outputs[0] = Concat(outputs[0], inputs[0], axis=0)
        branches.append(_region(inputs, outputs))
    return branches[0], branches[1]


def draw_loop(draw: Draw) -> tuple[Graph, int]:
    """Draw the operands of a While, and return its body and how many values it carries."""
    count = draw.arity(3, 6) - 2
    draw.parameter([draw.choice([2, 0, 1, 3])])
    draw.parameter(draw.integer(0, 3) < 3, BOOL)
    arrays = _draw_alike(draw, count)
    shape, carried = _draw_declared(draw, arrays[0]), draw.integer(0, count)
    step = placeholder("0", INT64, ())
    inputs = [placeholder(str(k + 1), x.dtype, shape) for k, x in enumerate(arrays)]
    steady, outputs = list(inputs), []
    if shape and carried and count > 1 and draw.integer(0, 3) == 3:
        del steady[0]
        inputs[0] = placeholder("1", arrays[0].dtype, ["grown", *shape[1:]])
        outputs.append(Concat(inputs[0], _draw_value(draw, steady), axis=0))
    for value in inputs[len(outputs) : carried]:
        outputs.append(_draw_value(draw, steady) if draw.integer(0, 2) < 2 else value)
    for _ in range(draw.integer(int(not carried), 2)):
        item = _draw_value(draw, steady)
        outputs.append(item + Cast(step, to=item.dtype) if draw.boolean() else item)
    proceed = step < draw.integer(0, 2) if draw.boolean() else const(np.True_)
    return _region([step, *inputs], [proceed, *outputs]), carried


def _draw_alike(draw: Draw, count: int) -> list[Array]:
    first = draw.operand(NUMBERS, max_rank=3)
    return [first, *(draw.operand(first.dtype, first.shape) for _ in range(count - 1))]


def _draw_declared(draw: Draw, like: Array) -> list[int | str]:
    return [size if draw.boolean() else f"s{axis}" for axis, size in enumerate(like.shape)]


def _draw_value(draw: Draw, values: Sequence[Value]) -> Value:
    """A value with the dtype and the shape that all of `values` have."""
    x, y = draw.choice(values), draw.choice(values)
    flipped = Reverse(x, axes=[0]) if x.rank else x
    return draw.choice([x + y, x, x - y, x + 1, Max(x, y), flipped])


def _region(inputs: Sequence[Value], outputs: Sequence[Value]) -> Graph:
    return Graph(inputs, {str(k): value for k, value in enumerate(outputs)})
