"""What an ONNX file promises its users, which the file that canon makes of it must keep."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import attrs

from .schema import pb

# All of these name nodes or inner values, which do not last.
_MODEL_CONTENTS = ("functions", "training_info", "configuration")
_GRAPH_CONTENTS = (
    "node", "initializer", "sparse_initializer", "input", "output", "value_info",
    "quantization_annotation",
)  # fmt: skip
# With these, ONNX Runtime refuses some sizes that it takes in a Concat or a Gather before the op.
_OPTIONAL_OPERANDS = {
    "Attention": ("Attention.past_key", 4),
    "RotaryEmbedding": ("RotaryEmbedding.position_ids", 3),
}


@attrs.frozen
class Contract:
    """A model with no nodes and no weights, encoded: its opsets, metadata, inputs and outputs."""

    encoded: bytes
    kinds: frozenset[str] = frozenset()
    """The standard's ops that the model had. Its users' runtime runs those to their liking.

    It also has the names in `_OPTIONAL_OPERANDS` of those that some node was given.
    """

    @classmethod
    def of(cls, model: Any, inputs: Iterable[Any], outputs: Iterable[Any]) -> Contract:
        bare = type(model)()
        bare.CopyFrom(model)
        for message, fields in ((bare, _MODEL_CONTENTS), (bare.graph, _GRAPH_CONTENTS)):
            for field in fields:
                message.ClearField(field)
        bare.graph.input.extend(inputs)
        bare.graph.output.extend(outputs)
        return cls(bare.SerializeToString(), frozenset(_kinds_in(model.graph)))

    def without(self, names: Collection[str]) -> Contract:
        """The contract, but for what it declares of the inputs and outputs of these names."""
        model = self.model()
        ends = model.graph.input, model.graph.output
        kept = ([x for x in values if x.name not in names] for values in ends)
        return attrs.evolve(self.of(model, *kept), kinds=self.kinds)

    def model(self) -> pb.ModelProto:
        return pb.ModelProto.FromString(self.encoded)


def _kinds_in(graph: Any) -> Iterator[str]:
    for node in graph.node:
        if not standard_as_empty(node.domain):
            yield node.op_type
            name, position = _OPTIONAL_OPERANDS.get(node.op_type, ("", 0))
            if name and any(node.input[position : position + 1]):
                yield name
        for attribute in node.attribute:
            yield from _kinds_in(attribute.g)


def opsets_of(model: Any) -> dict[str, int]:
    return {standard_as_empty(entry.domain): entry.version for entry in model.opset_import}


def standard_as_empty(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain
