"""The guard of a lowering whose parts would be written as more nodes than the op was."""

from __future__ import annotations

from canon import CanonError, Value


def require_folding(*operands: Value | None, unless: bool = False) -> None:
    """Decline unless the operands are constants, so that the parts fold.

    `unless` is the condition under which the export selects the op again.
    """
    if not unless and not all(x is None or x.constant for x in operands):
        raise CanonError("its parts would be more nodes")
