"""What mypy must accept and reject. In strict mode, an `ignore` that is not needed is an error."""

from typing import assert_type

from canon import Op, Value, ops, placeholder
from canon.dialects import tensorflow as tf

x = placeholder("x", "float32", [2, 3])

assert_type(ops.Softmax(x, axis=1), Value)
assert_type(ops.Softmax(axis=1), ops.Softmax)
assert_type(ops.Max(x, 0), Value)
assert_type(tf.MatMul(x, x, transpose_b=True), Value)
assert_type(tf.MatMul().transpose_b, bool)

ops.Softmax(x, x, axsi="last")  # type: ignore[call-overload]
ops.Softmax(x, x, axis=1)  # type: ignore[call-overload]
ops.Softmax(x, axis="last")  # type: ignore[call-overload]
ops.Add(x)  # type: ignore[call-overload]
tf.MatMul(x, x, transpose=True)  # type: ignore[call-overload]
tf.Matmul(x, x)  # type: ignore[attr-defined]


def narrowed(op: Op) -> None:
    if isinstance(op, ops.Transpose):
        assert_type(op.perm, tuple[int, ...])
