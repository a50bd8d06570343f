"""Small functions for generated branches and loops. Every loop among them ends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ...ir import Array, Draw, DType, Graph, Value, const
from ...ir.dtype import FLOATS, INDICES, INT32
from ._list_functions import draw_listed
from ._tracing import branch, call, function, int32, loop, size_of


def draw_branches(draw: Draw, count: int, branches: int) -> list[Graph]:
    """Draw `count` operands, and return functions of them."""
    like, results = _draw_alike(draw, count), draw.integer(1, 3)

    def body(*inputs: Value) -> list[Value]:
        outputs = [_draw_value(draw, inputs, like) for _ in range(results)]
        way = draw.choice(["same", "same", "size", "listed"]) if like.ndim else "same"
        if way == "size":
            outputs[0] = _draw_resized(draw, outputs[0], inputs[0], like)
        elif way == "listed":
            outputs[0] = draw_listed(draw, outputs[0], like, looped=draw.integer(0, 3) == 3)
        return outputs

    return [function(count, body) for _ in range(branches)]


@attrs.frozen
class _Counter:
    """It goes from `start` by `stride`, and is stopped at `end` or soon after."""

    dtype: DType
    start: int
    stride: int
    end: int
    far: bool
    """Whether the bound is as far off as the dtype allows. Else it is `end`."""

    def number(self, value: int) -> Value:
        return const(value, self.dtype)


def _draw_counter(draw: Draw) -> _Counter:
    """Draw the first value of a counter and its bound as operands."""
    dtype, stride = draw.choice(INDICES), draw.choice([1, 1, -1, -1, 2, -2])
    limits = np.iinfo(dtype)
    near, distant = (limits.min, limits.max)[:: np.sign(stride)]
    far = draw.integer(0, 2) == 2
    start = draw.choice([0, 0, 1, -1, 2, *[near] * (2 * far)])
    end = start + stride * draw.choice([2, 0, 1, 3, *[-1] * (not far)])
    draw.parameter(start, dtype)
    draw.parameter(distant if far else end, dtype)
    return _Counter(dtype, start, stride, end, far)


def draw_loop(draw: Draw) -> tuple[Graph, Graph]:
    """Draw a counter, its bound and some data as operands, and return a condition and a body."""
    count, counter = draw.arity(3, 5), _draw_counter(draw)
    like = _draw_alike(draw, count - 2)
    # The first of the data may change its shape, and then the others must do without it.
    way = draw.choice(["same", "same", "rank", *["size", "listed"] * (3 * bool(like.ndim))])
    closing = not counter.far and draw.integer(0, 5) == 5

    def cond(k: Value, bound: Value, first: Value, *_: Value) -> list[Value]:
        tests = [_draw_comparison(draw, counter, k, bound)]
        tests += [call("NotEqual", k, counter.number(counter.end))] * counter.far
        if draw.boolean():
            tests.insert(draw.integer(0, 1), _draw_test(draw, counter, k, first, like))
        return [_draw_truth(draw, tests)]

    def body(k: Value, bound: Value, first: Value, *others: Value) -> list[Value]:
        steady = others if way != "same" else (first, *others)
        outputs = [_draw_value(draw, steady, like) for _ in steady]
        if steady and draw.boolean():
            term = draw.choice([k, k, call("Size", first)])
            outputs[-1] = call("AddV2", outputs[-1], call("Cast", term, DstT=like.dtype))
        if way == "rank":
            outputs.insert(0, call("ExpandDims", first, int32(0)))
        elif way == "listed":
            outputs.insert(0, draw_listed(draw, first, like, looped=True))
        elif way == "size":
            outputs.insert(0, _draw_grown(draw, counter, k, first, others, like))
        stride = counter.number(counter.stride)
        steps = [("AddV2", k, stride), ("AddV2", stride, k), ("Sub", k, -stride)]
        bound = call("Sub", bound, stride) if closing else _draw_passed(draw, bound, bound)
        return [call(*draw.choice(steps)), bound, *outputs]

    return function(count, cond), function(count, body)


def _draw_alike(draw: Draw, count: int) -> Array:
    first = draw.operand(FLOATS + INDICES, max_rank=3)
    for _ in range(count - 1):
        draw.operand(first.dtype, first.shape)
    return first


def _draw_comparison(draw: Draw, counter: _Counter, k: Value, bound: Value) -> Any:
    low, high = (k, bound) if counter.stride > 0 else (bound, k)
    spellings = [("Less", low, high), ("LessEqual", low, high), ("Greater", high, low)]
    return call(*draw.choice(spellings))


def _draw_test(draw: Draw, counter: _Counter, k: Value, x: Value, like: Array) -> Any:
    """A further condition, on the counter `k` or on `x`. It need not ever fail."""
    way = draw.choice(["counter", "data", *["size"] * (3 * bool(like.ndim))])
    if way == "counter":
        pair = [k, counter.number(draw.integer(0, 4) - 1)]
    elif way == "size":
        pair = [k, call("Cast", size_of(x, draw.axis(like.ndim)), DstT=counter.dtype)]
    else:
        item = call("Max", call("Reshape", x, int32([-1])), int32(0)) if like.ndim else x
        item = call("Reshape", item, int32([]))
        pair = [item, const(draw.size(), like.dtype)]
    return call(draw.choice(["Less", "LessEqual", "NotEqual"]), *pair[:: draw.choice([1, 1, -1])])


def _draw_truth(draw: Draw, tests: Sequence[Value]) -> Any:
    """A value that holds while all `tests` do: a bool, a number, or a tensor with elements."""
    way = draw.choice(["bool"] * 5 + ["bits", "elements", "either"])
    if way == "bits":
        tests = [call("Cast", test, DstT=INT32) * int32(draw.choice([3, 1, 2])) for test in tests]
    going = tests[0]
    for test in tests[1:]:
        going = call("BitwiseAnd" if way == "bits" else "LogicalAnd", going, test)
    if way == "elements":
        count = call("Reshape", call("Cast", going, DstT=INT32), int32([1]))
        # What its elements are does not matter.
        return call("LogicalAnd", call("LogicalNot", going), call("Fill", count, const(True)))
    return call("LogicalOr", going, const(False)) if way == "either" else going


def _draw_value(draw: Draw, values: Sequence[Value], like: Array) -> Any:
    """A value with the dtype and the shape that all of `values` have."""
    x, y = draw.choice(values), draw.choice(values)
    c = const(draw.choice([1, -1, 2]), like.dtype)
    options: list[Any] = [("AddV2", x, y), ("Sub", x, y), ("Neg", x)]
    options += [("AddV2", x, c), ("Sub", c, x), ("Mul", x, c)]
    return call(*draw.choice(options)) if draw.integer(0, 2) < 2 else _draw_passed(draw, x, y)


def _draw_passed(draw: Draw, x: Value, y: Value) -> Any:
    """One of `x` and `y`, perhaps by way of a branch or a loop."""
    way = draw.choice(["itself", "itself", "copy", "copy", "branch", "loop"])
    if way in ("itself", "copy"):
        return x if way == "itself" else call("Identity", x)

    def either(*pair: Value) -> Sequence[Value]:
        return draw.choice([pair, pair, pair[::-1]])

    count = call("Size", x)
    if way == "branch":
        return draw.choice(branch(count > int32(1), either, either, x, y))
    steps = int32(draw.choice([1, 2]))
    results = loop(
        lambda k, *_: [k > int32(0)], lambda k, *pair: [k - int32(1), *either(*pair)], steps, x, y
    )
    return draw.choice(results[1:])


def _draw_resized(draw: Draw, x: Value, y: Value, like: Array) -> Any:
    """A value with the rank of `x` and other sizes. `y` has the shape of `x`."""
    way = draw.choice(["joined", "cut", "transposed"])
    if way == "joined":
        return call("ConcatV2", x, y, int32(draw.axis(like.ndim)))
    if way == "cut":
        return call("StridedSlice", x, int32([1]), int32([0]), int32([1]), end_mask=1)
    return call("Transpose", x, int32(draw.permutation(like.ndim)))


def _draw_grown(
    draw: Draw, counter: _Counter, k: Value, x: Value, others: Sequence[Value], like: Array
) -> Any:
    """The next value of `x`, which has the shape of `others` at the first step only."""
    if not others or draw.boolean():
        return _draw_resized(draw, x, x, like)
    grown = call("ConcatV2", x, others[0], int32(0))
    if not len(like) or draw.boolean():
        return grown

    def shifted(x: Value, grown: Value) -> list[Value]:
        index = [int32([len(like) + n]) for n in (0, 1)]
        return [
            call("AddV2", grown, call("StridedSlice", x, *index, int32([1]), shrink_axis_mask=1))
        ]

    # A branch that is right only once `x` has grown.
    later = call("NotEqual", k, counter.number(counter.start))
    return branch(later, shifted, lambda _, grown: [grown], x, grown)[0]
