"""Builds a While from a Python function, for the ops that are loops inside."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from canon import Value, const, ops
from canon.ops import Size

from ..support.regions import Boundary


def recur(
    body: Callable[..., Sequence[Value]],
    limit: Size,
    carried: Sequence[Value],
    captures: Sequence[Value] = (),
    proceed: Value | None = None,
) -> tuple[Value, ...]:
    """The last carried values and the scans of at most `limit` steps of `body`.

    `body(step, *carried, *captures)` gives the next carried values, in the same shapes, and then
    the items to scan. If `proceed` says whether to start, the body first gives whether to go on.
    """
    boundary = Boundary(loop=True)
    state = [boundary.add(value, value.shape) for value in carried]
    outputs = list(body(boundary.inputs[0], *state, *boundary.capture(captures)))
    if proceed is None:
        proceed, outputs = const(np.True_), [const(np.True_), *outputs]
    loop = ops.While(body=boundary.region(outputs), carried=len(carried))
    results = loop(ops.vector([limit]), proceed, *boundary.operands)
    return results if isinstance(results, tuple) else (results,)
