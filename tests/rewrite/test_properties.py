import numpy as np
from hypothesis import assume, given, settings

import canon
from canon import Phase, Pipeline, ops
from canon.ir.interpret import run_graph, seeded
from canon.symbolic import substitute
from canon.testing import graphs

STANDARD = canon.standard_pipeline()
SIZE_OPS = [
    ops.Shape,
    ops.Dim,
    ops.Concat,
    ops.Slice,
    ops.Gather,
    ops.Reshape,
    ops.Pad,
    ops.NonZero,
]
ANY = graphs() | graphs(SIZE_OPS) | graphs(toward=STANDARD)


def assert_facts_are_true(graph, feeds):
    sizes = {}

    def observe(value, array):
        facts = value.facts
        assert facts.dtype is None or facts.dtype == array.dtype
        claims = [] if facts.shape is None else list(zip(facts.shape, array.shape, strict=True))
        for size, actual in claims:
            if getattr(size, "atom", None) and hasattr(size.atom, "owner"):
                sizes.setdefault(size.atom, actual)
        claims += zip(facts.elements or (), np.ravel(array).tolist(), strict=False)
        assert [(substitute(size, sizes), n) for size, n in claims if size is not None] == [
            (n, n) for size, n in claims if size is not None
        ], value

    with seeded(0):
        run_graph(graph, [feeds[name] for name in graph.inputs], observe)


@settings(max_examples=150)
@given(ANY)
def test_incremental_facts_equal_facts_from_scratch_and_are_true(example):
    graph, feeds = example
    assert_facts_are_true(graph, feeds)
    assume(canon.canonicalize(graph).complete)
    # The text has every value's facts in its comments, and a copy infers them all anew.
    assert canon.text.dumps(graph.copy()) == canon.text.dumps(graph)
    canon.verify(graph)
    assert_facts_are_true(graph, feeds)


@settings(max_examples=100)
@given(ANY)
def test_a_full_sweep_finds_nothing_that_the_worklist_missed(example):
    graph, _ = example
    phases = [phase for phase in STANDARD.phases if phase.rules]
    canon.canonicalize(graph, Pipeline(phases))
    assert canon.canonicalize(graph, Pipeline([Phase("sweep", phases[-1].passes)])).rewrites == 0


@settings(max_examples=60)
@given(ANY)
def test_any_graph_survives_the_text_form(example):
    graph, _ = example
    text = canon.text.dumps(graph)
    read = canon.text.loads(text)
    assert (canon.text.dumps(read), canon.fingerprint(read)) == (text, canon.fingerprint(graph))
