"""Makes a class for each op of the standard, from the schemas in `onnx.defs`."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from onnx import defs

from ...ir import Facts, Graph, Tensor
from ._base import OnnxOp, defaults_of

OLDEST_OPSET = 11
"""The reader raises an older model to this."""

_Type, _Option = defs.OpSchema.AttrType, defs.OpSchema.FormalParameterOption
_ANNOTATIONS: dict[Any, Any] = {
    _Type.INT: int,
    _Type.FLOAT: float,
    _Type.STRING: str,
    _Type.TENSOR: Tensor,
    _Type.GRAPH: Graph,
    _Type.INTS: tuple[int, ...],
    _Type.FLOATS: tuple[float, ...],
    _Type.STRINGS: tuple[str, ...],
}
_Fields = dict[str, tuple[Any, Any]]
"""The type and the default of each."""
_WITH_SUBGRAPHS: _Fields = {
    "captures": (int, 0),
    "ports": (tuple[bytes, ...], ()),
    "hints": (tuple[Facts, ...], ()),
}
_RANDOM = re.compile("Random.*|Bernoulli|Multinomial|Dropout")


@cache
def standard_ops() -> dict[str, dict[int, defs.OpSchema]]:
    """For each op, its schemas from the one that holds at the oldest opset, by their versions."""
    history: dict[str, dict[int, defs.OpSchema]] = {}
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: s.since_version):
        if not schema.domain:
            versions = history.setdefault(schema.name, {})
            if schema.since_version <= OLDEST_OPSET:
                versions.clear()
            versions[schema.since_version] = schema
    return dict(sorted(history.items()))


@cache
def op_class(name: str) -> type[OnnxOp]:
    versions = standard_ops()[name]
    schemas, newest = list(versions.values()), versions[max(versions)]
    fields = {"version": (int, newest.since_version), **_attributes(schemas)}
    has_subgraphs = any(annotation == Graph | None for annotation, _ in fields.values())
    body: dict[str, Any] = {"__module__": __package__, "_versions": versions}
    if max(schema.max_output for schema in schemas) > 1:
        fields |= {"results": (int, max(newest.min_output, 1)), "omitted": (tuple[int, ...], ())}
        body["result_count"] = property(lambda op: op.results)
    if has_subgraphs:
        fields |= _WITH_SUBGRAPHS
    # Dropout draws only in training, where it is carried; for inference it is lowered.
    body["_draws"] = bool(_RANDOM.fullmatch(name))
    if has_subgraphs or body["_draws"]:
        body["pure"] = False
    body["__doc__"] = f"ONNX's {name}."
    body["__annotations__"] = {key: annotation for key, (annotation, _) in fields.items()}
    kind: type[OnnxOp] = type(name, (OnnxOp,), body | {k: v for k, (_, v) in fields.items()})
    _declare_operands(kind, schemas, has_subgraphs)
    return kind


def _attributes(schemas: list[defs.OpSchema]) -> _Fields:
    """Those of any version, with the defaults of the newest."""
    defaults = defaults_of(schemas[-1])
    return {
        name: (_ANNOTATIONS[attribute.type] | None, defaults.get(name))
        for schema in schemas
        for name, attribute in sorted(schema.attributes.items())
        if attribute.type in _ANNOTATIONS
    }


def _declare_operands(kind: type[OnnxOp], schemas: list[defs.OpSchema], captures: bool) -> None:
    """Versions only ever add operands at the end, so the longest list names them all."""
    inputs = max(reversed(schemas), key=lambda schema: len(schema.inputs)).inputs
    required = min(schema.min_input for schema in schemas)
    fixed = [x for k, x in enumerate(inputs) if x.option != _Option.Variadic or k < required]
    kind.operand_names = tuple(x.name.lower() for x in fixed)
    kind.variadic = captures or any(x.option == _Option.Variadic for x in inputs)
    kind._optional = {
        k
        for k in range(len(fixed))
        for schema in schemas
        if k >= len(schema.inputs) or schema.inputs[k].option == _Option.Optional
    }
