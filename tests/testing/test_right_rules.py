"""Right rules on which a careless comparison of floats raises a false alarm."""

import math
import sys

import numpy as np

from canon import FLOATS, RuleSet, constant, ops, rule, variables
from canon.testing import cases

x, y, a, b, c, d, axes, others = variables("x y a b c d axes others")


def _near(value, number):
    return value.rank == 0 and math.isclose(value.splat, number, rel_tol=2e-7)


@rule(x * a + x * b, approximate=True)
def cancels(x, a, b):
    return x * (a + b)


@rule((x + constant(a)) + constant(b), approximate=True)
def _reassociates(x, a, b):
    return x + (a + b)


@rule(ops.Floor(x / constant(c)), approximate=True)
def rounds_before_a_step(x, c):
    if c.rank == 0 and 1 <= c.splat <= 8:
        return ops.Floor(x * (1 / c.array))


@rule(ops.ReduceSum(ops.ReduceSum(x, axes=axes), axes=others))
def sums_in_another_order(x, axes, others):
    return ops.ReduceSum(x, axes=sorted({*axes, *others}))


@rule(ops.Max(x, 0))
def picks_the_other_zero(x):
    return ops.Select(x < 0, 0, x)


@rule(1 / (1 + ops.Exp(-x)), approximate=True)
def underflows_otherwise(x):
    return ops.Sigmoid(x)


@rule(
    x * constant(a) * (constant(b) + ops.Tanh(constant(c) * (x + constant(d) * x * x * x))),
    approximate=True,
)
def needs_four_constants(x, a, b, c, d):
    gate = _near(b, 1) and _near(c, math.sqrt(2 / math.pi)) and _near(d, 0.044715)
    if gate and _near(a, 0.5):
        return ops.Gelu(x, form="tanh")


@rule(x * ops.Erfc(x / constant(c)), approximate=True)
def takes_a_float32_constant(x, c):
    if x.dtype in FLOATS and c.rank == 0 and c.splat == np.float32(-math.sqrt(2)):
        return ops.Gelu(x) * 2


# In random graphs, comparisons and Floor come after the sums that it moves.
in_random_graphs = RuleSet("in_random_graphs", [_reassociates])

test_a_right_rule_passes = cases(sys.modules[__name__], firings=40)
