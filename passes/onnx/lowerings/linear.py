"""Lowers ONNX's products."""

from __future__ import annotations

from canon import FLOATS, Never, Value, never, ops, variables
from canon.dialects import onnx

from ...lowering.einsum import einsum, explicit
from ..guard import lowers
from ..parts import require_folding

operands = variables("operands")


@lowers(onnx.MatMul)
def lower_onnx_mat_mul(a: Value, b: Value) -> Value:
    """MatMul = MatMul. A vector is a row on the left, and a column on the right."""
    if a.rank > 1 and b.rank > 1:
        return a @ b
    left = ops.expand_dims(a, [0]) if a.rank == 1 else a
    right = ops.expand_dims(b, [1]) if b.rank == 1 else b
    return ops.squeeze(left @ right, [axis for axis, v in ((-2, a), (-1, b)) if v.rank == 1])


@lowers(onnx.Gemm)
def lower_onnx_gemm(op: onnx.OnnxOp, a: Value, b: Value, c: Value | None) -> Value | Never:
    """Gemm(a, b, c) = alpha * (a @ b) + beta * c, of a and b transposed where asked."""
    if a.dtype not in FLOATS:
        return never("the standard does not say how integers are scaled")
    if op.version >= 29 and a.rank != 2:
        return _gemm_of_rows(op, a, b, c if op.beta else None)
    require_folding(b, unless=op.alpha == 1)
    require_folding(c, unless=op.beta in (0, 1))
    a, b = ops.with_rank(a, 2), ops.with_rank(b, 2)
    a = ops.transpose(a, [1, 0]) if op.transA else a
    b = ops.transpose(b, [1, 0]) if op.transB else b
    product = a @ b if op.alpha == 1 else (a @ b) * op.alpha
    if c is None or op.beta == 0:  # As in BLAS, c is not read then, though it hold NaN.
        return product
    return ops.Add(*ops.align_ranks(product, c if op.beta == 1 else c * op.beta))


def _gemm_of_rows(op: onnx.OnnxOp, a: Value, b: Value, c: Value | None) -> Value:
    """A Gemm whose first operand is a vector, or a batch of matrices."""
    require_folding(b, unless=op.alpha == 1 and not op.transB)
    require_folding(c, unless=op.beta == 1)
    rows = ops.expand_dims(a, [0]) if a.rank == 1 else a
    if op.transA and a.rank > 1:
        require_folding(a)
        rows = ops.transpose(a, [*range(a.rank - 2), a.rank - 1, a.rank - 2])
    product = rows @ (ops.transpose(b, [1, 0]) if op.transB else b)
    product = product if op.alpha == 1 else product * op.alpha
    if c is not None:
        product = ops.Add(*ops.align_ranks(product, c if op.beta == 1 else c * op.beta))
    return ops.squeeze(product, [0]) if a.rank == 1 else product


@lowers(onnx.Einsum(*operands))
def lower_onnx_einsum(op: onnx.OnnxOp, *operands: Value) -> Value:
    """Einsum = transposes, sums and a product, where at most one of those does not fold."""
    result = einsum(explicit(op.equation), operands)
    require_folding(*operands, unless=len(_unfolded(result, operands)) <= 1)
    return result


def _unfolded(value: Value, operands: tuple[Value, ...]) -> set[Value]:
    """What was built from `operands` for `value`, and depends on one that is no constant."""
    if value.constant or value in operands:
        return set()
    below = {part for x in value.operands for part in _unfolded(x, operands)}
    fed = any(x in operands and not x.constant for x in value.operands)
    return {value, *below} if below or fed else set()
