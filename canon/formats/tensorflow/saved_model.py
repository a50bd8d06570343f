"""A SavedModel: the choice of a meta graph and a signature, and the values of the variables."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ...errors import CanonError, require
from ...ir import Array, Const, Node, Value
from .checkpoint import Checkpoint
from .library import Library
from .schema import type_name
from .source import Function, NodeDef, parse_ref
from .tensors import to_shape
from .variables import VARIABLES, is_write, source_of

_FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # The shared name that shares nothing.
_INIT = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")


def locate(path: Path) -> tuple[Path, str]:
    """The file that `path` stands for, and the type of the message in it."""
    if not os.path.isdir(path):
        return path, "SavedModel" if path.name.lower() in _FILE_NAMES else "GraphDef"
    for name in _FILE_NAMES:
        if os.path.exists(path / name):
            return path / name, "SavedModel"
    below = sorted(path.glob("*/saved_model.pb*"))
    hint = f"; did you mean {below[-1].parent}?" if below else ", so it is not a SavedModel"
    raise CanonError(f"{path} has no saved_model.pb{hint}")


def choose_meta_graph(model: Any, tags: Sequence[str] | None) -> Any:
    graphs = list(model.meta_graphs)
    require(graphs, "it holds no graph")
    if not tags and len(graphs) == 1:
        return graphs[0]
    wanted = [tags] if isinstance(tags, str) else tags or ["serve"]
    for graph in graphs:
        if set(graph.meta_info_def.tags) == set(wanted):
            return graph
    known = " or ".join(repr(",".join(sorted(graph.meta_info_def.tags))) for graph in graphs)
    raise CanonError(f"no graph has the tags {','.join(wanted)!r}; choose {known} with --tags")


def choose_signature(meta: Any, name: str | None, outputs: Sequence[str] | None) -> Any:
    """The signature, or None where there is none or `outputs` does without."""
    known = {k: v for k, v in sorted(meta.signature_def.items()) if not k.startswith("__saved_")}
    if name is None:
        if len(known) == 1 or "serving_default" in known:
            return known.get("serving_default", next(iter(known.values())))
        keys = {key for signature in known.values() for key in signature.outputs}
        if not known or (outputs and keys.isdisjoint(parse_ref(o)[0] for o in outputs)):
            return None
    if name in known:
        return known[name]
    fault = "there is no default signature" if name is None else f"there is no signature {name!r}"
    listed = " or ".join(map(repr, known))
    raise CanonError(f"{fault}; choose {listed} with --signature" if known else f"{fault}, nor any")


class SavedVariables:
    """Finds each variable's tensor by following the model's own restore op, without running it."""

    def __init__(self, folder: Path, meta: Any, graph: Function, library: Library) -> None:
        self._folder, self._meta, self._library = folder, meta, library
        self._graph = graph.copy()  # The user's cuts do not apply to loading.

    def value(self, variable: NodeDef) -> Value:
        handle = _handle(variable)
        if handle in self._initialised:
            raise CanonError(
                f"{self._initialised[handle]} writes to this variable when the model is loaded; "
                "give its value with --const"
            )
        require(handle in self._keys, "the checkpoint does not restore it; give it with --const")
        key, part = self._keys[handle]
        array = _sliced(self._checkpoint.tensor(key), part)
        attr = variable.attr
        dtype = type_name(attr["dtype"].type) if "dtype" in attr else array.dtype.name
        shape = to_shape(attr["shape"].shape) if "shape" in attr else None
        # An empty shape is also how old graphs say that it is unknown.
        sizes = zip(shape or (), array.shape, strict=False)
        fits = not shape or (len(shape) == array.ndim and all(a in (-1, b) for a, b in sizes))
        if dtype != array.dtype.name or not fits:
            raise CanonError(
                f"it is {dtype}{list(shape or ())}, but the checkpoint holds "
                f"{array.dtype}{list(array.shape)}"
            )
        return Node(Const(value=array), name=variable.name).results[0]

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self._folder / "variables" / "variables")

    def _run_by(self, names: Sequence[str]) -> list[NodeDef]:
        roots = [parse_ref(name)[0] for name in names if name]
        self._library.inline(self._graph, roots)
        return list(self._graph.needed(roots).values())

    @cached_property
    def _keys(self) -> dict[tuple[str, ...], tuple[bytes, bytes]]:
        """For each variable, its name in the checkpoint and the part of that tensor that it is."""
        graph, keys = self._graph, {}
        for node in self._run_by([self._meta.saver_def.restore_op_name]):
            if node.op in ("Assign", "AssignVariableOp") and len(node.inputs) == 2:
                (variable, _), (restore, k) = (source_of(graph, ref) for ref in node.inputs)
                if restore.op == "RestoreV2" and len(restore.inputs) == 3:
                    name, part = (_string(source_of(graph, r)[0], k) for r in restore.inputs[1:])
                    keys[_handle(variable)] = name, part
        return keys

    @cached_property
    def _initialised(self) -> dict[tuple[str, ...], NodeDef]:
        """The variables that the model's init op may change after they are restored."""
        signatures, collections = self._meta.signature_def, self._meta.collection_def
        names = [t.name for t in signatures[_INIT].outputs.values()] if _INIT in signatures else []
        for key in _INIT_COLLECTIONS:
            names += collections[key].node_list.value if key in collections else []
        found = {}
        for node in self._run_by(names):
            if is_write(node.op) or self._library.used_by(node):
                for ref in node.inputs[:1] if is_write(node.op) else node.inputs:
                    if (variable := source_of(self._graph, ref)[0]).op in VARIABLES:
                        found[_handle(variable)] = node
        return found


def _handle(node: NodeDef) -> tuple[str, ...]:
    """What a variable is known by at run time: nodes with one shared name are one variable."""
    container, shared = (
        node.attr[key].s.decode(errors="replace") if key in node.attr else ""
        for key in ("container", "shared_name")
    )
    return container, node.name if shared in ("", _ANONYMOUS) else shared


def _string(node: NodeDef, k: int) -> bytes:
    """Element `k` of a Const of strings."""
    values = node.attr["value"].tensor.string_val if "value" in node.attr else None
    if node.op != "Const" or values is None:
        raise CanonError(f"the restore op takes its names from {node}, which is not a constant")
    return bytes(values[min(k, len(values) - 1)]) if values else b""


def _sliced(array: Array, part: bytes) -> Array:
    """`part` is empty for the whole, or the whole's shape and a box: `4 6 0,2:-`."""
    if not part:
        return array
    try:
        extents = [e.split(b",") for e in part.split()[-1].split(b":")]
        box = [slice(None) if e == [b"-"] else slice(int(e[0]), sum(map(int, e))) for e in extents]
        return array[tuple(box)]
    except (ValueError, IndexError):
        raise CanonError(f"the restore op asks for the malformed slice {part[:80]!r}") from None
