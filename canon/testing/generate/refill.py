"""A case's graph again, with other elements in one constant and other feeds.

Most of a case's cost is in building it. A refill keeps the structure, and so costs far less.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...errors import CanonError
from ...ir import Const, Node, Op, Tensor
from .._program import Program, copied
from .case import Case, run_if_valid
from .choices import Rejected
from .feeds import Inputs, other_feeds

if TYPE_CHECKING:
    from .builder import Builder


class Refills:
    """Makes the refills of `case`, even after a trial has rewritten its graph."""

    def __init__(self, builder: Builder, inputs: Inputs, case: Case) -> None:
        self._builder, self._inputs, self._case = builder, inputs, case
        self._operands = {node: node.operands for node in case.graph.ordered()}

    def __call__(self, number: int) -> Case:
        case, scope = self._case, f"refill {number}"
        if any(node.op.regions for node in self._operands):
            raise Rejected("a trial may have rewritten the nested graphs")
        changed = self._other_constant(scope)
        feeds = other_feeds(self._builder, self._inputs, scope, resize=False)
        try:
            twins = copied(self._operands, changed)
            recipes = {twins[node]: made for node, made in case.recipes.items() if node in twins}
            program = Program(twins.values())
            arrays = program.run(feeds, partial(run_if_valid, recipes, False))
        except CanonError as error:
            raise Rejected("a refill is invalid") from error
        leaves = [
            (twins[value.node].results[value.index], scope if value.node in changed else place)
            for value, place in case.leaves
            if value.node in twins
        ]
        root = twins[case.root] if case.root else None
        matched = [twins[node] for node in case.matched if node in twins]
        return Case(program.graph, [feeds], recipes, root, matched, leaves, case.dtypes, arrays)

    def _other_constant(self, scope: str) -> dict[Node, Op]:
        """One of the constants whose elements were drawn, with the op that takes its place."""
        leaves = self._builder.leaves
        free = [value for value in leaves.free_constants if value.node in self._operands]
        # It may be the constants as they are that other feeds will show to be at fault.
        if not free or self._builder.choices.chance(scope, "same constants", 40):
            return {}
        old = self._builder.choices.pick(scope, "constant", free)
        need = leaves.free_constants[old].but(dtypes=(old.dtype,), shape=old.array.shape)
        op = Const(value=Tensor(leaves.constant(need, old.dtype, old.array.shape, scope)))
        # Where equal nodes are one, a constant that is there already would change the structure.
        taken = any(node.op is op for node in self._operands)
        return {} if taken and self._builder.context.merged else {old.node: op}
