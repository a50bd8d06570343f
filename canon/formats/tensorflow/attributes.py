"""Makes the op of a node from its attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...dialects import tensorflow as _  # noqa: F401  (It fills OPS.)
from ...errors import CanonError, require
from ...ir import Const, Graph, Op
from ...ir.op import find_op
from .advice import advice
from .schema import type_name
from .tensors import Tensors, Unsupported, to_dtype, to_shape

_LIST_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_LONGEST_TEXT = 200


def make_op(
    op: str, attr: Mapping[str, Any], tensors: Tensors, region: Callable[[str], Graph]
) -> Op:
    """The op, from the attributes that its class declares. Raises Unsupported if it is opaque."""

    def item(kind: str, value: Any) -> Any:
        match kind:
            case "s":
                return value.decode(errors="replace")
            case "type":
                return to_dtype(type_name(value))
            case "shape":
                return to_shape(value)
            case "tensor":
                return tensors.array(value)
            case "func":
                return region(value.name)
            case "placeholder":
                raise Unsupported(f"an attribute is the function's parameter {value!r}")
        return value

    def decode(value: Any) -> Any:
        kind = value.WhichOneof("value") or "list"
        if kind != "list":
            return item(kind, getattr(value, kind))
        return tuple([item(k, each) for k in _LIST_KINDS for each in getattr(value.list, k)])

    if op == "Const":
        require("value" in attr and attr["value"].HasField("tensor"), "its value is no tensor")
        array = decode(attr["value"])
        if "dtype" in attr and (declared := type_name(attr["dtype"].type)) != array.dtype.name:
            raise CanonError(f"its dtype is {declared}, but its value's {array.dtype}")
        return Const(value=array)
    cls = find_op(f"tf.{op}")
    if cls is None:
        raise Unsupported(advice(op))
    values = {name: decode(attr[name]) for name in cls._fields if name in attr}
    for name, value in values.items():
        try:
            cls._fields[name][0](value)
        except ValueError as error:
            raise Unsupported(f"its {name} is {value!r:.80}: {error}") from None
        except (TypeError, OverflowError):
            break  # That is the file's fault, and the class says so below.
    return cls._make(values)


def spell(attr: Mapping[str, Any]) -> str:
    """The attributes of an op that has no class, to read. Private ones are left out."""

    def item(kind: str, value: Any) -> str:
        match kind:
            case "s":
                text = value[:_LONGEST_TEXT].decode(errors="replace")
                return repr(text) if len(value) <= _LONGEST_TEXT else f"{text!r}..."
            case "f":
                return f"{value:.7g}"
            case "type":
                return type_name(value)
            case "shape":
                return "[...]" if value.unknown_rank else str([dim.size for dim in value.dim])
            case "tensor":
                return type_name(value.dtype) + item("shape", value.tensor_shape)
            case "func":
                return str(value.name)
        return str(value)

    def whole(value: Any) -> str:
        kind = value.WhichOneof("value") or "list"
        if kind != "list":
            return item(kind, getattr(value, kind))
        items = [item(k, each) for k in _LIST_KINDS for each in getattr(value.list, k)]
        return f"[{', '.join(items)}]"

    return ", ".join(f"{name}={whole(attr[name])}" for name in sorted(attr) if name[:1] != "_")
