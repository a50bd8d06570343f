"""Small regions for generated branches and loops. Every loop among them ends."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..ir import Array, Draw, Graph, Value, const, placeholder
from ..ir.dtype import BOOL, INT64, NUMBERS
from ._elementwise import Cast, Max
from ._shapes import Concat, Iota, Reshape, Reverse, Shape


def draw_branches(draw: Draw) -> tuple[Graph, Graph]:
    """Draw the operands of an If, and return its branches."""
    count = draw.arity(2, 4) - 1
    draw.operand(BOOL, ())
    arrays = _draw_alike(draw, count)
    results, branches = draw.integer(1, 3), []
    for _ in range(2):
        inputs = _draw_inputs(draw, arrays, 0)
        outputs = [_draw_value(draw, inputs) for _ in range(results)]
        way = draw.choice(["same", "same", "constant", *["joined"] * bool(arrays[0].ndim)])
        if way == "constant":
            outputs[0] = const(draw.choice([0, 1, [1]]), arrays[0].dtype)
        elif way == "joined" and outputs[0].ranked:
            outputs[0] = Concat(outputs[0], outputs[0], axis=0)
        branches.append(_region(inputs, outputs))
    return branches[0], branches[1]


def draw_loop(draw: Draw) -> tuple[Graph, int]:
    """Draw the operands of a While, and return its body and how many values it carries."""
    count = draw.arity(3, 6) - 2
    draw.parameter([draw.choice([2, 0, 1, 3, -1])])
    draw.parameter(draw.integer(0, 3) < 3, BOOL)
    arrays = _draw_alike(draw, count)
    like, carried = arrays[0], draw.integer(0, count)
    step, inputs = placeholder("0", INT64, ()), _draw_inputs(draw, arrays, 1)
    steady, outputs = list(inputs), []
    if carried and count > 1 and draw.integer(0, 2) == 2:
        del steady[0]
        inputs[0], grown = _draw_growing(draw, like)
        outputs.append(grown)
    for value in inputs[len(outputs) : carried]:
        outputs.append(_draw_value(draw, steady) if draw.integer(0, 2) < 2 else value)
    for _ in range(draw.integer(int(not carried), 2)):
        item = Cast(step, to=like.dtype)
        ranked = [value for value in steady if value.ranked]
        if ranked:  # After no steps, only the facts of an item tell the rank of its scan.
            x = draw.choice(ranked)
            # This one has two elements, though no facts tell that.
            unsized = Iota(Reshape(step // 100 + 2, const([1], INT64)))
            item = draw.choice([x, x + item, x + 1, item, x, unsized])
        outputs.append(item)
    conditions = [const(np.True_), step < draw.integer(0, 2)]
    if inputs[0].facts.shape == ():
        conditions.append(inputs[0] < 2)
    return _region([step, *inputs], [draw.choice(conditions), *outputs]), carried


def _draw_growing(draw: Draw, like: Array) -> tuple[Value, Value]:
    """The first carried input, and a next value with another size or another rank."""
    if not like.ndim or draw.integer(0, 3) == 3:
        x = placeholder("1", like.dtype)
        return x, Reshape(x, Concat(const([1], INT64), Shape(x), axis=0))
    axis = draw.axis(like.ndim)
    x = placeholder(
        "1", like.dtype, ["grown" if k == axis else n for k, n in enumerate(like.shape)]
    )
    return x, Concat(x, x, axis=axis)


def _draw_alike(draw: Draw, count: int) -> list[Array]:
    first = draw.operand(NUMBERS, max_rank=3)
    return [first, *(draw.operand(first.dtype, first.shape) for _ in range(count - 1))]


def _draw_inputs(draw: Draw, arrays: Sequence[Array], first: int) -> list[Value]:
    """Inputs for `arrays`, which are alike. They have numbers for sizes, or names, or no rank."""
    like = arrays[0]
    shape = [size if draw.boolean() else f"s{axis}" for axis, size in enumerate(like.shape)]
    declared = None if draw.integer(0, 5) == 5 else shape
    return [placeholder(str(first + k), like.dtype, declared) for k in range(len(arrays))]


def _draw_value(draw: Draw, values: Sequence[Value]) -> Value:
    """A value with the dtype and the shape that all of `values` have."""
    x, y = draw.choice(values), draw.choice(values)
    flipped = Reverse(x, axes=[0]) if x.facts.shape else x
    return draw.choice([x + y, x, x - y, x + 1, Max(x, y), flipped])


def _region(inputs: Sequence[Value], outputs: Sequence[Value]) -> Graph:
    return Graph(inputs, {str(k): value for k, value in enumerate(outputs)})
