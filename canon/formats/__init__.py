"""Loading and saving, by the kind of file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import text
from ..errors import CanonError
from ..files import Draft, drafting
from ..ir import Graph
from ..ir.weights import require_intact_weights
from ..memory import few_collections
from ..rewrite.engine.discovery import installed
from ..view.dot import to_dot
from .binding import Request, bound_graph
from .registry import FORMATS, Format, suffix_of
from .registry import register_format as register_format


@few_collections()
def load(
    path: str | os.PathLike[str],
    *,
    inputs: Mapping[str, Sequence[int | str | None] | None] | None = None,
    outputs: Sequence[str] | None = None,
    constants: Mapping[str, Any] | None = None,
    signature: str | None = None,
    tags: Sequence[str] | None = None,
) -> Graph:
    """Read an ONNX model, a TensorFlow GraphDef or SavedModel, .canon, or a registered format.

    `inputs` gives shapes to inputs, or cuts the graph at other tensors: a size is a number, a name
    or None. `outputs` defaults to the graph's sinks. `constants` binds inputs to values.
    `signature` and `tags` choose within a SavedModel.
    """
    installed()  # Other packages may define formats, and ops that the file uses.
    outputs = [outputs] if isinstance(outputs, str) else outputs
    request = Request(inputs or {}, outputs, constants or {}, signature, tags)
    # TensorFlow's files have no suffix of their own, and a SavedModel is a folder.
    known = None if os.path.isdir(path) else FORMATS.get(suffix_of(path))
    return (known.read if known and known.read else _read_tensorflow)(Path(path), request)


@few_collections()
def save(graph: Graph, path: str | os.PathLike[str], *, opset: int | None = None) -> None:
    """Write `graph` as .onnx, which cannot hold ops that wait to be lowered, as .canon or as .dot.

    The file is written whole or not at all. `opset` is ONNX's, from 11 up; by default a model that
    was read from ONNX keeps its own.
    """
    with saving(graph, path, opset):
        pass


@contextmanager
def saving(graph: Graph, path: str | os.PathLike[str], opset: int | None) -> Iterator[Draft]:
    """Write `graph` into a draft, which the block may try before it goes to `path`."""
    write = format_to_write(path).write
    assert write is not None
    require_intact_weights(graph)
    with drafting(Path(path)) as draft:
        write(graph, draft, opset)
        require_intact_weights(graph)  # Again, since a large model takes a while to write.
        yield draft


def format_to_write(path: str | os.PathLike[str]) -> Format:
    installed()
    writable = {suffix: known for suffix, known in FORMATS.items() if known.write}
    if suffix_of(path) not in writable:
        *others, last = writable
        raise CanonError(f"cannot write {path}: the name must end in {', '.join(others)} or {last}")
    return writable[suffix_of(path)]


def _read_text(path: Path, request: Request) -> Graph:
    graph = text.read(path)
    try:
        return bound_graph(graph, request)
    except CanonError as error:
        raise CanonError(f"{path}: {error}") from None


def _read_tensorflow(path: Path, request: Request) -> Graph:
    from . import tensorflow  # protobuf is imported only when it is needed.

    return tensorflow.read(path, request)


def _read_onnx(path: Path, request: Request) -> Graph:
    from .onnx.read import read  # So is onnx, which takes a second.

    return read(path, request)


def _write_onnx(graph: Graph, draft: Draft, opset: int | None) -> None:
    from .onnx.write import write

    write(graph, draft, opset)


def _write_dot(graph: Graph, draft: Draft, opset: int | None) -> None:
    draft.file.write_bytes(to_dot(graph).encode())


FORMATS[".onnx"] = Format(_read_onnx, _write_onnx, carries=True)
FORMATS[".canon"] = Format(_read_text, lambda graph, draft, _: text.write(graph, draft), True)
FORMATS[".dot"] = Format(write=_write_dot, any_graph=True)
