"""Changes the layout of a graph's inputs and outputs."""

from __future__ import annotations

from .errors import CanonError, unknown_name
from .ir import Facts, Graph, Input, Node, Value
from .ops import Transpose
from .rewrite import Pipeline, canonicalize


def channels_first(graph: Graph, *names: str, pipeline: Pipeline | None = None) -> Graph:
    """A copy of `graph` whose inputs and outputs of these `names` have their last axis second.

    Canonicalizing it then cancels the transposes at the edges of a convolutional network. Where
    the rank of an output is not known yet, `pipeline` is run on a scratch copy to find it.
    """
    ends = graph.inputs | graph.outputs
    for name in names:
        if name not in ends:
            raise unknown_name("input or output", name, ends)
    known = graph
    if any(ends[name].pending for name in names):
        canonicalize(known := graph.copy(), pipeline)
    inputs, operands = [], []
    for name, old in graph.inputs.items():
        perm = _permutation(name, old) if name in names else ()
        facts = Facts(old.dtype, [old.shape[axis] for axis in perm]) if perm else old.facts
        inputs.append(new := Node(Input(facts=facts), name=name).results[0])
        operands.append(Transpose(new, perm=[0, *range(2, len(perm)), 1]) if perm else new)
    outputs = {
        name: Transpose(value, perm=_permutation(name, known.outputs[name]))
        if name in names
        else value
        for name, value in zip(graph.outputs, graph.inline(operands), strict=True)
    }
    moved = graph._derived(inputs, outputs)
    moved._contract = graph._contract and graph._contract.without(names)
    moved._defaults = {name: x for name, x in graph._defaults.items() if name not in names}
    return moved


def _permutation(name: str, value: Value) -> tuple[int, ...]:
    if not value.ranked:
        raise CanonError(f"cannot move the channels of {name!r}: give the inputs their shapes")
    if value.rank < 3:
        raise CanonError(f"cannot move the channels of {name!r}: {value.facts} has no spatial axis")
    return (0, value.rank - 1, *range(1, value.rank - 1))
