"""Turns a file into a protobuf message, or says what the file is instead."""

from __future__ import annotations

import mmap
import re
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from ...errors import CanonError
from ...files import contents
from ..other_files import refuse_other_files
from ..wire import Payloads, without_payloads
from .schema import MESSAGES

_TENSOR = MESSAGES["TensorProto"]
# Packed floats lie in the file just as tensor_content does.
_PAYLOADS = Payloads(
    _TENSOR.DESCRIPTOR,
    ("tensor_content", "float_val", "double_val"),
    lambda *span: _TENSOR(canon_span=span).SerializeToString(),
)
_TEXT_SUFFIXES = (".pbtxt", ".pbtext", ".prototxt", ".txtpb", ".textproto", ".txt")
# Frozen graphs are often called saved_model.pb, and SavedModels renamed. The first field tells.
_FIRST_BYTES = {0x08: "SavedModel", 0x0A: "GraphDef"}
_ONNX = rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]"


def read_message(path: Path, kind: str) -> tuple[Any, memoryview]:
    """The message in `path`, likely of type `kind`, and the bytes that hold its large tensors."""
    data = contents(path)
    if not data:
        raise CanonError(f"{path} is empty")
    refuse_other_files(path, data)
    if re.match(_ONNX, data[:3]):
        raise CanonError(f"{path} is an ONNX model; its name must end in .onnx")
    if path.suffix.lower() in _TEXT_SUFFIXES:
        message = MESSAGES[kind]()
        _parse_text(path, data, message)
        return message, memoryview(b"")
    message = MESSAGES[_FIRST_BYTES.get(data[0], kind)]()
    try:
        mapped = isinstance(data.obj, mmap.mmap)
        message.ParseFromString(
            without_payloads(data, message.DESCRIPTOR, _PAYLOADS) if mapped else data
        )
    except DecodeError:
        raise CanonError(
            f"{path} is cut short, damaged or not a binary TensorFlow {kind}; "
            "if it is text, its name must end in .pbtxt"
        ) from None
    message.DiscardUnknownFields()
    return message, data


def _parse_text(path: Path, data: memoryview, message: Any) -> None:
    from google.protobuf import text_format  # Slow to import, and most models are binary.

    try:
        text_format.Parse(str(data, "utf-8-sig"), message, allow_unknown_field=True)
    except UnicodeDecodeError as error:
        line = bytes(data[: error.start]).count(b"\n") + 1
        raise CanonError(
            f"{path}, line {line}: not UTF-8 text; if it is binary, its name must end in .pb"
        ) from None
    except text_format.ParseError as error:
        place = f", line {error.GetLine()}" if error.GetLine() else ""
        cause = re.sub(r"^\d+:\d+ : ('.*': )?", "", str(error))[:200]
        raise CanonError(f"{path}{place}: {cause}") from None
    except (ValueError, RecursionError) as error:
        raise CanonError(f"{path} is not a text {message.DESCRIPTOR.name}: {error}") from None
