"""Generators of ONNX's products, and their meanings where the reference's will not do."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...ir import Array, Draw
from ...ir.dtype import FLOATS, INDICES, accumulator
from ._base import OnnxOp, generates, means
from ._operands import admitted, flags, generates_by_schema, real


@generates_by_schema("MatMul")
def _matrix_product(draw: Draw, schema: OpSchema) -> None:
    a = draw.operand(admitted(schema), min_rank=1)
    rank = draw.choice([2, a.ndim, 1, draw.integer(2, 4)])
    facing = (1, 1, 1, *a.shape)[-rank:-2]
    batch = [None if size == 1 else draw.choice([size, size, 1]) for size in facing]
    draw.operand(a.dtype, [*batch, a.shape[-1], None][:rank])


@means("MatMul")
def _multiplied(op: OnnxOp, a: Array, b: Array) -> Any:
    """The reference uses `np.dot`, for which a factor of one 0 gives 0 even beside a NaN."""
    wide = accumulator(a.dtype)
    return np.asarray(a.astype(wide, copy=False) @ b.astype(wide, copy=False), a.dtype)


@means("Gemm")
def _multiplied_and_added(op: OnnxOp, a: Array, b: Array, c: Array | None) -> Any:
    """As for MatMul. Where beta is 0, c is not read."""
    if a.dtype not in FLOATS:
        return NotImplemented
    left = a.swapaxes(-1, -2) if op.transA and a.ndim > 1 else a
    y = _multiplied(op, left.astype(accumulator(a.dtype)), b.T if op.transB else b) * op.alpha
    return np.asarray(y if c is None or op.beta == 0 else y + c * op.beta, a.dtype)


@generates_by_schema("Gemm")
def _general_product(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    attributes = flags(draw, schema, "transA", "transB")
    a = draw.operand(FLOATS, [None] * (draw.choice([2, 3, 1]) if schema.since_version >= 29 else 2))
    *rows, inner = (a.swapaxes(-1, -2) if attributes["transA"] and a.ndim > 1 else a).shape
    b = draw.operand(a.dtype, [None, inner] if attributes["transB"] else [inner, None])
    if draw.present():
        shape = (*rows, b.shape[1 - attributes["transB"]])[draw.integer(0, 2) :]
        draw.operand(a.dtype, [draw.choice([size, 1]) for size in shape])
    return attributes | {"alpha": real(draw, 1, 1, 0.5), "beta": real(draw, 1, 1, 2, 0)}


@generates("Einsum")
def _einstein_sum(draw: Draw, version: int) -> dict[str, Any]:
    dtype, count = draw.choice(FLOATS + INDICES), draw.arity(1, 2)
    sizes: dict[str, tuple[int, ...]] = {label: (draw.size(1),) for label in "abc"}
    if draw.integer(0, 3) == 3:
        sizes["..."] = draw.shape(0, 2, 1)
    labels, terms = list(sizes), []
    for _ in range(count):
        term = [labels[k] for k in draw.permutation(len(labels))[: draw.choice([2, 3, 1])]]
        if term[0] != "..." and draw.integer(0, 7) == 7:
            term.append(term[0])
        draw.operand(dtype, [size for label in term for size in sizes[label]])
        terms.append(term)
    equation = draw.choice([",", ", "]).join(map("".join, terms))
    if draw.integer(0, 3) == 3:
        return {"equation": equation}
    used = list(dict.fromkeys(label for term in terms for label in term))
    output = [used[k] for k in draw.permutation(len(used))]
    kept = [label for label in output if label == "..." or draw.integer(0, 2) < 2]
    return {"equation": f"{equation}->{''.join(kept)}"}
