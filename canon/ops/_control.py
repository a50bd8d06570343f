"""Branches and loops.

Each owns regions: self-contained graphs whose inputs take the op's operands by position. A region
names its sizes with symbols of its own, and inputs that share a symbol are equal there.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import CanonError, require
from ..ir import Array, CanonicalOp, Draw, Facts, Graph, Input, Op, Output, Unknown
from ..ir.dtype import BOOL, INT64, Carried
from ..ir.interpret import run_graph
from ..symbolic import Dim, Symbol, maximum, substitute, symbols
from ._bodies import draw_branches, draw_loop
from ._checks import counted

_FLAG, _STEP = Facts(BOOL, ()), Facts(INT64, ())


class Owner(Op, abstract=True):
    """The family of ops with regions, which are as pure as what they hold."""

    @cached_property
    def pure(self) -> bool:  # type: ignore[override]
        ops = (node.op for region in self.regions for node in region)
        return all(op.pure or isinstance(op, Input | Output) for op in ops)


class If(Owner, CanonicalOp):
    """The outputs of one branch on the captures. The other branch is not run."""

    then_branch: Graph
    else_branch: Graph

    @property
    def result_count(self) -> int:
        return len(self.then_branch.outputs)

    def infer(self, predicate: Facts, *captures: Facts) -> tuple[Facts, ...]:
        require(not predicate.contradicts(_FLAG), "the predicate must be a bool scalar")
        sides = []
        for branch in self.regions:
            sizes = _bind(_inputs(branch), captures)
            sides.append([_outside(facts, sizes) for facts in _outputs(branch)])
        require(len(sides[0]) == len(sides[1]), "the branches differ in their number of outputs")
        return tuple(map(_either, *sides))

    def evaluate(self, predicate: Array, *captures: Array) -> list[Array]:
        return _run(self.then_branch if predicate.item() else self.else_branch, captures)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        then_branch, else_branch = draw_branches(draw)
        return cls(then_branch=then_branch, else_branch=else_branch)


class While(Owner, CanonicalOp):
    """Runs `body` while `proceed` holds, and at most `limit` times.

        operands   limit, proceed, *carried, *captures
        body       step, *carried, *captures -> proceed, *carried, *items
        results    *carried, *scans

    `limit` is a size and `step` an int64 scalar that counts from 0. The facts of the body's inputs
    hold at every step. A scan stacks one item of each step, all of one shape. After no steps, its
    sizes are those that the item shares with an operand or has as numbers, and any for the rest.
    """

    body: Graph
    carried: int

    @property
    def result_count(self) -> int:
        return len(self.body.outputs) - 1

    def infer(self, limit: Facts, proceed: Facts, *operands: Facts) -> tuple[Facts, ...]:
        count, inputs, outputs = self.carried, _inputs(self.body), _outputs(self.body)
        require(0 <= count < min(len(inputs), len(outputs)), f"the body cannot carry {count}")
        for flag in (proceed, outputs[0]):
            require(not flag.contradicts(_FLAG), "the condition must be a bool scalar")
        bound, steady = _bind(inputs, (_STEP, *operands)), self._steady()
        sizes = {symbol: size for symbol, size in bound.items() if symbol in steady}
        results = []
        for first, before, after in zip(operands[:count], inputs[1:], outputs[1:], strict=False):
            require(not before.contradicts(after), f"the body turns {before} into {after}")
            last = _outside(Facts(after.dtype, after.shape), sizes)
            results.append(_either(Facts(first.dtype, first.shape), last))
        (most,) = counted(limit, 1)
        endless = proceed.elements == outputs[0].elements == (1,)
        steps = maximum(most, 0) if endless and most is not None else None
        for item in outputs[1 + count :]:
            results.append(Facts(item.dtype, _scan_shape(steps, item, sizes)))
        return tuple(results)

    def _steady(self) -> set[Symbol | None]:
        """The body's symbols that stand for one size throughout the loop."""
        inputs, outputs = _inputs(self.body)[1:], _outputs(self.body)[1:]
        steady = {_symbol(n) for facts in inputs[self.carried :] for n in facts.shape or ()}
        for before, after in zip(inputs[: self.carried], outputs, strict=False):
            pairs = zip(before.shape or (), after.shape or (), strict=False)
            steady |= {_symbol(size) for size, later in pairs if size == later}
        return steady

    def evaluate(self, limit: Array, proceed: Array, *operands: Array) -> list[Array]:
        count = self.carried
        state, steps = list(operands[:count]), list[list[Array]]()
        while len(steps) < limit.item() and proceed.item():
            step = np.array(len(steps), INT64)
            proceed, *outputs = _run(self.body, [step, *state, *operands[count:]])
            state = outputs[:count]
            steps.append(outputs[count:])
        if steps:
            return state + [np.stack(items) for items in zip(*steps, strict=True)]
        sizes = _bind_arrays(_inputs(self.body)[1:], operands)
        return state + [
            np.zeros([n or 0 for n in _scan_shape(0, item, sizes) or [0]], item.dtype)
            for item in _outputs(self.body)[1 + count :]
        ]

    def _leaves_sizes_open(self, limit: Array, proceed: Array, *operands: Array) -> bool:
        """Whether it takes no step, and a scan has a size that only a step could tell."""
        if limit.item() > 0 and proceed.item():
            return False
        sizes = _bind_arrays(_inputs(self.body)[1:], operands)
        shapes = [_scan_shape(0, item, sizes) for item in _outputs(self.body)[1 + self.carried :]]
        return any(shape is None or None in shape for shape in shapes)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        body, carried = draw_loop(draw)
        return cls(body=body, carried=carried)


def _inputs(region: Graph) -> list[Facts]:
    return [value.facts for value in region.inputs.values()]


def _outputs(region: Graph) -> list[Facts]:
    outputs = [value.facts for value in region.outputs.values()]
    if any(facts.dtype is None for facts in outputs):
        raise Unknown("dtype")
    return outputs


def _symbol(size: Dim) -> Symbol | None:
    atom = None if isinstance(size, int) else size.atom
    return atom if isinstance(atom, Symbol) else None


def _bind(inputs: Sequence[Facts], operands: Sequence[Facts]) -> dict[Symbol, Dim]:
    """The operands' size for each symbol of a region's inputs."""
    require(len(inputs) == len(operands), f"a region takes {len(inputs)} of {len(operands)} values")
    sizes: dict[Symbol, Dim] = {}
    for inner, outer in zip(inputs, operands, strict=True):
        if inner.contradicts(outer):
            raise CanonError(f"a region takes {inner}, not {outer}")
        for name, size in zip(inner.shape or (), outer.shape or (), strict=False):
            if symbol := _symbol(name):
                known = sizes.setdefault(symbol, size)
                if type(known) is type(size) is int and known != size:
                    raise CanonError(f"a region's size {symbol} is both {known} and {size}")
    return sizes


def _outside(facts: Facts, sizes: dict[Symbol, Dim]) -> Facts:
    """The facts of a value in a region, in the terms of the graph around it."""

    def translate(dims: Iterable[Dim | None] | None) -> list[Dim | None] | None:
        return None if dims is None else [_translate(dim, sizes) for dim in dims]

    shape = translate(facts.shape)
    if any(type(size) is int and size < 0 for size in shape or ()):
        return Facts(facts.dtype, [None] * facts.rank)
    return Facts(facts.dtype, shape, translate(facts.elements))


def _translate(dim: Dim | None, sizes: dict[Symbol, Dim]) -> Dim | None:
    if dim is None or not all(symbol in sizes for symbol in symbols(dim)):
        return None
    try:
        return substitute(dim, sizes)
    except (CanonError, ZeroDivisionError):  # The region cannot run on these sizes, and may not.
        return None


def _either(a: Facts, b: Facts) -> Facts:
    """What is true of a value that has the facts `a` or the facts `b`."""

    def common(left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
        return [m if m == n else None for m, n in zip(left, right, strict=True)]

    require(a.dtype == b.dtype, f"a result would be both {a} and {b}")
    if a.shape is None or b.shape is None or a.rank != b.rank:
        return Facts(a.dtype)
    if a.shape == b.shape and a.elements and b.elements:
        return Facts(a.dtype, a.shape, common(a.elements, b.elements))
    return Facts(a.dtype, common(a.shape, b.shape))


def _scan_shape(steps: Dim | None, item: Facts, sizes: dict[Symbol, Dim]) -> list[Any] | None:
    if item.shape is None:
        return None
    plain = [size if isinstance(size, int) or _symbol(size) else None for size in item.shape]
    return [steps, *(_translate(size, sizes) for size in plain)]


def _run(region: Graph, arrays: Sequence[Array]) -> list[Array]:
    _bind_arrays(_inputs(region), arrays)
    return run_graph(region, arrays)


def _bind_arrays(inputs: Sequence[Facts], arrays: Sequence[Array]) -> dict[Symbol, Dim]:
    """As `_bind`, in a run. The array of a carried type does not show its facts."""
    given = [Facts(array.dtype, array.shape) for array in arrays]
    for k, facts in enumerate(inputs[: len(given)]):
        if isinstance(facts.dtype, Carried):
            given[k] = Facts(facts.dtype)
    return _bind(inputs, given)
