"""Runs a graph, keeps every value, and checks the inferred facts against them."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeAlias

import numpy as np

from ..errors import CanonError, require
from ..ir import Array, CanonicalOp, Const, Facts, Graph, Input, Node, Op, Output, Value
from ..ir.facts import Unknown, tracks_elements
from ..ir.graph import map_regions
from ..ir.interpret import as_seen_by, run_op, seeded, stepping
from ..ir.op import is_built_in
from ..ops._control import While
from ..symbolic import Dim, Symbol, substitute

Arrays: TypeAlias = dict[Value, Array]
Runner: TypeAlias = Callable[[Node, Sequence[Array]], Sequence[Array]]
_MAX_STEPS, _STEPS_PER_ELEMENT = 50_000, 100
_PATIENCE_AFTER = 4
"""A rewritten loop may take so many times the steps, or one just within the limit would fail."""
_MAX_ELEMENTS = 1 << 20
_MAX_COPIED = 1 << 26


def run_node(node: Node, operands: Sequence[Array], patience: int = 1) -> tuple[Array, ...]:
    op = node.op
    if type(op) is Const:
        return (op.value.array,)
    if op.pure and not op.regions:
        results = run_op(op, operands)
    else:
        # A replacement inherits its root's name, and so its samples; other nodes get others.
        seed = 0 if op.regions else zlib.crc32((node.name or "").encode())
        with seeded(seed), _bounded(operands, patience):
            results = run_op(op, operands)
    if len(results) != len(node.results):
        raise CanonError(f"it gives {len(results)} results, not {len(node.results)}")
    for result in results:
        if result.size > _MAX_COPIED and 0 in result.strides:  # A broadcast that would fill memory.
            raise CanonError(f"its result, of shape {list(result.shape)}, is too large to check")
    # numpy picks its loops by the strides, and they do not all round alike.
    return tuple([np.asarray(result, order="C") for result in results])


def run_strictly(node: Node, operands: Sequence[Array], patience: int = 1) -> tuple[Array, ...]:
    """As `run_node`, but it refuses what inference would, had it seen the sizes. numpy is laxer."""
    op = node.op
    hidden = not all(value.facts.static for value in node.operands)
    if hidden and isinstance(op, CanonicalOp) and not op.regions:
        with suppress(Unknown):
            op.infer(*as_seen_by(op, [Facts(array.dtype, array.shape) for array in operands]))
    return run_node(node, operands, patience)


def foreseen_size(node: Node, operands: Sequence[Array]) -> int:
    """The elements of the largest result, as far as inference can tell before any is allocated.

    As `run_strictly` does, it refuses what inference would, had it seen the operands.
    """
    op, results = node.op, [result.facts for result in node.results]
    seen = all(value.facts.static for value in (*node._operands, *node.results))
    infers = isinstance(op, CanonicalOp) or not (is_built_in(type(op)) or op._portable)
    if not seen and infers and not op.regions:
        with suppress(Unknown):
            inferred = op.infer(*as_seen_by(op, [_all_facts(array) for array in operands]))
            results = [inferred] if isinstance(inferred, Facts) else list(filter(None, inferred))
    return max([math.prod(facts.dims) for facts in results if facts.static], default=0)


def _all_facts(array: Array) -> Facts:
    tracked = tracks_elements(array.dtype, array.shape)
    return Facts(array.dtype, array.shape, array.ravel().tolist() if tracked else None)


def _bounded(given: Sequence[Array], patience: int) -> AbstractContextManager[None]:
    """Stop the nested graphs that run within it, once they seem not to end.

    A loop may go along an axis of what it is `given`, so a long one buys more steps.
    """
    longest = max((size for array in given for size in array.shape), default=0)
    steps, limit = itertools.count(), patience * max(_MAX_STEPS, _STEPS_PER_ELEMENT * longest)

    def step(node: Node, operands: Sequence[Array]) -> Sequence[Array]:
        require(next(steps) < limit, "it is in a loop that does not end")
        require(all(x.size < _MAX_ELEMENTS for x in operands), "a tensor grows without end")
        return run_op(node.op, operands)

    return stepping(step)


def undefined(op: Op, operands: Sequence[Array]) -> Array | None:
    """The elements at which `op` may give anything, though numpy gives something, if any."""
    if type(op).undefined is Op.undefined:
        return None
    with np.errstate(all="ignore"):
        mask = type(op).undefined(op, *as_seen_by(op, operands))
    return None if mask is None or not np.any(mask) else np.asarray(mask)


def run_poisoned(node: Node, operands: Sequence[Array]) -> Sequence[Array]:
    """As `run_strictly`, with poison where the result is undefined, lest a rule rely on it."""
    results = run_strictly(node, operands, _PATIENCE_AFTER)
    if (mask := undefined(node.op, operands)) is None:
        return results
    return [np.where(mask, np.array(85, results[0].dtype), results[0]), *results[1:]]


def copied(
    operands: Mapping[Node, Sequence[Value]], changed: Mapping[Node, Op] | None = None
) -> dict[Node, Node]:
    """A scratch twin of each node in `operands`, with another op if it is `changed`.

    Far cheaper than `Graph.copy`, and few of the checker's copies ever need to be graphs.
    """
    twins: dict[Node, Node] = {}
    for node, values in operands.items():
        op = changed.get(node, node.op) if changed else node.op
        op = map_regions(op, Graph.copy) if op.regions else op
        twins[node] = Node(op, [twins[x.node].results[x.index] for x in values], node.name)
    return twins


class Program:
    """The nodes of a graph, in the order in which they run."""

    def __init__(self, nodes: Iterable[Node] | Graph) -> None:
        """`nodes` come in that order, Inputs and Outputs among them. They need be in no graph."""
        self.nodes: list[Node] = []
        self.inputs: dict[str, Value] = {}
        self.outputs: dict[str, Value] = {}
        self._graph = nodes if isinstance(nodes, Graph) else None
        for node in nodes.ordered() if isinstance(nodes, Graph) else nodes:
            if type(node.op) is Input:
                self.inputs[node.name or ""] = node.results[0]
            elif type(node.op) is Output:
                self.outputs[node.name or ""] = node._operands[0]
            else:
                self.nodes.append(node)

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            self._graph = Graph(self.inputs.values(), self.outputs)
        return self._graph

    def run(self, feeds: Mapping[str, Array], runner: Runner = run_poisoned) -> Arrays:
        arrays = {value: feeds[name] for name, value in self.inputs.items()}
        for node in self.nodes:
            try:
                results = runner(node, [arrays[operand] for operand in node._operands])
            except CanonError as error:
                raise CanonError(f"{node} cannot be evaluated: {error}") from None
            arrays.update(zip(node.results, results, strict=True))
        return arrays


def meets_open_sizes(program: Program, feeds: Mapping[str, Array]) -> bool:
    """Whether a run has a result, in a nested graph too, whose op leaves some of its sizes open."""
    found, steps = False, itertools.count()

    def step(node: Node, operands: Sequence[Array]) -> Sequence[Array]:
        nonlocal found
        require(not found and next(steps) < _MAX_STEPS, "the answer is known")
        found = isinstance(node.op, While) and node.op._leaves_sizes_open(*operands)
        return run_op(node.op, operands)

    with suppress(CanonError), seeded(0), stepping(step):
        program.run(feeds, step)
    return found


def false_fact(arrays: Arrays) -> str | None:
    """The first thing that inference says of the values of a run, and that is not so."""
    sizes: dict[Symbol, Dim] = {}

    def holds(dim: Any, actual: Any) -> bool:
        if dim is None or isinstance(dim, int):
            return dim is None or bool(dim == actual)
        if isinstance(dim.atom, Symbol):
            return bool(sizes.setdefault(dim.atom, int(actual)) == actual)
        try:
            known = substitute(dim, sizes)
        except (CanonError, ZeroDivisionError):
            return False
        return not isinstance(known, int) or known == int(actual)

    for value, array in arrays.items():
        facts = value.facts
        if facts.dtype is None or type(value.node.op) is Const or array.dtype == object:
            continue
        if facts.dtype != array.dtype or not (
            facts.shape is None
            or facts.shape == array.shape
            or (len(facts.shape) == array.ndim and all(map(holds, facts.shape, array.shape)))
        ):
            found = f"{array.dtype.name}{list(array.shape)}"
            return f"{value.node} is inferred to be {facts}, but it is {found}"
        if facts.elements and not all(map(holds, facts.elements, array.ravel().tolist())):
            return f"{value.node} is inferred to hold {facts.elements}, but holds {array.tolist()}"
    return None
