"""Evaluation of a graph on a user's arrays."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import CanonError
from .ir import Array, Facts, Graph
from .ir.dtype import FLOATS, Carried, as_carried, from_carried
from .ir.interpret import run_graph
from .ir.weights import require_intact_weights
from .symbolic import Dim, Expr, substitute, symbols


def evaluate(graph: Graph, feeds: Mapping[str, Any]) -> list[Array]:
    """Run `graph` with numpy and return its outputs in order.

    A feed is converted to its input's dtype if that loses no more than rounding. One that names no
    input gets a warning, or an error if the model has that input and its default was frozen.
    """
    return [from_carried(result) for result in run_on(graph, feeds_for(graph, feeds))]


def feeds_for(graph: Graph, feeds: Mapping[str, Any]) -> dict[str, Any]:
    """The feed for each input of `graph`, under the input's name."""
    keys = {name: name if name in feeds else f"{name}:0" for name in graph.inputs}
    for name, key in keys.items():
        if key not in feeds and name not in graph._defaults:
            given, facts = ", ".join(map(repr, feeds)) or "none", graph.inputs[name].facts
            raise CanonError(f"input {name!r} ({facts}) is not fed; the feeds are {given}")
    strays = [key for key in feeds if key not in keys.values()]
    for key in strays:
        if (name := str(key).removesuffix(":0")) in graph._frozen:
            raise CanonError(
                f"{name!r} is fed, but it was frozen to its default when the model was read; keep "
                f"it as an input with --input {name}, or in Python with inputs={{{name!r}: None}}"
            )
    fed = {name: feeds[key] for name, key in keys.items() if key in feeds}
    if strays:
        _arrays(graph, fed)  # If the feeds are wrong as well, that error is all that needs saying.
        ignored, known = (", ".join(map(repr, names)) for names in (strays, keys))
        message = f"ignoring the feed for {ignored}: the graph's inputs are {known or 'none'}"
        warnings.warn(message, stacklevel=3)
    return fed


def run_on(graph: Graph, feeds: Mapping[str, Any]) -> list[Array]:
    """As `evaluate`, for `feeds` that are known to have each input's name."""
    require_intact_weights(graph)
    # Copies, since a result may be a view of a weight or of a feed.
    return [np.array(result, order="C") for result in run_graph(graph, _arrays(graph, feeds))]


def _arrays(graph: Graph, feeds: Mapping[str, Any]) -> list[Array]:
    """The feeds in the inputs' order and dtypes. Their sizes must agree with the inputs'."""
    sizes: dict[Dim, int] = {}
    feeds = {**{name: default.array for name, default in graph._defaults.items()}, **feeds}
    arrays = [_checked(name, feeds[name], x.facts, sizes) for name, x in graph.inputs.items()]
    _check_computed_sizes(sizes)
    return arrays


def _check_computed_sizes(sizes: Mapping[Dim, int]) -> None:
    """An input's size such as 2*n must agree with the n of the other inputs."""
    named = {size.atom: n for size, n in sizes.items() if isinstance(size, Expr)}
    for size, actual in sizes.items():
        if all(symbol in named for symbol in symbols(size)):
            values = {symbol: named[symbol] for symbol in symbols(size)}
            with contextlib.suppress(ZeroDivisionError):
                if substitute(size, values) == actual:
                    continue
            given = ", ".join(f"{symbol} is {n}" for symbol, n in values.items())
            raise CanonError(f"a size of {size} was fed {actual}, and {given}")


def _checked(name: str, feed: Any, facts: Facts, sizes: dict[Dim, int]) -> Array:
    if isinstance(facts.dtype, Carried):  # Only the op that takes it can tell whether it is right.
        return as_carried(feed)
    try:
        given = np.asarray(feed)
    except ValueError as error:
        raise CanonError(f"the feed for input {name!r} is not an array: {error}") from None
    fault = f"input {name!r} is {facts} but was fed {given.dtype}{list(given.shape)}"
    if given.dtype.kind not in "biuf" and given.dtype not in FLOATS:
        raise CanonError(fault)
    with np.errstate(all="ignore"):
        array = given.astype(facts.dtype, copy=False)
    if array.dtype not in FLOATS and not np.array_equal(array, given):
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
