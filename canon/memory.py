"""Keeps Python's cycle collector from walking a large graph again and again."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = (500_000, 20, 100)


@contextmanager
def few_collections() -> Iterator[None]:
    """Collect seldom. Not never: a node and its results are a cycle, so dead nodes need it."""
    before = gc.get_threshold()
    if not 0 < before[0] < _THRESHOLDS[0]:  # Turned off, or already done further out.
        yield
        return
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
