"""Reads the tensors of a checkpoint: a sorted table for an index, and shards of raw data."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from google.protobuf.message import DecodeError

from ....errors import CanonError, require
from ....files import contents
from ....ir import Array
from ...other_files import refuse_other_files
from ...wire import read_varint
from .. import limits
from ..schema import MESSAGES, type_name
from ..tensors import from_bytes, static_shape, to_dtype

_FOOTER = 48
_MAGIC = bytes.fromhex("57fb808b247547db")
_KEY_BYTES = 2**28


class Checkpoint:
    """The files `prefix.index` and `prefix.data-*`. No name in them is ever used as a path."""

    def __init__(self, prefix: Path) -> None:
        self._prefix = prefix
        self._index = Path(f"{prefix}.index")
        self._shards: dict[Path, memoryview] = {}
        self._assembled: dict[bytes, Array] = {}
        self._assembled_bytes = 0
        data = contents(self._index)
        refuse_other_files(self._index, data)
        try:
            rows = _table(data)
            self._header = MESSAGES["BundleHeaderProto"].FromString(rows.pop(b""))
            self._entries = {k: MESSAGES["BundleEntryProto"].FromString(v) for k, v in rows.items()}
        except (DecodeError, KeyError, struct.error) as error:
            cause = error if isinstance(error, DecodeError) else "it is no checkpoint's index"
            raise CanonError(f"{self._index} is cut short or damaged: {cause}") from None
        require(not self._header.endianness, f"{self._index} is big-endian, which is not supported")

    def tensor(self, key: bytes) -> Array:
        entry = self._entry(key)
        if not entry.slices:
            return self._stored(entry)
        if key not in self._assembled:
            self._assembled[key] = self._assemble(key, entry)
        return self._assembled[key]

    def string(self, key: bytes) -> memoryview:
        """A string scalar. It is stored as its length, a checksum of that, and its bytes."""
        entry = self._entry(key)
        path, content = self._content(entry)
        try:
            length, at = read_varint(content, 0)
        except DecodeError:
            length = at = 0
        # The entry's checksum takes the length as four bytes.
        self._verify(path, entry, content, struct.pack("<I", length % 2**32) + content[at:])
        return content[at + 4 :]

    def _entry(self, key: bytes) -> Any:
        if key not in self._entries:
            raise CanonError(f"{self._index} has no tensor {key.decode(errors='replace')!r}")
        return self._entries[key]

    def _stored(self, entry: Any) -> Array:
        dtype = to_dtype(type_name(entry.dtype))
        shape = static_shape(entry.shape, dtype, 2**62)
        path, content = self._content(entry)
        self._verify(path, entry, content, content)
        return from_bytes(content, dtype, shape)

    def _content(self, entry: Any) -> tuple[Path, memoryview]:
        """The shard of an entry, and its bytes there."""
        path = Path(f"{self._prefix}.data-{entry.shard_id:05}-of-{self._header.num_shards:05}")
        if path not in self._shards:
            self._shards[path] = contents(path)
        return path, self._shards[path][max(entry.offset, 0) :][: entry.size]

    def _verify(
        self, path: Path, entry: Any, content: memoryview, summed: bytes | memoryview
    ) -> None:
        if len(content) != entry.size or _checksum(summed) != entry.crc32c:
            refuse_other_files(path, self._shards[path])
            fault = "cut short" if len(content) < entry.size else "damaged: a checksum is wrong"
            raise CanonError(f"{path} is {fault}; copy the model again")

    def _assemble(self, key: bytes, entry: Any) -> Array:
        """A tensor that was saved in slices: a partitioned variable, or one split over shards."""
        dtype = to_dtype(type_name(entry.dtype))
        shape = static_shape(entry.shape, dtype, 2**62)
        boxes = [
            tuple((e.start, e.length if e.HasField("length") else -1) for e in part.extent)
            for part in entry.slices
        ]
        pieces = [self._stored(self._entry(_slice_key(key, box))) for box in boxes]
        fault = f"{self._index} is damaged: the slices of a tensor do not make it up"
        require(sum(piece.size for piece in pieces) == math.prod(shape), fault)
        # Slices could share their bytes, and so ask for more memory than the files hold.
        self._assembled_bytes += math.prod(shape) * dtype.itemsize
        require(self._assembled_bytes <= sum(map(len, self._shards.values())), fault)
        whole, filled = np.empty(shape, dtype), np.zeros(shape, bool)
        for box, piece in zip(boxes, pieces, strict=True):
            require(len(box) == len(shape), fault)
            where: Any = (*[slice(start, None if n < 0 else start + n) for start, n in box], ...)
            require(whole[where].shape == piece.shape and piece.dtype == dtype, fault)
            whole[where], filled[where] = piece, True
        require(filled.all(), fault)
        whole.flags.writeable = False
        return whole


def _checksum(data: bytes | memoryview) -> int:
    """CRC-32C, rotated and offset as TensorFlow stores it."""
    crc: int = google_crc32c.value(np.frombuffer(data, np.uint8))
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def _table(data: memoryview) -> dict[bytes, bytes]:
    if len(data) < _FOOTER or data[-len(_MAGIC) :] != _MAGIC:
        raise DecodeError("its footer is missing")
    at = len(data) - _FOOTER
    for _ in range(2):  # Past the handle of a block that TensorFlow leaves empty.
        at = read_varint(data, at)[1]
    rows: dict[bytes, bytes] = {}
    room = _KEY_BYTES
    for _, handle in _block(data, data[at:]):
        for key, value in _block(data, handle):
            room -= len(key)
            if room < 0 or key in rows:
                raise DecodeError("its keys repeat or are too long")
            rows[key] = bytes(value)
    return rows


def _block(data: memoryview, handle: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The rows of a block. Each key is stored as what it adds to a prefix of the one before."""
    offset, at = read_varint(handle, 0)
    size = read_varint(handle, at)[0]
    block = data[offset : offset + size + 5]
    if len(block) != size + 5 or size < 4:
        raise DecodeError("a block lies outside it")
    restarts, compression, checksum = struct.unpack("<IBI", block[-9:])
    if _checksum(block[:-4]) != checksum:
        raise DecodeError("a checksum is wrong")
    if compression:
        raise DecodeError("a block is compressed")
    key, at = b"", 0
    while at < size - 4 * (restarts + 1):
        shared, at = read_varint(block, at)
        added, at = read_varint(block, at)
        length, at = read_varint(block, at)
        key = key[:shared] + block[at : at + added]
        at += added + length
        yield key, block[at - length : at]


def _slice_key(name: bytes, box: Sequence[tuple[int, int]]) -> bytes:
    """The key of one slice, in the encoding by which keys sort as their numbers do."""
    require(len(box) <= limits.RANK, f"a slice has a rank over the limit of {limits.RANK}")
    escaped = b"".join({0: b"\0\xff", 255: b"\xff\0"}.get(byte, bytes([byte])) for byte in name)
    key = b"\0" + escaped + b"\0\1" + (bytes([1, len(box)]) if box else b"\0")
    for number in [number for extent in box for number in extent]:
        width = max(number, ~number).bit_length() // 7 + 1
        key += ((number % 256**width) ^ ((2**width - 1) << 7 * width)).to_bytes(width, "big")
    return key
