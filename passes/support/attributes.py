"""Ops that differ from another in a few attributes."""

from __future__ import annotations

from typing import Any

from canon import Op


def with_attributes(op: Op, **changes: Any) -> Op:
    """`op` with other values for some of its attributes."""
    return type(op)(**op.attributes | changes)
