"""Writes TensorFlow functions in Python, for the generators of branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir import OPS, PENDING, Graph, Input, Node, Value, const
from ...ir.dtype import INT32

Body = Callable[..., Sequence[Value]]


def call(name: str, *operands: Value, **attributes: Any) -> Any:
    return OPS[f"tf.{name}"](*operands, **attributes)


def int32(values: Any) -> Value:
    return const(np.array(values, INT32))


def size_of(x: Value, axis: int) -> Any:
    return call("Gather", call("Shape", x), int32(axis))


def function(count: int, body: Body) -> Graph:
    inputs = [Node(Input(facts=PENDING), name=str(k)).results[0] for k in range(count)]
    return Graph(inputs, {str(k): value for k, value in enumerate(body(*inputs))})


def branch(predicate: Value, then: Body, otherwise: Body, *operands: Value) -> Sequence[Value]:
    first, second = (function(len(operands), body) for body in (then, otherwise))
    return Node(OPS["tf.If"](then_branch=first, else_branch=second), [predicate, *operands]).results


def loop(cond: Body, body: Body, *operands: Value) -> Sequence[Value]:
    count = len(operands)
    op = OPS["tf.While"](cond=function(count, cond), body=function(count, body))
    return Node(op, operands).results
