"""What the user asks of a model's inputs and outputs, in whatever format the model is."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ..errors import CanonError, require, unknown_name
from ..ir import Const, DType, Graph, Node, Value, placeholder
from ..ir.dtype import FLOATS, Carried

Shape = Sequence[int | str | None] | None
"""A size is a number, a name, or None if it is unknown. So is the shape if its rank is."""
MAX_RANK = 32


@attrs.frozen
class Request:
    """The arguments of `canon.load`."""

    inputs: Mapping[str, Shape]
    outputs: Sequence[str] | None
    constants: Mapping[str, Any]
    signature: str | None = None
    tags: Sequence[str] | None = None

    def require_no_signature(self) -> None:
        require(not self.signature and not self.tags, "only a SavedModel has signatures and tags")


def bound_graph(graph: Graph, request: Request) -> Graph:
    """`graph` with some inputs given shapes or values, and perhaps only some of its outputs."""
    request.require_no_signature()
    if not request.inputs and not request.constants and request.outputs is None:
        return graph
    bound = {name: Node(old.op, name=name).results[0] for name, old in graph.inputs.items()}
    for given in (*request.inputs, *request.constants):
        name = _find("input", given, graph.inputs)
        old = graph.inputs[name]
        if given in request.constants:
            bound[name] = bound_constant(name, old.dtype, None, request.constants[given])
        elif request.inputs[given] is not None:
            bound[name] = bound_input(name, old.dtype, None, request.inputs[given])
        new = bound[name].facts
        require(not new.contradicts(old.facts), f"input {name!r} is {old.facts}, not {new}")
    results = dict(zip(graph.outputs, graph.inline(list(bound.values())), strict=True))
    wanted = results if request.outputs is None else request.outputs
    names = [_find("output", name, results) for name in wanted]
    inputs = [value for value in bound.values() if not value.constant]
    return graph._derived(inputs, {name: results[name] for name in names})


def _find(kind: str, name: str, known: Mapping[str, Value]) -> str:
    for spelling in (name, name.removesuffix(":0"), f"{name}:0"):
        if spelling in known:
            return spelling
    raise unknown_name(kind, name, known)


def _spelt(shape: Sequence[object]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def bound_input(name: str, dtype: DType | Carried, sizes: Shape, given: Shape) -> Value:
    """An input that is declared with `sizes`, and that the user has `given` a shape or not."""
    if given is None:
        return placeholder(name, dtype, sizes)
    try:
        wanted = [n if n is None or isinstance(n, str) else operator.index(n) for n in given]
    except TypeError:
        wanted = None
    if wanted is None or isinstance(given, str) or len(wanted) > MAX_RANK:
        raise CanonError(
            f"input {name!r} cannot have the shape {given!r}: a shape is a sequence of up to "
            f"{MAX_RANK} sizes, each a number, a name or None"
        )
    wanted = [None if size == -1 else size for size in wanted]
    for size in wanted:
        valid = not isinstance(size, int) or 0 <= size < 2**63
        require(valid, f"input {name!r} cannot have a size of {size}")
    if sizes is None:
        return placeholder(name, dtype, wanted)
    pairs = list(zip(sizes, wanted, strict=False))
    if len(sizes) != len(wanted) or any(
        isinstance(a, int) and b not in (a, None) for a, b in pairs
    ):
        raise CanonError(
            f"input {name!r} is declared {_spelt(sizes)}, so it cannot be {_spelt(wanted)}; "
            "only its unknown sizes can be given"
        )
    return placeholder(name, dtype, [a if b is None else b for a, b in pairs])


def bound_constant(name: str, dtype: DType, declared: Shape, value: Any) -> Value:
    """The constant for a tensor that the user binds to `value`. Only rounding may be lost."""
    fault = f"{name!r} is {dtype}{'' if declared is None else _spelt(declared)} and cannot be"
    try:
        given = np.asarray(value)
    except ValueError:
        raise CanonError(f"{fault} a list whose rows differ in length") from None
    require(given.dtype.kind in "biuf" or given.dtype in FLOATS, f"{fault} {value!r:.80}")
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    # A float may be rounded, but not to infinity.
    kept = np.isinf(array) == np.isinf(given) if dtype in FLOATS else array == given
    require(np.all(kept), f"{fault} {value!r:.80}")
    if declared is not None:
        sizes = zip(declared, array.shape, strict=False)
        fits = len(declared) == array.ndim and all(
            a == b or not isinstance(a, int) for a, b in sizes
        )
        require(fits, f"{fault} a value of shape {list(array.shape)}")
    return Node(Const(value=array), name=name).results[0]
