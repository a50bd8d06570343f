"""Changes the dtype in which a graph computes."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from .errors import CanonError, require
from .ir import Array, Const, DType, Facts, Graph, Input, Node, Output, Tensor, Value
from .ir.dtype import FLOATS, as_dtype
from .ir.graph import copy_node, map_regions
from .numerics.floats import precision
from .ops import Cast, cast


def change_dtype(
    graph: Graph, old: Any, new: Any, *, ends: bool = False, keep: Iterable[Node] = ()
) -> Graph:
    """A copy of a canonicalized `graph` that computes in the float dtype `new` for `old`.

    Every name stays. So do the dtypes of the inputs and outputs, unless `ends` is set. The nodes in
    `keep`, carried ops and ops that refuse `new` stay in `old`, between casts. A finite constant
    beyond the range of `new` becomes its largest number, with a warning.
    """
    old, new = as_dtype(old), as_dtype(new)
    require(old in FLOATS and new in FLOATS, f"both dtypes must be floats, not {old} and {new}")
    change = _Change(old, new, set(keep))
    changed = change.graph(graph, ends)
    if change.clipped:
        count = f"{len(change.clipped)} constants, first {change.clipped[0]}"
        warnings.warn(f"values beyond the range of {new} were clipped in {count}", stacklevel=2)
    return changed


class _Change:
    def __init__(self, old: DType, new: DType, kept: set[Node]) -> None:
        self._old, self._new, self._kept = old, new, kept
        self.clipped: list[Node] = []

    def graph(self, graph: Graph, ends: bool) -> Graph:
        # Each value as its node's twin gives it, and with the casts that its users have asked for.
        made: dict[Value, Value] = {}
        casts: dict[tuple[Value, bool], Value] = {}

        def twin_of(x: Value, changed: bool) -> Value:
            if x.dtype != self._old:
                return made[x]
            if (x, changed) not in casts:
                if changed and isinstance(x.op, Const):
                    narrow = Const(value=self._converted(x.array, x.node))
                    casts[x, changed] = copy_node(x.node, narrow, []).results[0]
                else:
                    casts[x, changed] = cast(made[x], self._new if changed else self._old)
            return casts[x, changed]

        for node in graph.ordered():
            op, twin = node.op, None
            for result in node.results:
                require(not result.pending, f"{node} has no type yet; canonicalize the graph first")
            if isinstance(op, Output):
                continue
            if isinstance(op, Input) and ends and op.facts.dtype == self._old:
                twin = copy_node(node, Input(facts=Facts(self._new, op.facts.shape)), [])
            elif not (isinstance(op, Input | Const) or op._portable or node in self._kept):
                operands = [twin_of(x, True) for x in node.operands]
                with contextlib.suppress(CanonError):
                    twin = copy_node(node, self._op(node), operands)
            if twin is None:
                op = map_regions(op, Graph.copy) if op.regions else op
                twin = copy_node(node, op, [twin_of(x, False) for x in node.operands])
            for before, after in zip(node.results, twin.results, strict=True):
                # A result of another dtype must not follow its operands'. Nor need a Cast stay.
                fits = before.dtype in (self._old, after.dtype)
                made[before] = after if fits else cast(after, before.dtype)
                if isinstance(op, Cast) and twin.operands[0].dtype == after.dtype:
                    made[before] = twin.operands[0]
        outputs = {name: twin_of(y, ends) for name, y in graph.outputs.items()}
        changed = graph._derived([made[x] for x in graph.inputs.values()], outputs)
        changed._defaults = {
            name: Tensor(self._converted(x.array, graph.inputs[name].node))
            if ends and x.array.dtype == self._old
            else x
            for name, x in graph._defaults.items()
        }
        return changed

    def _op(self, node: Node) -> Any:
        op = node.op
        if op.regions:
            op = map_regions(op, lambda region: self.graph(region, True))
        dtypes = [k for k, v in op.attributes.items() if isinstance(v, np.dtype) and v == self._old]
        return op._make(op.attributes | dict.fromkeys(dtypes, self._new)) if dtypes else op

    def _converted(self, array: Array, node: Node) -> Array:
        with np.errstate(all="ignore"):
            converted = array.astype(self._new)
        # A mask of -1e9 must stay finite, or a row that it covers would give NaN.
        if (beyond := np.isinf(converted) & np.isfinite(array)).any():
            self.clipped.append(node)
            largest = np.array(precision(self._new).max, self._new)
            converted = np.where(beyond, np.where(array < 0, -largest, largest), converted)
        return np.asarray(converted, self._new)
