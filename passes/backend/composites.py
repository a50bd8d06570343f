"""Softmax, LayerNorm, Gelu and whole layers in their parts."""

from __future__ import annotations

from canon import Value, made_by, ops, rule, variables

operands = variables("operands")


@rule(ops.Softmax, approximate=True)
def decompose_softmax(op: ops.Softmax, x: Value) -> Value:
    """softmax(x) = e / sum(e), where e = exp(x - max(x))."""
    return op.decompose(x)


@rule(ops.LayerNorm, approximate=True)
def decompose_layer_norm(op: ops.LayerNorm, x: Value, scale: Value, bias: Value) -> Value:
    """layer_norm(x) = d / sqrt(mean(d * d) + epsilon) * scale + bias, where d = x - mean(x)."""
    return op.decompose(x, scale, bias)


@rule(ops.Gelu, approximate=True)
def decompose_gelu(op: ops.Gelu, x: Value) -> Value:
    """gelu(x) = x / 2 * erfc(-x / sqrt(2)), or x / 2 * (1 + tanh(k * (x + 0.044715 * x³)))."""
    return op.decompose(x)


@rule(ops.Layer(*operands), approximate=True)
def decompose_layer(op: ops.Layer, root: Value) -> Value | tuple[Value, ...] | None:
    """A layer = its parts."""
    return op.decompose(*[None if made_by(x, ops.Absent) else x for x in root.operands])
