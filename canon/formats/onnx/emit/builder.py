"""Builds ONNX instructions: `s.Add(x, 1)` appends an Add to the block `s` and gives its result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ....errors import CanonError
from ....ir import DType, Node, Tensor
from ....ir.dtype import BOOL, FLOAT16, INT64, is_bfloat16
from ..program import Block, Instruction, Wire
from .kernels import KERNELS, carrier
from .versions import LATER_DTYPES, OLDER_FORMS, ONCE_ATTRIBUTES, SINCE, admits

# The instructions whose result has a dtype of its own. The others' follows their data.
_RESULTS = {
    **dict.fromkeys(["Equal", "Less", "LessOrEqual", "IsNaN", "IsInf"], BOOL),
    **dict.fromkeys(["Shape", "Size", "ArgMax", "ArgMin", "NonZero"], INT64),
}
_IMPURE = ("RandomUniformLike", "RandomNormalLike")
_SIGN_BIT = 1 << 63


class Builder(Block):
    """A block under construction. Equal instructions are built once.

    An operand is a Wire, None for an input that is left out, an array, a list of ints (an int64
    vector), or a number, which takes the dtype of the data.
    """

    def __init__(self, opset: int, parent: Builder | None = None) -> None:
        super().__init__(opset)
        self.source: Node | None = parent.source if parent else None
        """The node after which new instructions are named."""
        self._constants: dict[Tensor, Wire] = parent._constants if parent else {}
        self._built: dict[object, tuple[Wire, ...]] = {}
        self.original: frozenset[str] = parent.original if parent else frozenset()
        """The kinds of instruction in the ONNX file that the graph came from, if it did."""
        self.fusable: set[Wire] = parent.fusable if parent else set()
        """The wires through which the runtime is meant to fuse, so that no guard separates them."""

    def __getattr__(self, kind: str) -> Callable[..., Wire]:
        if not kind[0].isupper():
            raise AttributeError(kind)
        return partial(self.emit, kind)

    def has(self, feature: str) -> bool:
        """Whether the opset has `feature`, which is a key of `SINCE`."""
        return self.opset >= SINCE[feature]

    def had(self, *kinds: str) -> bool:
        """Whether the source file had one of `kinds`.

        That is then written plainly. To guard against the runtime's faults in it would make the
        model larger and slower, and change what its users get.
        """
        return not self.original.isdisjoint(kinds)

    def _keeps(self, kind: str, dtype: DType) -> bool:
        """Whether data of `dtype` goes into `kind`, which is a key of `KERNELS`, as it is."""
        if dtype in self.runs(kind):
            return True
        # The runtime widens float16 by itself where it must, and on a GPU it need not.
        native = self.had(kind) if is_bfloat16(dtype) else dtype == FLOAT16 and self.original
        return bool(native) and admits(kind, dtype, self.opset)

    def runs(self, kind: str) -> frozenset[DType]:
        """The dtypes in which `kind`, which is a key of `KERNELS`, needs no casts."""
        later, since = LATER_DTYPES.get(kind, (frozenset(), 0))
        return KERNELS[kind].dtypes - later if self.opset < since else KERNELS[kind].dtypes

    def constant(self, values: Any, dtype: Any = None, source: Node | None = None) -> Wire:
        tensor = values if isinstance(values, Tensor) else Tensor(np.asarray(values, dtype))
        wire = self._constants.get(tensor)
        if wire is None:
            wire = self._constants[tensor] = Wire(tensor.array.dtype, tensor, source)
        return wire

    def wire(self, operand: Any, dtype: DType | None = None) -> Wire:
        """`operand` as a wire. `dtype` is for a number."""
        if type(operand) is Wire:
            return operand
        if isinstance(operand, list | tuple):
            return self.constant(operand, INT64)
        return self.constant(operand, getattr(operand, "dtype", dtype))

    def cast(self, operand: Any, dtype: Any) -> Wire:
        wire, dtype = self.wire(operand), np.dtype(dtype)
        if wire.dtype == dtype:
            return wire
        if wire.tensor is not None and wire.tensor.array.size <= 64:
            with np.errstate(all="ignore"):
                return self.constant(wire.tensor.array.astype(dtype))
        return self.append("Cast", [wire], [dtype], {"to": dtype})[0]

    def emit(self, kind: str, *operands: Any, **attributes: Any) -> Wire:
        """The result of an instruction that has one."""
        return self.emit_many(kind, operands, [_RESULTS.get(kind)], **attributes)[0]

    def emit_many(
        self, kind: str, operands: Sequence[Any], dtypes: Sequence[DType | None], **attributes: Any
    ) -> Sequence[Wire]:
        """The results of an instruction, which have `dtypes`; None is the dtype of its data.

        Data for which ONNX Runtime has no kernel travels in a dtype for which it has one.
        """
        kernel = KERNELS.get(kind)
        data = range(len(operands))[kernel.data if kernel else slice(None)]
        dtype: Any = next((operands[k].dtype for k in data if hasattr(operands[k], "dtype")), None)
        wires: list[Any] = [None if x is None else self.wire(x, dtype) for x in operands]
        if kind in OLDER_FORMS:
            feature, form = OLDER_FORMS[kind]
            if not self.has(feature) and (result := form(self, *wires, **attributes)):
                return [result]
        if kernel is None or self._keeps(kind, dtype):
            return self.append(kind, wires, [dtype if d is None else d for d in dtypes], attributes)
        wide = carrier(self.runs(kind), dtype)
        if wide is None:
            caveat = f"ONNX Runtime has no {dtype} kernel for {kind}; another runtime may have one"
            dtypes = [dtype if d is None else d for d in dtypes]
            return self.append(kind, wires, dtypes, attributes, caveat)
        # Moving the range down by half keeps the order of uint64 in int64.
        shifted = kernel.ordered and dtype == np.uint64
        for k in data:
            if wires[k] is not None:
                wires[k] = self.cast(self.Add(wires[k], _SIGN_BIT) if shifted else wires[k], wide)
        results = self.append(kind, wires, [wide if d is None else d for d in dtypes], attributes)

        def narrow(result: Wire) -> Wire:
            result = self.cast(result, dtype)
            return self.Add(result, _SIGN_BIT) if shifted else result

        return [narrow(r) if d is None else r for r, d in zip(results, dtypes, strict=True)]

    def append(
        self,
        kind: str,
        inputs: Sequence[Wire | None],
        dtypes: Sequence[Any],
        attributes: dict[str, Any],
        caveat: str = "",
    ) -> tuple[Wire, ...]:
        """The results of just this instruction."""
        name, since = ONCE_ATTRIBUTES.get(kind, ("", 0))
        if self.opset < since and len(inputs) > 1:
            constant: Any = inputs[1]
            inputs, attributes = inputs[:1], {name: constant.tensor.array.tolist(), **attributes}
        if self.opset < SINCE["Loop.bfloat16"]:
            self._refuse_bfloat16(kind, [*dtypes, *(x.dtype for x in inputs if x)])
        key = (kind, *inputs, len(dtypes), repr(attributes) if attributes else "")
        results = self._built.get(key)
        if results is None or kind in _IMPURE:
            results = self._built[key] = tuple([Wire(d, None, self.source) for d in dtypes])
            self.instructions.append(Instruction(kind, tuple(inputs), attributes, results, caveat))
        return results

    def _refuse_bfloat16(self, kind: str, dtypes: Sequence[Any]) -> None:
        since = SINCE.get(f"{kind}.bfloat16", SINCE["bfloat16"])
        if self.opset < since and any(map(is_bfloat16, dtypes)):
            raise CanonError(f"{kind} in bfloat16 needs opset {since} or later, not {self.opset}")
