"""What the canonical form promises, on random graphs that lean toward the rules' patterns."""

from random import Random

from hypothesis import given, settings
from variants import commuted, shuffled_rules, shuffled_worklist

import canon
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
        a, b = [canon.ops.Exp(x), canon.ops.Tanh(y)][::flip]
        graph = form(canon.Graph([x, y], {"out": canon.ops.Max(a * b, b + a)}))
        return [(node.kind, node.name) for node in graph.ordered()]

    assert ordered_kinds(1) == ordered_kinds(-1)


def test_moves_that_never_merge_cost_linear_work():
    def rewrites(length):
        x = y = canon.placeholder("x", "float32", [2, 3])
        for _ in range(length):
            y = canon.ops.Tanh(canon.ops.reshape(canon.ops.transpose(y, [1, 0]), [2, 3]))
        return canon.canonicalize(canon.Graph([x], {"out": y})).rewrites

    assert rewrites(200) <= 4.5 * rewrites(50)
