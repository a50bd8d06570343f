"""Evaluation of a graph on a user's arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import CanonError
from .ir import Array, Facts, Graph
from .ir.interpret import run_graph
from .symbolic import Dim


def evaluate(graph: Graph, feeds: Mapping[str, Any]) -> list[Array]:
    """Run `graph` with numpy and return its outputs in order.

    A feed is converted to its input's dtype if that loses no more than rounding. Feeds for which
    the graph has no input are ignored.
    """
    sizes: dict[Dim, int] = {}
    arrays = []
    for name, value in graph.inputs.items():
        key = name if name in feeds else f"{name}:0"
        if key not in feeds:
            given = ", ".join(map(repr, feeds)) or "none"
            raise CanonError(f"input {name!r} ({value.facts}) is not fed; the feeds are {given}")
        arrays.append(_checked(name, feeds[key], value.facts, sizes))
    # Copies, since a result may be a view of a weight or of a feed.
    return [np.array(result, order="C") for result in run_graph(graph, arrays)]


def _checked(name: str, feed: Any, facts: Facts, sizes: dict[Dim, int]) -> Array:
    try:
        given = np.asarray(feed)
    except ValueError as error:
        raise CanonError(f"the feed for input {name!r} is not an array: {error}") from None
    fault = f"input {name!r} is {facts} but was fed {given.dtype}{list(given.shape)}"
    if given.dtype.kind not in "biuf":
        raise CanonError(fault)
    with np.errstate(all="ignore"):
        array = given.astype(facts.dtype, copy=False)
    if array.dtype.kind != "f" and not np.array_equal(array, given):
        raise CanonError(f"{fault} with values that {facts.dtype} cannot hold")
    if facts.shape is not None:
        if len(facts.shape) != array.ndim:
            raise CanonError(fault)
        for size, actual in zip(facts.shape, array.shape, strict=True):
            if isinstance(size, int) and size != actual:
                raise CanonError(fault)
            if sizes.setdefault(size, actual) != actual:
                raise CanonError(f"{fault}, and {size} is {sizes[size]} elsewhere")
    return array
