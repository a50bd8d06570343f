"""Lowers TensorFlow's ops that pass their operands on. Their run-time checks are dropped."""

from __future__ import annotations

from canon import CanonError, Value, ops, rule
from canon.dialects import tensorflow as tf


@rule(
    tf.Identity, tf.Snapshot, tf.DeepCopy, tf.GuaranteeConst, tf.StopGradient, tf.PreventGradient,
    tf.CheckNumerics, tf.CheckNumericsV2, tf.PlaceholderWithDefault,
)  # fmt: skip
def lower_identity(x: Value) -> Value:
    """Identity(x) = x, even while x is pending."""
    return x


@rule(tf.IdentityN)
def lower_identity_n(*xs: Value) -> tuple[Value, ...]:
    """IdentityN(xs) = xs."""
    return xs


@rule(tf.EnsureShape)
def lower_ensure_shape(op: tf.EnsureShape, x: Value) -> Value | bool:
    """EnsureShape(x) = x, reshaped where that adds to its facts."""
    if op.shape is None:
        return x
    if x.pending:
        return False
    x = ops.with_rank(x, len(op.shape))
    pairs = list(zip(op.shape, ops.sizes(x), strict=True))
    if any(isinstance(have, int) and want not in (-1, have) for want, have in pairs):
        raise CanonError(f"{x.facts} does not have the shape {list(op.shape)}")
    return ops.reshape(x, [have if want == -1 else want for want, have in pairs])
