"""Look-up in the tables by which one rule lowers a family of ops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from canon import Op

T = TypeVar("T")


def entry(table: Mapping[Any, T], op: Op) -> T:
    """The entry for the class of `op` or its nearest base, since patterns match subclasses."""
    return next(table[kind] for kind in type(op).__mro__ if kind in table)
