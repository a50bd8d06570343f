"""Patterns with several roots, and with a part that may be absent."""

import numpy as np
import pytest

import canon
from canon import Graph, RuleError, exclusive, literal, maybe, named, placeholder, rule, together
from canon.ops import Abs, Concat, Cos, Exp, Neg, Sin, Tanh, slice_axis
from canon.testing import check

x, y, a, b, outer = canon.variables("x y a b outer")


def merging(order):
    @rule(together(x @ literal(a), x @ literal(b)), approximate=True)
    def merge_products(x, a, b):
        if a.rank == b.rank == 2:
            both, cut = x @ Concat(*[a, b][::order], axis=1), a.shape[1]
            return [slice_axis(both, -1, 0, cut), slice_axis(both, -1, cut, cut + b.shape[1])]

    return merge_products


@rule(together(Sin(x), Cos(x)))
def mark_pair(x):
    """Not true, but plain to see."""
    return [Tanh(x), Exp(x)]


def kinds(graph):
    return [node.kind for node in graph.ordered() if node.operands and node.results]


def graph_of(build):
    v = placeholder("x", "float32", ["n", 2])
    return Graph([v], {f"y{k}": value for k, value in enumerate(build(v))})


def test_all_roots_are_replaced_in_one_rewrite():
    weights = [np.full((2, k), k, np.float32) for k in (1, 2)]
    graph = graph_of(lambda v: [v @ w for w in weights])
    report = canon.canonicalize(graph, [merging(1)])
    assert report.statistics["merge_products"].firings == 1
    assert kinds(graph) == ["MatMul", "Slice", "Slice"]
    assert [y.tolist() for y in canon.evaluate(graph, {"x": [[1, 2]]})] == [[[3]], [[6, 6]]]
    canon.verify(graph)


@pytest.mark.parametrize("late", [Sin, Cos])
def test_a_root_that_appears_later_completes_the_match(late):
    @rule(Abs(x))
    def reveal(x):
        return late(x)

    graph = graph_of(lambda v: [Abs(v) if kind is late else kind(v) for kind in (Sin, Cos)][::-1])
    canon.canonicalize(graph, [mark_pair, reveal])
    assert [value.node.kind for value in graph.outputs.values()] == ["Exp", "Tanh"]


def test_a_root_may_stay_and_serve_the_other():
    @rule(together(named(a, Exp(x)), Exp(Neg(x))), approximate=True)
    def reuse(a):
        return [a, 1 / a]

    graph = graph_of(lambda v: [Exp(Neg(v)), Exp(v)])
    canon.canonicalize(graph, [reuse])
    assert kinds(graph) == ["Exp", "Div"]


def test_a_match_that_would_make_a_cycle_is_declined():
    @rule(together(x + a, x * b))
    def entangle(x, a, b):
        return [x - b, x - a]

    graph = graph_of(lambda v: [v * Sin(v + 1)])
    assert canon.canonicalize(graph, [entangle]).rewrites == 0
    assert "would make a cycle" in str(canon.why(graph, entangle, pipeline=[entangle]))


def test_why_names_the_root_that_is_missing():
    story = canon.why(graph_of(lambda v: [Sin(v)]), mark_pair, pipeline=[mark_pair])
    assert "x has no further user that could lead to Cos(x)" in str(story)


def test_the_checker_tests_every_root():
    @rule(together(x + y, x - y))
    def wrong_second(x, y):
        return [y + x, y - x]

    assert check(merging(1), firings=30)
    assert check(merging(-1), firings=100).verdict == "refuted"
    assert check(wrong_second, firings=30).verdict == "refuted"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (lambda: together(Sin(x), Cos(y)), "shares no value"),
        (lambda: together(Sin(x), x), "must be a whole op"),
        (lambda: Neg(together(Sin(x), Cos(x))), "the whole of a pattern"),
        (lambda: maybe(Sin(x)), "must start with an op"),
        (lambda: Sin(maybe(x)), "takes an op"),
    ],
)
def test_a_senseless_pattern_is_refused_where_it_is_defined(pattern, message):
    with pytest.raises(RuleError, match=message):
        rule(pattern())(lambda x: x)


OPTIONAL = maybe(named(outer, Neg(exclusive(maybe(exclusive(Sin(x)) * literal(b))))))


@pytest.mark.parametrize(
    ("build", "firings", "left"),
    [
        (lambda v: [Sin(v)], {(False, False)}, ["Cos"]),
        (lambda v: [2 * Sin(v)], {(True, False)}, ["Cos"]),
        (lambda v: [-Sin(v)], {(False, True)}, ["Cos"]),
        (lambda v: [-(Sin(v) * 2)], {(True, True)}, ["Cos"]),
        (lambda v: [s := Sin(v) * 2, -s], {(True, False)}, ["Cos", "Neg"]),
        (lambda v: [-(Sin(v) * 3)], {(False, False)}, ["Cos", "Mul", "Neg"]),
    ],
)
def test_the_longest_match_that_fires_wins(build, firings, left):
    seen = set()

    @rule(OPTIONAL)
    def swallow(x, b, outer):
        if b is None or b.splat == 2:
            result = Cos(x)
            result.node.name = (b is not None, outer is not None).__repr__()
            return result

    class Log(canon.Observer):
        def before_rewrite(self, rewrite):
            seen.add(rewrite.values[0].node.name)

    graph = graph_of(build)
    canon.canonicalize(graph, [swallow], observers=[Log()])
    assert (seen, kinds(graph)) == (set(map(repr, firings)), left)


def test_the_checker_tests_a_part_both_present_and_absent():
    def scaled(forgets):
        @rule(maybe(Neg(Neg(x)) * literal(b)))
        def drop_signs(x, b):
            if b is None:
                return -x if forgets == "absent" else x
            return x if forgets == "present" else x * b

        return check(drop_signs, firings=30).verdict

    assert [scaled(part) for part in ("", "absent", "present")] == ["passed", "refuted", "refuted"]


def test_a_value_with_many_users_is_still_rewritten():
    @rule(maybe(Neg(Sin(x))))
    def swallow(x):
        return Cos(x)

    graph = graph_of(lambda v: [-(s := Sin(v)), *(s + k for k in range(1, 12))])
    canon.canonicalize(graph, [swallow])
    assert "Sin" not in kinds(graph)


def test_a_set_with_such_a_rule_is_checked():
    assert check(canon.RuleSet("merges", [merging(1)]), firings=20)


@pytest.mark.parametrize("spelling", [lambda *both: both, lambda *both: [canon.either(*both)]])
@pytest.mark.parametrize(
    ("tail", "left"),
    [(lambda v: Abs(Neg(v)), ["Cos"]), (Neg, ["Sin", "Neg"]), (Abs, ["Sin", "Abs"])],
)
def test_a_longer_pattern_wins_over_a_later_one_within_it(spelling, tail, left):
    @rule(*spelling(named(outer, Abs(Neg(Exp(x)))), Exp(x)))
    def select(x, outer=None):
        return Sin(x) if outer is None else Cos(x)

    graph = Graph([i := placeholder("i", "float32", [2])], {"y": tail(Exp(i))})
    canon.canonicalize(graph, [select])
    assert [node.kind for node in graph.ordered()][1:-1] == left


def test_looking_for_a_longer_match_does_not_recurse_along_a_chain():
    @rule(Neg(Neg(x)), Neg(x))
    def absolute(x):
        return Abs(x)

    value = i = placeholder("i", "float32", [2])
    for _ in range(600):
        value = Neg(value)
    canon.canonicalize(graph := Graph([i], {"y": value}), [absolute])
    assert [node.kind for node in graph.ordered()][1:-1] == ["Abs"] * 300
