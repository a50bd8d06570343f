"""Lowers TensorFlow's branches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from canon import (
    CanonError,
    Facts,
    Graph,
    Never,
    Node,
    Value,
    Wait,
    const,
    one_of,
    ops,
    rule,
    variables,
)
from canon.dialects import tensorflow as tf

from ..lowering.branches import lower_branches
from ..lowering.front_end import truth
from ._regions import TENSORFLOW

selector, operands = variables("selector operands")


@rule(one_of(tf.If, tf.StatelessIf)(selector, *operands))
def lower_if(op: Any, root: Value, selector: Value, *operands: Value) -> list[Value] | Wait | Never:
    """The branch that a constant predicate takes, or else an If of both branches, lowered."""
    _check(op.regions, operands)
    return lower_branches(TENSORFLOW, root.node, truth(selector), op.regions, operands)


def _check(branches: Sequence[Graph], operands: Sequence[Value]) -> None:
    if {(len(b.inputs), len(b.outputs)) for b in branches} != {
        (len(operands), len(branches[0].outputs))
    }:
        raise CanonError(
            f"the branches must take {len(operands)} operands and agree in their results"
        )


@rule(one_of(tf.Case, tf.StatelessCase)(selector, *operands))
def lower_case(op: Any, selector: Value, *operands: Value) -> Sequence[Value]:
    """An If of two Cases, each with half of the branches. An index out of range takes the last."""
    branches: tuple[Graph, ...] = op.branches
    _check(branches, operands)
    if len(branches) == 1:
        return branches[0].inline(operands)
    index, half = ops.reshape(selector, []), len(branches) // 2
    if index.constant:
        (k,) = index.ints
        return branches[k if 0 <= k < len(branches) else -1].inline(operands)
    early = (index >= 0) & (index < half)
    split = tf.If(then_branch=_case(branches[:half], 0), else_branch=_case(branches[half:], half))
    return Node(split, [early, index, *operands]).results


def _case(branches: tuple[Graph, ...], start: int) -> Graph:
    """A function of an index and the operands, which has `branches` from `start` on."""
    pending = ops.Input(facts=Facts(None))
    inputs = [Node(pending, name=str(k)).results[0] for k in range(1 + len(branches[0].inputs))]
    index = inputs[0] - const(start, np.int32)
    results = Node(tf.Case(branches=branches), [index, *inputs[1:]]).results
    return Graph(inputs, {str(k): value for k, value in enumerate(results)})
