"""Immutable tensors, compared bit for bit."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..files import changed_file
from .dtype import Array, as_dtype

_SAMPLE = 64
_CHUNK = 1 << 20


class Tensor:
    """The contents of a constant.

    A read-only array is kept as it is, so a view of a mapped file, a transposed view or a
    broadcast scalar costs no memory. A writeable or small array is copied.
    """

    def __init__(self, values: Any) -> None:
        array = np.asarray(values)
        as_dtype(array.dtype)
        if array.flags.writeable or array.size <= _SAMPLE:
            array = array.copy()
            array.flags.writeable = False
        self.array: Array = array
        # Hashing reads the first elements only, so that weights stay on disk until they are needed.
        first = array if array.size <= _SAMPLE else array.flat[:_SAMPLE]
        self._sample = (array.dtype, array.shape, first.tobytes())
        self._hash = hash(self._sample)

    def chunks(self) -> Iterator[Array]:
        """The elements in row-major order, as contiguous vectors of a bounded size."""
        parts = [self.array]
        while parts:
            part = parts.pop()
            if part.size <= _CHUNK:
                yield np.ascontiguousarray(part).reshape(-1)
            elif len(part) == 1:
                parts.append(part[0])
            else:
                parts += [part[len(part) // 2 :], part[: len(part) // 2]]

    def buffers(self) -> Iterator[memoryview]:
        """The bytes of the `chunks`. An array of bfloat16 has no buffer of its own."""
        return (chunk.view(np.uint8).data for chunk in self.chunks())

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the dtype, the shape and the elements."""
        sha = hashlib.sha256(f"{self.array.dtype.name}{self.array.shape}".encode())
        for buffer in self.buffers():
            sha.update(buffer)
        return sha.hexdigest()

    @cached_property
    def splat(self) -> Any:
        """The value that every element has, bit for bit, or None."""
        sample, width = self._sample[2], self.array.itemsize
        if not sample or sample != sample[:width] * (len(sample) // width):
            return None
        if self.array.size > _SAMPLE and any(self.array.strides):
            bits = np.frombuffer(sample, f"u{width}")[0]
            if not all((chunk.view(f"u{width}") == bits).all() for chunk in self.chunks()):
                return None
        return self.array.flat[0]

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tensor) or self._sample != other._sample:
            return False
        if self is other or self.array.size <= _SAMPLE:
            return True
        if changed_file([self.array, other.array]):
            return False  # Equal ops are one object, and a fresh load must not get the stale one.
        if self.splat is not None or other.splat is not None:
            return self.splat is not None and other.splat is not None
        return self.digest == other.digest

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self.array,)

    def __repr__(self) -> str:
        head = f"{self.array.dtype.name}{list(self.array.shape)}"
        return f"{head} {self.array.tolist()}" if self.array.size <= 8 else head
