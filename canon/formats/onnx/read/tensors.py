"""Decodes TensorProtos. Large ones stay views of the model's file, or of its external data."""

from __future__ import annotations

import math
import os
from collections.abc import Sized
from pathlib import Path

import numpy as np
import onnx

from .... import ops
from ....dialects.onnx import Stored
from ....dialects.onnx._types import element_type
from ....errors import CanonError, require
from ....files import contents
from ....ir import Array, Const, Node, Value, const
from ....ir.dtype import BOOL, INT64, Carried
from ...binding import MAX_RANK

IN_THE_MODEL = "#model"
"""The location of a tensor that lies in the model's own file. ONNX keeps # for such uses."""


class Tensors:
    """The tensors of the model at `path`, whose bytes are `data`."""

    def __init__(self, data: memoryview, path: Path) -> None:
        self._files, self._path = {IN_THE_MODEL: data}, path

    def value(self, proto: onnx.TensorProto, name: str) -> Value:
        """A constant, which is `Stored` if canon does not compute with its type."""
        try:
            if isinstance(element_type(proto.data_type), Carried):
                data, header = self._bytes(proto), _without_bytes(proto)
                _require_enough(header, len(data))
                header.ClearField("name")
                op = Stored(header=header.SerializeToString(), data=np.frombuffer(data, np.uint8))
                return Node(op, name=name).results[0]
            return Node(Const(value=self.array(proto)), name=name).results[0]
        except CanonError as error:
            raise CanonError(f"tensor {name!r}: {error}") from None

    def sparse_value(self, proto: onnx.SparseTensorProto, name: str) -> Value:
        """Its elements scattered into zeros, so that the weights stay as small as they are."""
        values, indices = self.array(proto.values), self.array(proto.indices)
        shape = tuple(proto.dims)
        try:
            columns = np.unravel_index(indices, shape) if indices.ndim == 1 else tuple(indices.T)
            np.ravel_multi_index(columns, shape)  # It refuses an index that is out of range.
        except (ValueError, TypeError) as error:
            raise CanonError(f"sparse tensor {name!r}: {error}") from None
        zeros = ops.broadcast(const(0, values.dtype), shape)
        operands = [zeros, const(np.stack(columns, 1), INT64), const(values)]
        return Node(ops.ScatterNd(), operands, name).results[0]

    def array(self, proto: onnx.TensorProto) -> Array:
        dtype, shape = element_type(proto.data_type), tuple(proto.dims)
        if isinstance(dtype, Carried):
            raise CanonError(f"canon does not compute with {dtype}")
        require(len(shape) <= MAX_RANK, f"a rank of {len(shape)} is over the limit of {MAX_RANK}")
        # Even with no elements, numpy refuses sizes whose product overflows.
        if min(shape, default=0) < 0 or math.prod(n or 1 for n in shape) >= 2**59:
            raise CanonError(f"{list(shape)} is no valid shape")
        if not (data := self._bytes(proto)):
            try:
                return np.asarray(onnx.numpy_helper.to_array(_without_bytes(proto)))
            except ValueError:
                raise CanonError(f"its values do not fill {dtype}{list(shape)}") from None
        if len(data) != (wanted := math.prod(shape) * dtype.itemsize):
            raise CanonError(f"{dtype}{list(shape)} takes {wanted} bytes, but it has {len(data)}")
        array = np.frombuffer(data, dtype).reshape(shape)
        return np.asarray(array.view(np.uint8) != 0) if dtype == BOOL else array

    def whole(self, proto: onnx.TensorProto) -> onnx.TensorProto:
        """`proto` with its bytes in it."""
        data, copy = self._bytes(proto), _without_bytes(proto)
        if data:
            copy.raw_data = bytes(data)
        return copy

    def _bytes(self, proto: onnx.TensorProto) -> memoryview:
        """Its raw data; none if its values are in a list."""
        place = {entry.key: entry.value for entry in proto.external_data}
        location = place.get("location", "")
        # A file may spell out the default location after the payload, and so undo its span's.
        if proto.data_location != proto.EXTERNAL and location != IN_THE_MODEL:
            return memoryview(proto.raw_data)
        if location not in self._files:
            self._files[location] = contents(self._external(location))
        data = self._files[location]
        offset, length = place.get("offset", "0"), place.get("length")
        if not all(n.isascii() and n.isdigit() and len(n) < 20 for n in (offset, length or "0")):
            raise CanonError(f"its external data has the offset {offset!r} and length {length!r}")
        end = int(offset) + int(length) if length else len(data)
        require(int(offset) <= end <= len(data), f"it lies past the end of {location!r}")
        return data[int(offset) : end]

    def _external(self, location: str) -> Path:
        """A file of external data. A model may name only what lies in its own folder."""
        relative = Path(location)
        if not location or "\0" in location or relative.anchor or ".." in relative.parts:
            raise CanonError(f"its external data, {location!r}, is not within the model's folder")
        # A cache may hold a link for each file. Else the data lies beside the link's target.
        folders = [self._path.absolute().parent, self._path.resolve().parent]
        file = next((f / relative for f in folders if os.path.exists(f / relative)), None)
        if file is None:
            raise CanonError(f"its external data, {location!r}, is missing beside the model")
        if not any(file.resolve().is_relative_to(folder.resolve()) for folder in folders):
            raise CanonError(f"its external data, {location!r}, links out of the model's folder")
        return file


def _require_enough(header: onnx.TensorProto, length: int) -> None:
    """A check that needs no carried type's width: none takes less than two bits, or one entry."""
    lists: tuple[Sized, ...] = (
        header.float_data,
        header.double_data,
        header.int32_data,
        header.string_data,
    )
    count, most = math.prod(header.dims), 4 * (length or sum(len(values) for values in lists))
    if min(header.dims, default=0) < 0 or count > most:
        raise CanonError(f"it claims {count} elements, but it has {length} bytes")


def _without_bytes(proto: onnx.TensorProto) -> onnx.TensorProto:
    copy = onnx.TensorProto()
    copy.CopyFrom(proto)
    copy.ClearField("raw_data")
    copy.ClearField("external_data")
    copy.ClearField("data_location")
    return copy
