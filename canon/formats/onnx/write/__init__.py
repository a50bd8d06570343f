"""Export to ONNX: emit instructions for each node, keep those that the outputs need, write."""

from __future__ import annotations

import warnings

from ....errors import CanonError
from ....files import Draft
from ....ir import Graph, all_nodes
from ....ops import Layer
from .. import emit, select  # noqa: F401  Importing them fills the registries.
from ..contract import Contract, opsets_of
from ..emit.scope import Scope, require_emitters
from .hazards import avoid_hazards
from .nesting import limit_nesting
from .protos import IR_VERSIONS, Encoder
from .sizes import share_sizes
from .stream import write_model
from .weights import share_weights

DEFAULT_OPSET = 20
"""The first with Gelu."""
_LAYERS_OPSET = 23
"""The default for a graph with whole layers: the first that has them all."""


def write(graph: Graph, draft: Draft, opset: int | None) -> None:
    """Write `graph`, whose ops are canonical or carried, into `draft`."""
    path = draft.path
    contract = graph._contract.model() if isinstance(graph._contract, Contract) else None
    if opset is None:
        layers = any(isinstance(node.op, Layer) for node in all_nodes(graph))
        default = _LAYERS_OPSET if layers else DEFAULT_OPSET
        opset = opsets_of(contract).get("", default) if contract else default
    if type(opset) is not int or opset not in IR_VERSIONS:
        known = f"{min(IR_VERSIONS)} to {max(IR_VERSIONS)}"
        raise CanonError(f"cannot write {path}: the opset must be from {known}, not {opset!r}")
    require_emitters(graph, path)
    scope = Scope(opset)
    scope.assume_positive(graph._positive)
    if contract:
        scope.original = graph._contract.kinds
        scope.imported = opsets_of(contract)
    inputs = [scope.input(value.facts, name) for name, value in graph.inputs.items()]
    try:
        outputs = scope.inline(graph, inputs)
    except CanonError as error:
        raise CanonError(f"cannot write {path}: {error}") from None
    for (name, value), wire in zip(graph.outputs.items(), outputs, strict=True):
        scope.output(wire, value.facts, name)
    scope.prune(set())
    share_sizes(scope, scope.facts(graph))
    share_weights(scope)
    for block in (scope, *scope.bodies()):
        assert isinstance(block, Scope)
        limit_nesting(block, path)
        avoid_hazards(block, is_function=block is not scope)
    encoder = Encoder()
    try:
        model = encoder.model(scope, scope.domains, contract, graph._defaults)
        for caveat in encoder.caveats:
            warnings.warn(f"{path}: {caveat}", stacklevel=6)
        write_model(model, encoder.weights, draft)
    except UnicodeEncodeError as error:
        raise CanonError(f"cannot write {path}: the name {error.object!r} is not UTF-8") from None
