"""TensorFlow's control flow. A function is a graph whose inputs take the operands by position."""

from __future__ import annotations

from ...errors import require
from ...ir import Array, Draw, Graph, Op
from ...ir.dtype import BOOL, INT32
from ...ir.interpret import run_graph
from ...ops._control import Owner
from ._base import TensorFlowOp
from ._functions import draw_branches, draw_loop


def _holds(condition: Array) -> bool:
    """A scalar holds if it is not zero, and any other tensor if it is not empty."""
    return bool(condition.size if condition.ndim else condition)


class _If(Owner, TensorFlowOp):
    then_branch: Graph
    else_branch: Graph

    @property
    def result_count(self) -> int:
        return len(self.then_branch.outputs)

    def evaluate(self, cond: Array, *input: Array) -> list[Array]:
        return run_graph(self.then_branch if _holds(cond) else self.else_branch, input)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.arity(2, 4) - 1
        if draw.integer(0, 2) < 2:
            draw.parameter(draw.boolean(), draw.choice([BOOL, INT32]))
        else:
            draw.operand(max_rank=2)
        then_branch, else_branch = draw_branches(draw, count, 2)
        return cls(then_branch=then_branch, else_branch=else_branch)


class _Case(Owner, TensorFlowOp):
    branches: tuple[Graph, ...]

    @property
    def result_count(self) -> int:
        require(self.branches, "it has no branch")
        return len(self.branches[0].outputs)

    def evaluate(self, branch_index: Array, *input: Array) -> list[Array]:
        index = branch_index.item()
        return run_graph(self.branches[index if 0 <= index < len(self.branches) else -1], input)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count, branches = draw.arity(2, 4) - 1, draw.integer(1, 6)
        draw.parameter(draw.choice([*range(branches + 1), -1, -(2**31)]), INT32)
        return cls(branches=draw_branches(draw, count, branches))


class _While(Owner, TensorFlowOp):
    cond: Graph
    body: Graph

    @property
    def result_count(self) -> int:
        return len(self.body.outputs)

    def evaluate(self, *input: Array) -> list[Array]:
        state = list(input)
        while _holds(*run_graph(self.cond, state)):
            state = run_graph(self.body, state)
        return state

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        cond, body = draw_loop(draw)
        return cls(cond=cond, body=body)


class If(_If):
    pass


class StatelessIf(_If):
    pass


class Case(_Case):
    pass


class StatelessCase(_Case):
    pass


class While(_While):
    pass


class StatelessWhile(_While):
    pass
