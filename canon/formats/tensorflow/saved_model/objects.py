"""The object graph of a TensorFlow 2 SavedModel: the Python objects that were saved, as a table.

An object is known by its position there, and object 0 is the root. Objects may refer to each other
in cycles.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from google.protobuf.message import DecodeError

from ....errors import CanonError
from .. import limits
from ..schema import MESSAGES
from .checkpoint import Checkpoint

_FUNCTIONS = ("function", "bare_concrete_function")
# TensorFlow's own attributes, whose functions are the signatures, or save and restore.
_MACHINERY = ("signatures", "_self_saveable_object_factories")


def damaged(fault: str) -> CanonError:
    return CanonError(f"its object graph is damaged: {fault}; save or copy the model again")


class ObjectGraph:
    def __init__(self, proto: Any) -> None:
        self._proto = proto

    def __getitem__(self, object_id: int) -> Any:
        return _object(self._proto, object_id)

    def functions(self) -> dict[tuple[str, ...], int]:
        """Each `tf.function` by the attributes that lead to it, the nearest to the root first."""
        found = {}
        paths: dict[int, tuple[str, ...]] = {0: ()}
        queue = deque([0])
        while queue:
            owner = queue.popleft()
            if len(paths[owner]) >= limits.OBJECT_DEPTH:
                raise CanonError(f"objects nest deeper than the limit of {limits.OBJECT_DEPTH}")
            for child in self[owner].children:
                if child.local_name in _MACHINERY:
                    continue
                path, kind = (*paths[owner], child.local_name), self.kind(child.node_id)
                if kind in _FUNCTIONS:
                    found[path] = child.node_id
                elif kind is None and child.node_id not in paths:
                    paths[child.node_id] = path
                    queue.append(child.node_id)
        return found

    def kind(self, object_id: int) -> str | None:
        """The field of SavedObject that describes it; None for a module, a list or a dict."""
        kind: str | None = self[object_id].WhichOneof("value")
        return kind

    def traces(self, object_id: int) -> Sequence[str]:
        """The names in the library of a function's traces."""
        if self.kind(object_id) == "bare_concrete_function":
            return [self[object_id].bare_concrete_function.concrete_function_name]
        return list(self[object_id].function.concrete_functions)

    def trace(self, name: str) -> Any:
        """The SavedConcreteFunction of that name."""
        if name not in self._proto.concrete_functions:
            raise damaged(f"it has no record of the function {name!r}")
        return self._proto.concrete_functions[name]

    def captures(self, function: str) -> Sequence[int]:
        """The objects that a function of the library takes after its arguments, if it is traced."""
        traced = function in self._proto.concrete_functions
        return list(self.trace(function).bound_inputs) if traced else []

    @cached_property
    def keywords(self) -> dict[str, Sequence[str]]:
        """TensorFlow's names for the tensor arguments of each trace that is an object itself."""
        traces = [node.bare_concrete_function for node in self._proto.nodes]
        return {trace.concrete_function_name: trace.argument_keywords for trace in traces}

    def checkpoint_keys(self, checkpoint: Checkpoint) -> dict[int, bytes]:
        """The name in `checkpoint` of each variable.

        A checkpoint has an object graph of its own. As in TensorFlow, objects match by the names
        of the attributes that lead to them, since a later checkpoint may number them differently.
        """
        data = checkpoint.string(b"_CHECKPOINTABLE_OBJECT_GRAPH")
        try:
            stored = MESSAGES["TrackableObjectGraph"].FromString(data)
        except DecodeError:
            raise damaged("the checkpoint's copy cannot be read") from None
        twins, queue = {0: 0}, deque([0])
        while queue:
            owner = queue.popleft()
            theirs = {c.local_name: c.node_id for c in _object(stored, twins[owner]).children}
            for child in self[owner].children:
                if child.local_name in theirs and child.node_id not in twins:
                    twins[child.node_id] = theirs[child.local_name]
                    queue.append(child.node_id)
        # An optimizer's slot is no attribute. It is known by its name and the variable it serves.
        for owner, twin in list(twins.items()):
            slots = {
                (slot.original_variable_node_id, slot.slot_name): slot.slot_variable_node_id
                for slot in _object(stored, twin).slot_variables
            }
            for slot in self[owner].slot_variables:
                key = (twins.get(slot.original_variable_node_id), slot.slot_name)
                if key in slots:
                    twins[slot.slot_variable_node_id] = slots[key]
        return {
            object_id: tensor.checkpoint_key.encode()
            for object_id, twin in twins.items()
            for tensor in _object(stored, twin).attributes
            if tensor.name == "VARIABLE_VALUE"
        }


def _object(graph: Any, object_id: int) -> Any:
    if not 0 <= object_id < len(graph.nodes):
        raise damaged(f"it refers to object {object_id}, but has {len(graph.nodes)}")
    return graph.nodes[object_id]
