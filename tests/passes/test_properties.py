"""What the canonical form promises, on random graphs that lean toward the rules' patterns."""

from random import Random

import pytest
from hypothesis import given, settings
from variants import commuted, shuffled_rules, shuffled_worklist

import canon
from canon import ops
from canon.testing import check_on, graphs

STANDARD = canon.standard_pipeline()
EXACT = STANDARD.exact()
SHUFFLED = shuffled_rules(STANDARD, Random(0))
CASES = graphs(toward=STANDARD.without("source", "lower", "control"), steps=3, special=False)


def form(graph, pipeline=STANDARD):
    graph = graph.copy()
    canon.canonicalize(graph, pipeline)
    return graph


@settings(max_examples=25)
@given(CASES)
def test_the_form_keeps_results_has_its_invariants_and_is_final(case):
    graph, feeds = case
    check_on(STANDARD, graph, feeds)
    for pipeline in (STANDARD, EXACT):
        canonical = form(graph, pipeline)
        canon.verify(canonical, canonical=True)
        assert canon.canonicalize(canonical, pipeline).rewrites == 0


@settings(max_examples=25)
@given(CASES)
def test_the_form_depends_on_no_name_or_order(case):
    graph, random = case[0], Random(0)
    expected = canon.fingerprint(form(graph))
    assert canon.fingerprint(form(commuted(graph, random))) == expected
    assert canon.fingerprint(form(graph, SHUFFLED)) == expected
    with shuffled_worklist(random):
        assert canon.fingerprint(form(graph)) == expected


def test_commuted_operands_come_in_one_order():
    def ordered_kinds(flip):
        x, y = (canon.placeholder(name, "float32", [3]) for name in "xy")
        a, b = [ops.Exp(x), ops.Tanh(y)][::flip]
        graph = form(canon.Graph([x, y], {"out": ops.Max(a * b, b + a)}))
        return [(node.kind, node.name) for node in graph.ordered()]

    assert ordered_kinds(1) == ordered_kinds(-1)


@pytest.mark.parametrize(
    "link",
    [
        lambda y, x: ops.Tanh(ops.reshape(ops.transpose(ops.reshape(y, [2, 8]), [1, 0]), [4, 4])),
        lambda y, x: y @ x * 1.5,
    ],
    ids=["moves that never merge", "scaled products"],
)
def test_nothing_travels_the_length_of_a_chain(link):
    def rewrites(length):
        x = y = canon.placeholder("x", "float32", [4, 4])
        for _ in range(length):
            y = link(y, x)
        return canon.canonicalize(canon.Graph([x], {"out": y})).rewrites

    assert rewrites(80) <= 4.5 * rewrites(20)
