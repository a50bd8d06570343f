"""A .canon file, and the file of weights beside it."""

from __future__ import annotations

import os
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..errors import CanonError
from ..files import Draft, undisturbed
from ..ir import Array, Graph, Tensor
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
                weights.writelines(tensor.buffers())


def read(path: Path) -> Graph:
    try:
        return _parse(path)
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
