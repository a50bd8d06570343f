"""Saves the CPU time that importing numpy and networkx would waste."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from .memory import few_collections

_SPIN = "OPENBLAS_THREAD_TIMEOUT"


@contextmanager
def brief_spinning() -> Iterator[None]:
    """If numpy is first imported within, its idle BLAS threads sleep after 2**22 cycles.

    They start with numpy, one for each further core, and by default each spins for a tenth of a
    second. OpenBLAS reads the variable once, so it need not stay set. A user's own value is kept.
    """
    if _SPIN in os.environ:
        yield
        return
    os.environ[_SPIN] = "22"
    try:
        yield
    finally:
        del os.environ[_SPIN]


@contextmanager
def no_garbage() -> Iterator[None]:
    """What is made within is here to stay, so the collector takes it for old without a look."""
    with few_collections():
        yield
        if not gc.get_freeze_count():  # Or this would thaw what the program has frozen.
            gc.freeze()
            gc.unfreeze()
