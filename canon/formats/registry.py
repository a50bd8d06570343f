"""The file formats, by suffix."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import attrs

from ..errors import CanonError, require
from ..files import Draft
from ..ir import Graph
from .binding import Request, bound_graph


@attrs.frozen
class Format:
    """`write` also gets the ONNX opset that the user asks for."""

    read: Callable[[Path, Request], Graph] | None = None
    write: Callable[[Graph, Draft, int | None], None] | None = None
    any_graph: bool = False
    """Whether a command may write a graph that a run has left unfinished."""
    carries: bool = False
    """Whether it can hold the source ops that a run has carried."""
    module: str | None = None
    """The user's module that added it."""


FORMATS: dict[str, Format] = {}


def register_format(
    suffix: str,
    *,
    read: Callable[[Path], Graph] | None = None,
    write: Callable[[Graph, Path], object] | None = None,
) -> None:
    """Let `load`, `save` and every command take the files whose names end in `suffix`.

    `read` gives the whole graph, and canon then binds its inputs and chooses among its outputs.
    `write` gets a path in a hidden folder. All that it writes there is put in place together.
    """
    suffix, function = suffix.lower(), read or write
    if function is None or Path(f"model{suffix}").suffix != suffix:
        raise CanonError('a format needs a suffix such as ".toy", and a reader or a writer')
    # A user's may be replaced, as when its file is loaded again.
    earlier = FORMATS.get(suffix, Format(module=""))
    require(earlier.module is not None, f"the format {suffix} is built in")

    def read_bound(path: Path, request: Request) -> Graph:
        assert read is not None
        try:
            graph = read(path)
            require(isinstance(graph, Graph), f"its reader gave {graph!r:.80}, and no graph")
            return bound_graph(graph, request)
        except OSError as error:
            raise CanonError(f"cannot read {path}: {error.strerror}") from None
        except CanonError as error:
            raise CanonError(f"{path}: {error}") from None

    def write_draft(graph: Graph, draft: Draft, opset: int | None) -> None:
        assert write is not None
        write(graph, draft.file)
        require(draft.file.exists(), f"cannot write {draft.path}: its writer made no file")

    FORMATS[suffix] = Format(
        read_bound if read else earlier.read,
        write_draft if write else earlier.write,
        module=getattr(function, "__module__", ""),
    )


def suffix_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower()
