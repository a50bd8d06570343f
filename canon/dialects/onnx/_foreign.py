"""What a file holds that has no class of its own: custom ops, and constants of carried types."""

from __future__ import annotations

from typing import Any

import onnx

from ...ir import Facts, Graph, Op, Tensor
from ._base import OnnxOp
from ._types import element_type


class Foreign(OnnxOp):
    """An op of another domain, or one whose attributes no class can hold.

    `version` is the opset of its domain, and `encoded` has its attributes as the file had them.
    Its meaning is unknown, so it is neither folded nor merged.
    """

    domain: str
    kind: str
    encoded: tuple[bytes, ...] = ()
    results: int = 1
    omitted: tuple[int, ...] = ()
    hints: tuple[Facts, ...] = ()
    subgraphs: tuple[Graph, ...] = ()
    subgraph_names: tuple[str, ...] = ()
    captures: int = 0
    ports: tuple[bytes, ...] = ()
    carried: bool = True
    pure = False
    _optional = range(2**31)

    @property
    def result_count(self) -> int:
        return self.results

    @property
    def _title(self) -> str:
        return f"{self.domain or self.dialect}.{self.kind}"

    @property
    def _schema(self) -> onnx.defs.OpSchema | None:
        known = onnx.defs.has(self.kind, self.version, self.domain)
        return onnx.defs.get_schema(self.kind, self.version, self.domain) if known else None

    @property
    def _place(self) -> tuple[str, str]:
        return self.domain, self.kind

    def _attribute_protos(self) -> list[onnx.AttributeProto]:
        return [onnx.AttributeProto.FromString(attribute) for attribute in self.encoded]

    def _subgraphs(self) -> list[str]:
        return list(self.subgraph_names)


class Stored(Op):
    """A constant of a carried type: its TensorProto, with the raw data taken out into `data`."""

    header: bytes
    data: Tensor
    dialect = "onnx"
    foldable = False
    exact = True
    _portable = True

    def infer(self) -> Facts:
        header = onnx.TensorProto.FromString(self.header)
        return Facts(element_type(header.data_type), header.dims)

    def evaluate(self) -> Any:
        whole = onnx.TensorProto.FromString(self.header)
        if self.data.array.size:
            whole.raw_data = self.data.array.tobytes()
        return onnx.numpy_helper.to_array(whole)
