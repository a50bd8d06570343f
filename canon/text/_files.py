"""A .canon file, and the file of weights beside it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CanonError, require, unknown_name
from ..files import Draft, undisturbed
from ..ir import Array, Graph, Node, Tensor, Value, const, placeholder
from ._parser import Parser
from ._printer import Printer

_ALIGNMENT = 64
_WEIGHTS = ".weights"


def write(graph: Graph, draft: Draft) -> None:
    offsets: dict[Tensor, int] = {}
    end = 0

    def store(tensor: Tensor) -> int:
        nonlocal end
        if tensor not in offsets:
            offsets[tensor] = end + -end % _ALIGNMENT
            end = offsets[tensor] + tensor.array.nbytes
        return offsets[tensor]

    draft.file.write_bytes(Printer(store).text(graph).encode())
    if offsets:
        with draft.companion(_WEIGHTS).open("wb") as weights:
            for tensor, offset in offsets.items():
                weights.seek(offset)
                weights.writelines(chunk.data for chunk in tensor.chunks())


def read(
    path: Path,
    inputs: Mapping[str, Sequence[int | str | None] | None],
    outputs: Sequence[str] | None,
    constants: Mapping[str, Any],
) -> Graph:
    try:
        graph = _parse(path)
        return _specialise(graph, inputs, outputs, constants)
    except OSError as error:
        raise CanonError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CanonError(f"{path}: it is not UTF-8 text") from None
    except CanonError as error:
        raise CanonError(f"{path}: {error}") from None


def _parse(path: Path) -> Graph:
    target = Path(os.path.realpath(path))
    # `write` puts the weights beside the file that a link leads to. But a cache may hold a link for
    # each of the two, and older files have them beside the link. The digests tell which are right.
    places = [Path(f"{file}{_WEIGHTS}") for file in dict.fromkeys([target, path.absolute()])]
    errors = []
    with undisturbed(target.parent):
        text = path.read_text("utf-8-sig")
        for place in [place for place in places if place.exists()] or places[:1]:
            try:
                return Parser(cache(partial(_weights, place))).parse(text)
            except CanonError as error:
                errors.append(error)
    raise errors[0]


def _weights(path: Path) -> Array:
    """A copy and not a map, so the graph outlives the file. The digests read it all anyway."""
    try:
        return np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise CanonError(f"cannot read the weights, {path}: {error.strerror}") from None


def _specialise(
    graph: Graph,
    shapes: Mapping[str, Sequence[int | str | None] | None],
    outputs: Sequence[str] | None,
    constants: Mapping[str, Any],
) -> Graph:
    """`graph` with some inputs given shapes or values, and perhaps only some of its outputs."""
    if not shapes and not constants and outputs is None:
        return graph
    bound = {name: Node(old.op, name=name).results[0] for name, old in graph.inputs.items()}
    for given in (*shapes, *constants):
        name = _find("input", given, graph.inputs)
        old = graph.inputs[name]
        if given in constants:
            bound[name] = const(constants[given], old.dtype)
        elif shapes[given] is not None:
            bound[name] = placeholder(name, old.dtype, shapes[given])
        new = bound[name].facts
        require(not new.contradicts(old.facts), f"input {name!r} is {old.facts}, not {new}")
    results = dict(zip(graph.outputs, graph.inline(list(bound.values())), strict=True))
    names = results if outputs is None else [_find("output", name, results) for name in outputs]
    inputs = [value for value in bound.values() if not value.constant]
    return Graph(inputs, {name: results[name] for name in names})


def _find(kind: str, name: str, known: Mapping[str, Value]) -> str:
    for spelling in (name, name.removesuffix(":0"), f"{name}:0"):
        if spelling in known:
            return spelling
    raise unknown_name(kind, name, known)
