"""Traces a missing fact upstream, to the inputs and the flags that could supply it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from ...ir import Graph, Input, Node, Value
from ...ir.dtype import FLOATS
from ...ops import Dim, If, Shape, While
from ...symbolic import symbols
from ..pattern.outcome import Wait

_NAMED = 3
"""How many inputs a message names."""
_EXAMPLE_SIZE = 12
OUTSIDE: WeakKeyDictionary[Graph, Mapping[str, Value]] = WeakKeyDictionary()
"""For a region that is being lowered or reported on, the outer values of its inputs."""


@contextmanager
def tracing_through(owners: Iterable[Node]) -> Iterator[None]:
    """Have the captures of the canonical branches and loops among `owners` lead outside."""
    regions = {
        r: node for node in owners if isinstance(node.op, If | While) for r in node.op.regions
    }
    for region, node in regions.items():
        own = 1 + node.op.carried if isinstance(node.op, While) else 0
        captures = list(region.inputs)[own:]
        OUTSIDE[region] = dict(zip(reversed(captures), reversed(node._operands), strict=False))
    try:
        yield
    finally:
        for region in regions:
            OUTSIDE.pop(region, None)


def awaited(node: Node, wait: Wait) -> str:
    """The fact that `node` waits for, traced to the inputs that could supply it."""
    value, fact = wait._value, wait._fact
    if value is None and not wait.reason:  # A bare False: the likeliest cause is the vaguest fact.
        unranked = [v for v in node._operands if not v.ranked]
        dynamic = [v for v in node._operands if not v.facts.static]
        if unranked:
            value, fact = unranked[0], "rank"
        elif dynamic:
            value, fact = dynamic[0], "size"
    if value is None:
        return str(wait)
    return _lacking(value, fact)


def _lacking(value: Value, fact: str | None) -> str:
    if fact == "rank":
        ends = _trace([value], lambda v: [w for w in v.node._operands if not w.ranked])
        if inputs := [v for v in ends if isinstance(v.op, Input)]:
            return _advice("rank", inputs)
        deciding = [w for v in ends for w in v.node._operands if w.dtype not in FLOATS]
        return _lacking_values(deciding) or f"the rank of {ends[0].node}, which depends on data"
    if fact == "size":
        return _lacking_sizes([value]) or f"a size of {value.node}, which depends on data"
    return _lacking_values([value]) or f"the {fact} of {value.node}, which only a run can tell"


def _lacking_values(values: list[Value]) -> str:
    """Advice for the inputs on which the contents of `values` depend, or "" if none does."""

    def behind(value: Value) -> list[Value]:
        measured = isinstance(value.op, Shape | Dim)
        return [] if measured else [w for w in value.node._operands if not w.constant]

    ends = _trace([value for value in values if not value.constant], behind)
    if inputs := [v for v in ends if isinstance(v.op, Input)]:
        return _advice("value", inputs)
    return _lacking_sizes([v.node._operands[0] for v in ends if isinstance(v.op, Shape | Dim)])


def _lacking_sizes(values: list[Value]) -> str:
    """Advice for the inputs on which the sizes of `values` depend, or "" if none does."""
    graph = values[0].node.graph if values else None
    if graph is None:
        return ""
    wanted = {s for value in values for size in value.facts.shape or () for s in symbols(size)}
    unranked = not all(value.ranked for value in values)
    inputs = [
        value
        for value in graph.inputs.values()
        if (any(wanted.intersection(symbols(n)) for n in value.shape) if value.ranked else unranked)
    ]
    return _advice("shape", inputs) if inputs else ""


def _trace(values: list[Value], behind: Callable[[Value], list[Value]]) -> list[Value]:
    """The values with nothing `behind` them, among `values` and all that is behind those."""
    seen, ends = dict.fromkeys(values), []
    stack = list(seen)
    while stack:
        value = stack.pop()
        earlier = behind(value)
        ends += [] if earlier else [value]
        stack += [v for v in earlier if v not in seen]
        seen.update(dict.fromkeys(earlier))
    return list(dict.fromkeys(ends))


def _advice(fact: str, inputs: list[Value]) -> str:
    """How to supply `fact` for `inputs`. A region's inputs lead on to the values outside it."""
    if (graph := inputs[0].node.graph) is not None and graph in OUTSIDE:
        for value in inputs:
            if (outer := OUTSIDE[graph].get(value.node.name or "")) is not None:
                return _lacking(outer, "size" if fact == "shape" else fact)
        return f"the {fact} of a variable that changes from step to step of the loop"
    named = dict(sorted({value.node.name or "": value for value in inputs}.items())[:_NAMED])
    flags = " ".join(_flag(fact, name, value.facts.shape) for name, value in named.items())
    if fact == "shape" and any(value.ranked for value in named.values()):
        flags += f" (with the real number for each {_EXAMPLE_SIZE}; a name will not do)"
    return f"the {fact} of input {' and '.join(map(repr, named))}; give it with {flags}"


def _flag(fact: str, name: str, shape: tuple[object, ...] | None) -> str:
    if fact == "value":
        return f"--const {name}=VALUE"
    if shape is None:
        return f"--input {name}=batch,128"
    example = [size if type(size) is int else _EXAMPLE_SIZE for size in shape]
    return f"--input {name}={','.join(map(str, example))}"
