"""Export to ONNX: emit instructions for each node, keep those that the outputs need, write."""

from __future__ import annotations

import warnings

from ....errors import CanonError
from ....files import Draft
from ....ir import Graph
from .. import emit, select  # noqa: F401  Importing them fills the registries.
from ..emit.scope import Scope, require_emitters
from .hazards import avoid_hazards
from .nesting import limit_nesting
from .protos import IR_VERSIONS, Encoder
from .stream import write_model

DEFAULT_OPSET = 20
"""The first with Gelu."""


def write(graph: Graph, draft: Draft, opset: int | None) -> None:
    """Write the canonical `graph` into `draft`."""
    path = draft.path
    opset = DEFAULT_OPSET if opset is None else opset
    if type(opset) is not int or opset not in IR_VERSIONS:
        known = f"{min(IR_VERSIONS)} to {max(IR_VERSIONS)}"
        raise CanonError(f"cannot write {path}: the opset must be from {known}, not {opset!r}")
    require_emitters(graph, path)
    scope = Scope(opset)
    inputs = [scope.input(value.facts, name) for name, value in graph.inputs.items()]
    for (name, value), wire in zip(graph.outputs.items(), scope.inline(graph, inputs), strict=True):
        scope.output(wire, value.facts, name)
    scope.prune(set())
    limit_nesting(scope, path)
    avoid_hazards(scope)
    encoder = Encoder()
    try:
        model = encoder.model(scope)
        for caveat in encoder.caveats:
            warnings.warn(f"{path}: {caveat}", stacklevel=6)
        write_model(model, encoder.weights, draft)
    except UnicodeEncodeError as error:
        raise CanonError(f"cannot write {path}: the name {error.object!r} is not UTF-8") from None
