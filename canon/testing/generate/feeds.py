"""The arrays that a case is run on, beyond those that it was built with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...ir import Array
from ...ir.draw import Need
from . import labels
from .case import Term
from .choices import Choices
from .contents import POOL
from .labels import FEED, Flavour

if TYPE_CHECKING:
    from .builder import Builder

Inputs = Mapping[str, tuple[Term, Need]]


def further_feeds(
    builder: Builder, inputs: Inputs, scope: str, *, alike: int, resized: int
) -> Iterator[dict[str, Array]]:
    """So many sets of arrays with the same shapes and, if any size is hidden, with other sizes."""
    if any(need.values is None and term.array.size for term, need in inputs.values()):
        for k in range(alike):
            yield other_feeds(builder, inputs, f"{scope} {k}", resize=False)
    if not all(term.value.facts.static for term, _ in inputs.values()):
        for k in range(resized):
            yield other_feeds(builder, inputs, f"{scope} size {k}", resize=True)


def other_feeds(builder: Builder, inputs: Inputs, scope: str, *, resize: bool) -> dict[str, Array]:
    """Other arrays for `inputs`, all of one flavour, and perhaps with other hidden sizes."""
    choices, scope, arrays = builder.choices, f"{FEED} {scope}", {}
    flavours = len(Flavour) if builder.special else Flavour.SPECIAL
    flavour = choices.among(scope, Flavour, (1,) * flavours)
    for name, (term, need) in inputs.items():
        arrays[name] = array = term.array
        if need.values is None:
            start = choices.below(scope, f"{labels.START} {name}", POOL)
            shape = _resized(choices, term, scope) if resize else array.shape
            # Such as a row that is all zeros, or all masked out.
            splat = choices.chance(scope, f"splat {name}", 8)
            drawn = builder.leaves.flavoured(
                need, array.dtype, () if splat else shape, flavour, start
            )
            arrays[name] = np.full(shape, drawn) if splat else drawn
    return arrays


def _resized(choices: Choices, term: Term, scope: str) -> list[int]:
    dims, shape = term.value.facts.shape, list(term.array.shape)
    if dims is None:
        return choices.pick(
            scope, f"{term.value.node.name} rank", (shape, shape[1:], [1, *shape], [])
        )
    # The label is the size's name, so it changes alike in all the inputs that have it.
    return [
        size
        if isinstance(dim, int)
        else (size, 1, 0, size + 1)[choices.weighted(scope, f"size {dim}", (5, 4, 1, 1))]
        for dim, size in zip(dims, shape, strict=True)
    ]
