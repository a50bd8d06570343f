"""The arrays that a case is run on: those that it was built with, and others like them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...ir import Array
from ...ir.draw import Need
from .case import Term
from .choices import Choices
from .contents import FLAVOURS, ORDINARY, POOL

if TYPE_CHECKING:
    from .builder import Builder

Inputs = Mapping[str, tuple[Term, Need]]


def feeds_for(builder: Builder, inputs: Inputs, count: int) -> list[dict[str, Array]]:
    """Up to `count` sets of arrays. If that is several, and sizes are hidden, two more."""
    sets = [{name: term.array for name, (term, _) in inputs.items()}]
    if any(need.values is None and term.array.size for term, need in inputs.values()):
        sets += [_refilled(builder, inputs, f"feed{k}", False) for k in range(1, count)]
    if count > 1 and not all(term.value.facts.static for term, _ in inputs.values()):
        sets += [_refilled(builder, inputs, f"feed size{k}", True) for k in range(2)]
    return sets


def _refilled(builder: Builder, inputs: Inputs, scope: str, resize: bool) -> dict[str, Array]:
    """Other arrays for `inputs`, all of one flavour, and perhaps with other hidden sizes."""
    choices, arrays = builder.choices, {}
    flavour = choices.below(scope, "flavour", len(FLAVOURS) if builder.special else ORDINARY)
    for name, (term, need) in inputs.items():
        arrays[name] = array = term.array
        if need.values is None:
            start = choices.below(scope, f"at {name}", POOL)
            shape = _resized(choices, term, scope) if resize else array.shape
            # Such as a row that is all zeros, or all masked out.
            drawn = () if choices.chance(scope, f"splat {name}", 8) else shape
            filling = builder.leaves.flavoured(need, array.dtype, drawn, flavour, start)
            arrays[name] = np.full(shape, filling)
    return arrays


def _resized(choices: Choices, term: Term, scope: str) -> list[int]:
    dims = term.value.facts.shape
    if dims is None:
        way = choices.below(scope, f"{term.value.node.name} rank", 4)
        shape = list(term.array.shape)
        return (shape, shape[1:], [1, *shape], [])[way]
    return [
        size
        if isinstance(dim, int)
        else (size, 1, 0, size + 1)[choices.weighted(scope, f"size {dim}", (5, 4, 1, 1))]
        for dim, size in zip(dims, term.array.shape, strict=True)
    ]
