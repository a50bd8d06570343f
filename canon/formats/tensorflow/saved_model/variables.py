"""The values of a SavedModel's variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ....errors import CanonError, require
from ....ir import Array, Const, Node, Value
from ..library import Library
from ..schema import type_name
from ..source import Function, NodeDef, parse_ref
from ..tables import Tables
from ..tensors import to_shape
from ..variables import VARIABLES, is_write, resource_name, source_of
from .checkpoint import Checkpoint
from .objects import ObjectGraph

_INIT = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")
_NOT_RESTORED = "the checkpoint does not restore it; give it with --const"


class SavedVariables:
    """Finds each variable's tensor in the checkpoint.

    TensorFlow has two loaders. A session runs the main graph's restore op, which is followed here
    without running it. `tf.saved_model.load` matches the model's objects with the checkpoint's.
    """

    def __init__(self, folder: Path, meta: Any, graph: Function, library: Library) -> None:
        self._folder, self._meta, self._library = folder, meta, library
        self._objects = ObjectGraph(meta.object_graph_def)
        self._graph = graph.copy()  # The user's cuts do not apply to loading.
        self._calls = [  # Copies again, since following the restore op inlines calls.
            (node.attr["f"].func.name, node.inputs[:])
            for node in graph.nodes.values()
            if "f" in node.attr
        ]

    def tables(self) -> Tables:
        """The lookup tables, as the init op fills them."""
        return Tables(self._graph, self._run_by_init_op)

    def value(self, variable: NodeDef) -> Value:
        """The value of a variable of the main graph."""
        handle = resource_name(variable)
        self._refuse_initialised([handle])
        if handle in self._keys:
            key, part = self._keys[handle]
            return _constant(variable, _sliced(self._checkpoint.tensor(key), part))
        # Under tf.saved_model.save, Keras 3's restore op fills copies that no signature reads.
        require(handle in self._object_ids, _NOT_RESTORED)
        return _constant(variable, self._tensor_of(self._object_ids[handle]))

    def captured_value(self, object_ids: Mapping[str, int], variable: NodeDef) -> Value:
        """The value of a variable that stands for the object `object_ids[variable.name]`."""
        object_id = object_ids[variable.name]
        self._refuse_initialised(
            [handle for handle in self._initialised if self._object_ids.get(handle) == object_id]
        )
        return _constant(variable, self._tensor_of(object_id))

    def _refuse_initialised(self, handles: Sequence[tuple[str, ...]]) -> None:
        for handle in handles:
            if handle in self._initialised:
                raise CanonError(
                    f"{self._initialised[handle]} writes to this variable when the model is "
                    "loaded; give its value with --const"
                )

    def _tensor_of(self, object_id: int) -> Array:
        require(object_id in self._object_keys, _NOT_RESTORED)
        return self._checkpoint.tensor(self._object_keys[object_id])

    @cached_property
    def _object_keys(self) -> dict[int, bytes]:
        return self._objects.checkpoint_keys(self._checkpoint)

    @cached_property
    def _object_ids(self) -> dict[tuple[str, ...], int]:
        """The object of each variable that the main graph passes to a function as a capture."""
        found = {}
        for function, operands in self._calls:
            # The captures are the last operands.
            captures = self._objects.captures(function)
            for (name, _), object_id in zip(operands[::-1], captures[::-1], strict=False):
                if self._graph.nodes[name].op in VARIABLES:
                    found[resource_name(self._graph.nodes[name])] = object_id
        return found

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
                    keys[resource_name(variable)] = name, part
        return keys

    def _run_by_init_op(self) -> list[NodeDef]:
        signatures, collections = self._meta.signature_def, self._meta.collection_def
        names = [t.name for t in signatures[_INIT].outputs.values()] if _INIT in signatures else []
        for key in _INIT_COLLECTIONS:
            names += collections[key].node_list.value if key in collections else []
        return self._run_by(names)

    @cached_property
    def _initialised(self) -> dict[tuple[str, ...], NodeDef]:
        """The variables that the model's init op may change after they are restored."""
        found = {}
        for node in self._run_by_init_op():
            if is_write(node.op) or self._library.used_by(node):
                for ref in node.inputs[:1] if is_write(node.op) else node.inputs:
                    if (variable := source_of(self._graph, ref)[0]).op in VARIABLES:
                        found[resource_name(variable)] = node
        return found


def _constant(variable: NodeDef, array: Array) -> Value:
    """`array` as the value of `variable`, whose dtype and shape it must have."""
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
