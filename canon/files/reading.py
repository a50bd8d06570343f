"""Reads a file's bytes: a small file whole, a large one by mapping it."""

from __future__ import annotations

import contextlib
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import CanonError

MAPPED_FROM = 2**24
"""A smaller file is read whole, which is quicker, and its graph outlives any change to it."""

# Each map that is still in use, with its file and that file's status when it was mapped.
_MAPS: WeakKeyDictionary[mmap.mmap, tuple[Path, os.stat_result]] = WeakKeyDictionary()


def contents(path: Path) -> memoryview:
    """The bytes of a file, read-only."""
    try:
        status = path.stat()
        if not path.is_file():
            raise CanonError(f"cannot read {path}: it is not a regular file")
        with path.open("rb") as file:
            if status.st_size < MAPPED_FROM:
                return memoryview(file.read())
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            _MAPS[mapped] = path.resolve(), status
            return memoryview(mapped)
    except (OSError, ValueError) as error:
        raise CanonError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def changed_file(arrays: Iterable[object]) -> Path | None:
    """A file that one of `arrays` is a view of, and that was written to after it was mapped.

    Such a view shows the new bytes, and reading it past the file's new end kills the process.
    `arrays` is consumed only if some mapped file has changed.
    """
    changed = [
        (np.frombuffer(mapped, np.uint8), path)
        for mapped, (path, status) in list(_MAPS.items())
        if _was_written(path, status)
    ]
    for array in arrays if changed else ():
        for whole, path in changed:
            if np.may_share_memory(array, whole):  # This compares addresses, and reads nothing.
                return path
    return None


def _was_written(path: Path, then: os.stat_result) -> bool:
    # A file that was deleted, or replaced by another of its name, lives on in the map as it was.
    with contextlib.suppress(OSError):
        now = path.stat()
        differs = (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)
        return differs and os.path.samestat(now, then)
    return False
