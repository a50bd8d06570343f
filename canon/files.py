"""Writes files whole or not at all."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import CanonError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    target = path.resolve()
    scratch = target.with_name(f".canon-{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise CanonError(f"cannot write {path}: it is not a regular file")
        try:
            with open(scratch, "xb") as file:
                yield file
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise CanonError(f"cannot write {path}: {error.strerror}") from None
