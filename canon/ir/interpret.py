"""Runs nodes and graphs with numpy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..errors import CanonError
from .facts import NOTHING
from .graph import Graph
from .node import Node, Value
from .op import Input, Op

_SEED: ContextVar[int | None] = ContextVar("seed", default=None)
Step = Callable[[Node, list[Any]], Sequence[Any]]
_STEP: ContextVar[Step | None] = ContextVar("step", default=None)


def random_generator() -> np.random.Generator:
    """Where a random op gets its samples."""
    return np.random.default_rng(_SEED.get())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Start every random op from `seed`, so that two graphs can be compared in spite of them."""
    token = _SEED.set(seed)
    try:
        yield
    finally:
        _SEED.reset(token)


@contextmanager
def stepping(step: Step) -> Iterator[None]:
    """Have `step` compute each node's results from its operands, in nested graphs too."""
    token = _STEP.set(step)
    try:
        yield
    finally:
        _STEP.reset(token)


def as_seen_by(op: Op, operands: Sequence[Any]) -> Sequence[Any]:
    """`operands` with None for each that is absent."""
    return [None if x.dtype == NOTHING.dtype else x for x in operands] if op._optional else operands


@np.errstate(all="ignore")
def run_op(op: Op, operands: Sequence[Any]) -> tuple[Any, ...]:
    """The results of `op`. Overflow and NaN are values; what numpy refuses is a CanonError."""
    try:
        results = op.evaluate(*as_seen_by(op, operands))
    except (ValueError, IndexError, TypeError, ArithmeticError, MemoryError) as error:
        raise CanonError(str(error) or type(error).__name__) from error
    results = results if isinstance(results, tuple | list) else (results,)
    return tuple([NOTHING if result is None else np.asarray(result) for result in results])


def run_graph(
    graph: Graph, inputs: Sequence[Any], observe: Callable[[Value, Any], None] | None = None
) -> list[Any]:
    """The outputs of `graph` for `inputs` in their order. `observe` sees every value computed."""
    arrays = dict(zip(graph.inputs.values(), inputs, strict=True))
    outputs = list(graph.outputs.values())
    kept = set(outputs)
    nodes, step = graph.ordered(), _STEP.get()
    last_user: dict[Value, Node] = {v: node for node in nodes for v in node._operands}
    for node in nodes:
        if not isinstance(node.op, Input):
            try:
                operands = [arrays[operand] for operand in node._operands]
                results = step(node, operands) if step else run_op(node.op, operands)
            except CanonError as error:
                raise CanonError(f"{node} cannot be evaluated: {error}") from error
            arrays.update(zip(node.results, results, strict=True))
        if observe:
            for result in node.results:
                observe(result, arrays[result])
        for operand in node._operands:
            if last_user[operand] is node and operand not in kept:
                arrays.pop(operand, None)
    return [arrays[value] for value in outputs]
