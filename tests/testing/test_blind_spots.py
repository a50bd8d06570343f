"""Wrong rules that fire often, but seldom where it matters. Each is of a kind that once passed."""

import math
import sys

import numpy as np
import pytest

from canon import FLOATS, Facts, Op, const, constant, either, ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.testing._check import FIRINGS, examine
from canon.testing._modules import subjects_in

x, y, w, c, mask, gate, axis, axes = variables("x y w c mask gate axis axes")


class Tiling:
    def __init__(self):
        self.lanes = 32


TILING = Tiling()


class Truncate(Op):
    exact = True

    def infer(self, x):
        return Facts(x.dtype, x.shape)

    def evaluate(self, x):
        return np.trunc(x)

    @classmethod
    def generate(cls, draw):
        draw.operand(FLOATS)
        return cls()


class RoundToEven(Truncate):
    def evaluate(self, x):
        return np.round(x)


@rule(x @ constant(w), approximate=True)
def reverses_aligned_weights(x, w):
    if w.rank == 2 and not any(size % TILING.lanes for size in w.shape):
        return x @ const(w.array[::-1])


@rule(ops.Conv(x, constant(w)), approximate=True)
def swaps_blocks_of_channels(op, x, w):
    if op.groups == 1 and w.shape[0] % 16 == 0 and w.shape[1] % 16 == 0:
        return op(x, const(np.roll(w.array, 8, axis=0)))


@rule(ops.Neg(x))
def fails_past_a_number_of_elements(x):
    return (
        x if x.facts.static and math.prod(x.shape) > 4096 else x * -1 if x.dtype in FLOATS else None
    )


@rule(ops.ArgMax(x, axis=axis))
def keeps_an_index_in_a_byte(root, x, axis):
    return ops.Cast(ops.Cast(ops.ArgMax(x, axis=axis), to=np.uint8), to=root.dtype)


@rule(ops.Cast(ops.Iota(y)))
def counts_in_float16(op, y):
    return op(ops.Cast(ops.Iota(y), to=np.float16)) if op.to in FLOATS else None


@rule(ops.Max(x, constant(c)))
def takes_the_lowest_float_for_minus_infinity(x, c):
    if x.dtype in FLOATS and c.rank == 0 and c.splat == np.finfo(x.dtype).min:
        return x


@rule(ops.ReduceSum(x, axes=axes) * constant(c), approximate=True)
def takes_the_last_size_for_the_count(x, axes, c):
    if x.dtype in FLOATS and x.rank and x.static_size(-1) > 4 and c.rank == 0:
        close = math.isclose(c.splat, 1 / x.shape[-1], rel_tol=1e-7)
        return ops.ReduceMean(x, axes=axes) if close else None


@rule(ops.Shape(x))
def takes_the_other_sizes_of_an_empty_tensor_for_zero(x):
    known = [size for size in x.shape if isinstance(size, int)]
    if known == [0] and x.rank > 1:
        return const([0] * x.rank)


@rule(ops.Softmax(either(x * gate - mask + y, x / gate + y, x + y, x * gate), axis=axis))
def flips_a_mask_on_one_arm(root, x, axis, y=None, gate=None, mask=None):
    logits = root.operands[0] if mask is None else x * gate + mask + y
    return ops.Softmax(logits + -0.0, axis=axis)


@rule(tf.Unpack(x, num=1, axis=axis))
def squeezes_every_axis_for_the_first(x, axis):
    return tf.Squeeze(x, squeeze_dims=[axis] if axis else [])


@rule(ops.Min(x, constant(c)))
def takes_a_small_integer_for_no_bound(x, c):
    return x if c.rank == 0 and c.splat == 117 else None


@rule(RoundToEven(x))
def rounds_the_ties_of_an_exact_op_up(x):
    return ops.Select(x < 0, ops.Ceil(x - 0.5), ops.Select(x > 0, Truncate(x + 0.5), x))


@pytest.mark.parametrize("wrong", subjects_in(sys.modules[__name__]), ids=lambda rule: rule.name)
def test_a_wrong_rule_is_refuted_by_its_results(wrong):
    verdict = examine(wrong, FIRINGS, 0, shrink=False)
    assert verdict.verdict == "refuted"
    assert " before and " in verdict.details
