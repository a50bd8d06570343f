"""Faults that are none of the historic ones, each of a kind that the generators should reach."""

import sys

import numpy as np
import pytest

from canon import (
    FLOATS,
    Facts,
    Graph,
    Node,
    Op,
    RuleSet,
    const,
    constant,
    graph_pass,
    ops,
    placeholder,
    rule,
    variables,
)
from canon.testing import check_on
from canon.testing._check import FIRINGS, examine
from canon.testing._modules import subjects_in

x, y, a, b, c, s, t, axis, axes = variables("x y a b c s t axis axes")


class Scaled(Op):
    """A user's op with no generator."""

    factor: int = 1

    def evaluate(self, x):
        return x * np.array(self.factor).astype(x.dtype)


class Overconfident(Op):
    def infer(self, x):
        return Facts(x.dtype, x.shape, [7])

    def evaluate(self, x):
        return x


@rule(x + 0)
def adds_zero_to_negative_zero(x):
    return x


@rule(x - x)
def hides_nan(x):
    return ops.Broadcast(const(0, x.dtype), ops.Shape(x))


@rule(x + constant(c), approximate=True)
def drops_a_tiny_term(x, c):
    if c.rank == 0 and abs(float(c.splat)) < 1e-8:
        return x


@rule(x * constant(c), approximate=True)
def takes_nearly_one_for_one(x, c):
    if c.rank == 0 and np.isclose(c.splat, 1, rtol=2e-5):
        return x


@rule(x / constant(c))
def moves_rounding_without_saying_so(x, c):
    if x.dtype in FLOATS and c.rank == 0 and 1 <= c.splat <= 8:
        return x * (1 / c.array)


@rule(~(x < y))
def negates_a_comparison_with_nan(x, y):
    return y <= x


@rule(x**0.5)
def takes_the_root_of_minus_infinity(x):
    if x.dtype in FLOATS:
        return ops.Sqrt(x)


@rule(ops.Round(x))
def rounds_ties_up(x):
    return ops.Floor(x + 0.5)


@rule((x * constant(c)) // c)
def forgets_that_integers_wrap(x, c):
    if c.rank == 0:
        return x


@rule(ops.ShiftLeft(ops.ShiftLeft(x, a), b))
def shifts_past_the_width(x, a, b):
    return ops.ShiftLeft(x, a + b)


@rule(ops.Cast(ops.Cast(x, to=s), to=t))
def rounds_once_instead_of_twice(x, s, t):
    if t.kind == s.kind == x.dtype.kind == "f" and t.itemsize <= s.itemsize:
        return ops.Cast(x, to=t)


@rule(ops.Reshape(x, s))
def takes_two_unknown_sizes_for_equal(root, x):
    pairs = zip(root.shape, x.shape, strict=False)
    if root.rank == x.rank and all(m == n or int not in (type(m), type(n)) for m, n in pairs):
        return x


@rule(ops.ReduceMean(x, axes=axes), approximate=True)
def takes_the_mean_of_nothing_for_zero(x, axes):
    count = int(np.prod([x.static_size(axis) for axis in axes]))
    return ops.ReduceSum(x, axes=axes) / max(count, 1)


@rule(ops.Softmax(x, axis=axis))
def fails_at_rank_five(x, axis):
    return ops.Softmax(x + -0.0, axis=min(axis, 3))


@rule(ops.Concat(x, y, axis=axis))
def fails_on_a_long_axis(x, y, axis):
    if x.static_size(axis) > 32:
        return ops.Concat(y, x, axis=axis)


@rule(ops.Pad(ops.Pad(x, a, b, c), s, t, y))
def ignores_the_second_fill(x, a, b, c, s, t):
    return ops.Pad(x, a + s, b + t, c)


@rule(ops.Neg(x))
def looks_beyond_its_pattern(x):
    if isinstance(x.op, ops.ReduceMax):
        return ops.ReduceMax(-x.operands[0], axes=x.op.axes)


@rule(Scaled(x))
def ignores_an_attribute(x):
    return x


@rule(ops.Abs(x))
def waits_for_ever(x):
    return False if x.rank == 2 else ops.Abs(-x)


@rule(ops.Transpose(x))
def raises_on_a_scalar(op, x):
    return x if op.perm[0] == 0 and x.rank == 1 else None


@rule(ops.Not(ops.Not(x)))
def brings_in_a_false_fact(x):
    return Overconfident(x) if x.facts.shape == () and not x.constant else x


@rule(ops.Abs(x))
def guesses_while_pending(x):
    return x if x.pending else ops.Abs(-x)


@rule(-(constant(c) / x))
def negates_the_lowest_integer(x, c):
    if x.dtype.kind == "i":
        return -c / x


@rule(ops.Conv(x, a) * constant(c), approximate=True)
def scales_the_wrong_side_of_the_weights(root, x, a, c):
    if a.constant and c.rank == a.rank and c.array.size == c.shape[1] == a.shape[1] > 1:
        return root.operands[root.operands[0] is c].op(x, a * c)


@rule(ops.Concat(x, y, axis=axis))
def takes_alike_for_equal(x, y, axis):
    if isinstance(x.op, ops.Pad) and y.op is x.op and x.operands[1:3] == y.operands[1:3]:
        return ops.Concat(x, x, axis=axis) if x.shape == y.shape else None


@rule(ops.Reshape(x, s))
def takes_a_product_of_sizes_for_its_first(x, s):
    if x.rank == 2 and s.facts.elements == (x.shape[0] * x.shape[1],) and not s.constant:
        return ops.Reshape(x, ops.Dim(x, axis=0)) if type(x.shape[1]) is not int else None


@rule(ops.While(s, t, *a))
def drops_the_limit_of_a_loop(op, s, t, *a):
    if op.carried == op.result_count:
        return Node(op, [const([2**62]), t, *a]).results


@graph_pass()
def merges_random_ops(graph):
    seen = {}
    for node in graph.ordered():
        if isinstance(node.op, ops.Random):
            twin = seen.setdefault((node.op, *node.operands), node)
            graph.replace({node.results[0]: twin.results[0]})


@graph_pass()
def merges_whatever_the_attributes(graph):
    seen = {}
    for node in graph.ordered():
        if isinstance(node.op, ops.CumSum):
            twin = seen.setdefault(node.operands, node)
            graph.replace({node.results[0]: twin.results[0]})


@rule(x - y)
def _turns_a_difference(x, y):
    if x.dtype.kind == "i":
        return -(y - x)


grows_without_end = RuleSet("grows_without_end", [_turns_a_difference])
hides_a_wrong_member = RuleSet("hides_a_wrong_member", [rounds_ties_up])

WRONG = subjects_in(sys.modules[__name__])


@pytest.mark.parametrize("subject", WRONG, ids=lambda subject: subject.name)
def test_a_wrong_rule_is_refuted(subject):
    verdict = examine(subject, FIRINGS, 0, apart=[_turns_a_difference], shrink=False)
    assert verdict.verdict == "refuted"


def test_a_size_that_only_numpy_would_broadcast_is_refuted():
    @rule(ops.LayerNorm(x, s, b))
    def takes_any_scale_of_rank_1(op, x, s, b):
        return op(x, s.operands[0], b)

    rows, one = placeholder("rows", "float32", [2, "n"]), placeholder("one", "float32", [1])
    scale = ops.broadcast(one, [ops.size(rows, 1)])
    graph = Graph([rows, one], {"y": ops.LayerNorm(rows, scale, scale, axis=1, epsilon=1e-5)})
    with pytest.raises(AssertionError, match="sizes 3 and 1 must be equal"):
        check_on(takes_any_scale_of_rank_1, graph, {"rows": np.eye(2, 3), "one": [2]})
