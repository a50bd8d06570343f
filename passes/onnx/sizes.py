"""Operands that hold sizes.

An ONNX op gives a meaning to 0, to negative numbers and to bounds out of range, which a canonical
op leaves to the arithmetic before it. On known sizes that arithmetic folds away. On fed ones it
would stay in the model, so there the op is carried.
"""

from __future__ import annotations

from canon import Value, ops
from canon.ops import Size

from ..support.queries import holds_sizes


def known_sizes(x: Value) -> list[Size]:
    """The elements of `x`. It waits until each is known, as a number or a symbolic size."""
    return ops.entries(x) if holds_sizes(x) else list(x.ints)
