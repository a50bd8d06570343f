"""A case: a graph, arrays to feed it, and what makes other arrays valid for it too."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import attrs

from ...errors import CanonError
from ...ir import Array, Draw, DType, Graph, Node, Op, Value
from ...ir.draw import Need
from .._program import run_node, run_strictly, undefined
from .choices import Rejected, Tape
from .contents import meets

GENERATION_FAULTS = (Rejected, CanonError, ValueError, IndexError, TypeError, ArithmeticError)
"""What `Op.generate` may raise when a pattern gives it another operand than it asked for."""


@attrs.frozen(eq=False)
class Term:
    """A value, with the array that it holds in this case."""

    value: Value
    array: Array


@attrs.frozen
class Recipe:
    """How `generate` made a node: the numbers that it drew, and the operands that it got."""

    op: Op
    numbers: Sequence[int]
    requests: Sequence[tuple[int, Need, Array]]

    def admits(self, operands: Sequence[Array]) -> bool:
        """Whether the same draws give the same op for `operands`, which are then valid for it."""
        if self.op.regions:  # A graph equals no other, and costs much to build again.
            return all(_stands_in(operands[k], need, old) for k, need, old in self.requests)
        try:
            return type(self.op).generate(_Replay(self, operands)) is self.op
        except GENERATION_FAULTS:
            return False


def _stands_in(new: Array, need: Need, old: Array) -> bool:
    if need.values is not None:
        return _same(new, old)
    return new.shape == old.shape and meets(new, need)


def _same(a: Array, b: Array | None) -> bool:
    return b is not None and a.shape == b.shape and a.tobytes() == b.tobytes()


class _Replay(Draw):
    def __init__(self, recipe: Recipe, operands: Sequence[Array]) -> None:
        self._numbers, self._requests = iter(recipe.numbers), iter(recipe.requests)
        self._operands = operands

    def integer(self, low: int, high: int) -> int:
        number = next(self._numbers, None)
        if number is None or not low <= number <= high:
            raise Rejected
        return number

    def length(self, low: int = 0) -> int:
        return self.integer(low, sys.maxsize)

    def _supply(self, need: Need, at: int | None) -> Array:
        if (request := next(self._requests, None)) is None:
            raise Rejected
        position, asked, old = request
        new = self._operands[position]
        if need.values is None:
            fine = meets(new, need)
        else:  # Either it is what the op asks for, or the pattern overrules it as it did before.
            fine = _same(new, need.values) or (_same(new, old) and _same(need.values, asked.values))
        if not fine:
            raise Rejected
        return new


def run_if_valid(
    recipes: Mapping[Node, Recipe], known_valid: bool, node: Node, operands: Sequence[Array]
) -> Sequence[Array]:
    """Run `node`, but raise CanonError for operands that its generator would not have given it."""
    if not operands:
        return run_node(node, operands)
    recipe = recipes.get(node)
    admitted = known_valid or recipe is None or recipe.admits(operands)
    if not admitted or undefined(node.op, operands) is not None:
        raise CanonError("its operands are not valid")
    return (run_node if recipe else run_strictly)(node, operands)


@attrs.define
class Case:
    graph: Graph
    feeds: Sequence[Mapping[str, Array]]
    """Sets of arrays for the inputs. All but the first have yet to be found valid."""
    recipes: Mapping[Node, Recipe] = attrs.field(factory=dict[Node, Recipe])
    root: Node | None = None
    """Where the pattern was put."""
    matched: Sequence[Node] = ()
    leaves: Sequence[tuple[Value, str]] = ()
    """What stands at each leaf of the pattern, and the scope of the choices that put it there."""
    dtypes: tuple[DType, ...] = ()
    """Those of the first leaf and of the root, which may be pending in the graph."""
    arrays: Mapping[Value, Array] | None = None
    """What each value holds on the first feeds, if the case's maker has run it."""
    further_feeds: Callable[[], Iterable[Mapping[str, Array]]] = tuple
    """More sets of arrays. They are drawn only if the subject fires."""
    near_misses: Callable[[Collection[Node]], Sequence[Tape]] = lambda _: ()
    """The choices for each small edit at some of its nodes."""
    refilled: Callable[[int], Case] | None = None
    """Makes the refill of that number."""
