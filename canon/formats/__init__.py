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
from ..ir.memory import few_collections
from ..ir.weights import require_intact_weights
from ..rewrite.engine.discovery import installed
from ..view.dot import to_dot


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
    """Read a TensorFlow GraphDef (.pb, .pbtxt), a SavedModel, or a .canon file.

    `inputs` gives shapes to inputs, or cuts the graph at other tensors: a size is a number, a name
    or None. `outputs` defaults to the graph's sinks. `constants` binds inputs to values.
    `signature` and `tags` choose within a SavedModel.
    """
    path = Path(path)
    installed()  # Other packages may define ops that the file uses.
    if path.suffix.lower() == ".canon":
        if signature or tags:
            raise CanonError(f"{path}: only a SavedModel has signatures and tags")
        return text.read(path, inputs or {}, outputs, constants or {})
    from . import tensorflow  # protobuf is imported only when it is needed.

    return tensorflow.read(path, inputs or {}, outputs, constants or {}, signature, tags)


@few_collections()
def save(graph: Graph, path: str | os.PathLike[str], *, opset: int | None = None) -> None:
    """Write `graph` as .onnx, which only a canonical graph can be, as .canon text, or as .dot.

    The file is written whole or not at all. `opset` is ONNX's, from 17 up.
    """
    with saving(graph, path, opset):
        pass


@contextmanager
def saving(graph: Graph, path: str | os.PathLike[str], opset: int | None) -> Iterator[Draft]:
    """Write `graph` into a draft, which the block may try before it goes to `path`."""
    kind = saved_kind(path)
    require_intact_weights(graph)
    with drafting(Path(path)) as draft:
        if kind == ".canon":
            text.write(graph, draft)
        elif kind == ".onnx":
            from . import onnx  # So is onnx, which takes a second.

            onnx.write(graph, draft, opset)
        else:
            draft.file.write_bytes(to_dot(graph).encode())
        require_intact_weights(graph)  # Again, since a large model takes a while to write.
        yield draft


def saved_kind(path: str | os.PathLike[str]) -> str:
    """The suffix of `path`, which must be one that `save` writes."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".onnx", ".canon", ".dot"):
        raise CanonError(f"cannot write {path}: the name must end in .onnx, .canon or .dot")
    return suffix
