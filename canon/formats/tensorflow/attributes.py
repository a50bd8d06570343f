"""Makes the op of a node from its attributes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...dialects import tensorflow as _  # noqa: F401  (It fills OPS.)
from ...errors import CanonError
from ...ir import OPS, Const, Graph, Op
from . import limits
from .schema import type_name
from .source import NodeDef
from .tensors import Tensors, Unsupported, to_dtype, to_shape

_LIST_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


class OpMaker:
    """Most nodes repeat another's attributes, so ops are kept by their attributes' bytes."""

    def __init__(self, tensors: Tensors, region: Callable[[str], Graph]) -> None:
        self._tensors, self._region = tensors, region
        self._known: dict[tuple[Any, ...], Op] = {}

    def op(self, node: NodeDef) -> Op:
        """Raises Unsupported where the node is to be opaque."""
        kind = Const if node.op == "Const" else OPS.get(f"tf.{node.op}")
        if kind is None:
            raise Unsupported("")
        attr = node.attr
        given = {name: attr[name] for name in kind._fields if name in attr}
        key = (kind, *given, *[value.SerializeToString() for value in given.values()])
        op = self._known.get(key)
        if op is None:
            op = self._make(kind, given)
            if not op.regions:  # A nested graph is rewritten in place, so each has one owner.
                self._known[key] = op
        return op

    def result_count(self, node: NodeDef) -> int:
        try:
            return min(self.op(node).result_count, limits.RESULTS)
        except CanonError:  # Building the node will say what is wrong with it.
            return 1

    def _make(self, kind: type[Op], given: dict[str, Any]) -> Op:
        values = {name: self._decode(value) for name, value in given.items()}
        if kind is Const and not ("value" in given and given["value"].HasField("tensor")):
            raise CanonError("it has no tensor for a value")
        for name, value in values.items():
            try:
                kind._fields[name][0](value)
            except ValueError as error:  # A TypeError is the file's fault, and is raised below.
                raise Unsupported(f"its {name} is {value!r:.80}: {error}") from None
            except (TypeError, OverflowError):
                break
        return kind._make(values)

    def _decode(self, value: Any) -> Any:
        kind = value.WhichOneof("value") or "list"
        if kind != "list":
            return self._item(kind, getattr(value, kind))
        return tuple([self._item(k, item) for k in _LIST_KINDS for item in getattr(value.list, k)])

    def _item(self, kind: str, item: Any) -> Any:
        match kind:
            case "s":
                return item.decode(errors="replace")
            case "type":
                return to_dtype(type_name(item))
            case "shape":
                return to_shape(item)
            case "tensor":
                return self._tensors.array(item)
            case "func":
                return self._region(item.name)
            case "placeholder":
                raise Unsupported(f"an attribute is the function's parameter {item!r}")
        return item
