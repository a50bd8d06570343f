"""The folding in a run of the manager, kept so that its rounding can be measured too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...ir import Array, Const, Node, Op
from ...rewrite import Observer, Rewrite
from ...rewrite.engine.pipeline import FOLD
from .._program import Runner


class Fold(NamedTuple):
    """A node that became constants. A constant goes by its op, since equal ones are merged."""

    node: Node
    operands: Sequence[Any]
    results: Sequence[Op]


class Folds(Observer):
    def __init__(self) -> None:
        self.made: list[Fold] = []

    def before_rewrite(self, rewrite: Rewrite) -> None:
        if rewrite.rule == FOLD and rewrite.root is not None:
            operands = [value.op for value in rewrite.root.operands]
            if all(type(op) is Const for op in operands):
                self.made.append(Fold(rewrite.root, operands, [v.op for v in rewrite.values]))


def refolding(folds: Sequence[Fold], runner: Runner) -> Runner:
    """`runner`, where each constant is what `runner` makes of the nodes that were folded to it."""
    arrays: dict[Op, Array] = {}
    for node, operands, results in folds:
        made = runner(node, [arrays.get(op, op.value.array) for op in operands])
        arrays.update(zip(results, made, strict=True))
    return lambda node, operands: [arrays[node.op]] if node.op in arrays else runner(node, operands)
