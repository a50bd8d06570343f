"""Which firings count, and what a verdict says was never reached."""

import re
from typing import Literal

import numpy as np
import pytest

from canon import (
    FLOATS,
    Graph,
    Op,
    RuleSet,
    const,
    either,
    maybe,
    ops,
    placeholder,
    rule,
    variables,
)
from canon.testing import check
from canon.testing.judge.masking import Masking
from canon.testing.judge.trial import cases_in, trial
from canon.testing.search import guided

x, y, axis = variables("x y axis")


class AtLeast(Op):
    low: int = 0
    side: Literal["low", "high", "both"] = "low"
    exact = True

    def evaluate(self, x):
        return np.maximum(x, x.dtype.type(self.low))

    @classmethod
    def generate(cls, draw):
        draw.operand("float32")
        return cls(side=draw.choice(["low", "high"]))


def gaps(subject, firings=60):
    verdict = check(subject, firings=firings)
    assert verdict
    return [re.sub(r"line \d+ of test_coverage.py", "line", gap) for gap in verdict.unreached]


def test_a_rule_that_is_reached_throughout_has_no_gaps():
    @rule(either(ops.Abs(-x), ops.Abs(ops.Abs(x))))
    def whole(x):
        """A docstring is no gap, and nor is a line that only declines."""
        if x.node.name == "never":
            return None
        return ops.Abs(x) if x.dtype in FLOATS else None

    assert gaps(whole, 200) == []


def test_a_pattern_and_an_arm_that_never_fire_are_named():
    @rule(ops.Abs(either(-x, ops.Floor(y))), ops.Ceil(y))
    def partly(x=None):
        return None if x is None else ops.Abs(x)

    assert gaps(partly) == ["arm 2 of an either: Floor(y)", "pattern 2: Ceil(y)"]


def test_an_arm_that_an_earlier_one_always_takes_is_named():
    @rule(ops.Abs(either(-y, -ops.Floor(x))))
    def shadowed(root):
        return ops.Abs(root.operands[0].operands[0])

    assert gaps(shadowed) == ["arm 2 of an either: Neg(Floor(x))"]


def _negated(x):
    return x + 1 if x.node.name == "never" else -x


def test_lines_are_named_in_the_rule_and_in_the_functions_that_it_calls():
    @rule(ops.Abs(x))
    def branching(x):
        if x.node.name == "never":
            x = x * 2
            return x
        return ops.Abs(_negated(x))

    assert gaps(branching) == ["line: x + 1", "line: x = x * 2"]


def test_a_set_has_the_gaps_of_its_rules():
    @rule(ops.Abs(-x), ops.Ceil(y))
    def member(x=None):
        return None if x is None else ops.Abs(x)

    assert gaps(RuleSet("set", [member]), 20) == ["member: pattern 2: Ceil(y)"]


def test_what_a_generator_never_varies_is_named():
    @rule(AtLeast(AtLeast(x)))
    def twice(op, x):
        return op(x)

    assert gaps(twice) == [
        "dtype float64",
        "dtype float16",
        "attribute low of user.AtLeast: it is always 0",
        "attribute side of user.AtLeast: it is never 'both'",
    ]


def test_the_dtypes_that_a_guard_refuses_are_listed_apart():
    @rule(ops.Abs(-x))
    def narrow(x):
        return None if x.dtype == np.float64 else ops.Abs(x)

    assert check(narrow, firings=200).declined == ("float64",)


def test_firings_on_empty_tensors_do_not_count(monkeypatch):
    monkeypatch.setattr(guided, "_PATIENCE", 300)

    @rule(ops.Abs(x))
    def wrong_out_of_reach(x):
        return -x if x.rank and x.static_size(0) % 1_000_003 == 0 else None

    verdict = check(wrong_out_of_reach, firings=5)
    assert (verdict.verdict, verdict.firings) == ("vacuous", 0)
    assert verdict.uncounted > 5
    assert "a tensor is empty" in verdict.details


def test_a_rule_that_removes_empty_tensors_passes_and_says_so():
    @rule(ops.Abs(x))
    def empty(x):
        return const(np.zeros(x.shape, x.dtype)) if x.facts.static and 0 in x.shape else None

    assert gaps(empty, 20) == ["a tensor with elements: it fired on empty ones only"]


@pytest.mark.parametrize("pattern", [ops.Softmax(x, axis=axis), x * 0.0 + y])
def test_a_firing_behind_an_op_that_gives_one_value_is_masked(pattern):
    fed = placeholder("x", np.float32, [3, 1])
    graph = Graph([fed], {"a": ops.Softmax(fed, axis=1), "b": fed * 0.0 + fed})
    same = rule(pattern)(lambda root: root.op(*root.operands) * 1.0)
    (case,) = cases_in(same, graph, {"x": np.float32([[1], [2], [3]])})
    assert trial(same, case).masking is Masking.CONSTANT


@pytest.mark.parametrize("seed", range(5))
def test_a_small_budget_still_reaches_an_optional_part_behind_a_guard(seed):
    @rule(ops.Abs(maybe(ops.Conv(x, y) + axis)))
    def drops_the_bias(root, x, y, axis):
        if x.rank != 4 or (axis is not None and axis.shape != (1, y.shape[0], 1, 1)):
            return None
        inner = root.operands[0]
        (conv,) = [inner] if axis is None else [v for v in inner.operands if v is not axis]
        return ops.Abs(ops.Abs(conv))

    verdict = check(drops_the_bias, firings=10, seed=seed)
    assert verdict.verdict == "refuted" and " before and " in verdict.details


def test_the_arms_of_an_optional_part_are_named_as_such():
    @rule(ops.Abs(maybe(ops.Floor(x))))
    def bare(root, x):
        return ops.Abs(-x) if root.operands[0] is x else None

    assert gaps(bare) == ["with the optional Floor(x)"]


def test_a_dtype_that_a_rule_only_makes_is_no_gap():
    @rule(ops.Not(x))
    def by_bytes(x):
        return ops.Equal(ops.Cast(x, to=np.int8), 0) if x.dtype == np.bool_ else None

    assert gaps(by_bytes) == []
