import sys
from pathlib import Path

import hard_shapes
import pytest

import canon

TRANSFORMER = Path(__file__).parent.parent / "examples" / "transformer.pb"


def work(graph, pipeline, folder):
    """Match attempts, inferences, and calls of any function. Counts, since times are noisy."""
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event in ("call", "c_call")

    sys.setprofile(count)
    try:
        report = canon.canonicalize(graph, pipeline)
        canon.save(graph, folder / "out.onnx")
    finally:
        sys.setprofile(None)
    assert report.complete
    return sum(s.tries for s in report.statistics.values()), report.inferences, calls


@pytest.mark.parametrize("shape", hard_shapes.SHAPES, ids=lambda shape: shape.__name__)
def test_work_is_linear_in_the_size_of_the_graph(shape, tmp_path):
    pipeline = canon.standard_pipeline().add(*hard_shapes.GATE_RULES, hard_shapes.merge_siblings)
    size = 10 if shape is hard_shapes.nested_loops else 100
    _, small, large = (work(shape(n), pipeline, tmp_path) for n in (5 * size, size, 5 * size))
    assert [b <= 5.5 * a for a, b in zip(small, large, strict=True)] == [True] * 3, (small, large)


def test_a_chain_deeper_than_the_stack_converts(tmp_path):
    graph = hard_shapes.deep_chain(4 * sys.getrecursionlimit())
    assert canon.canonicalize(graph).complete
    for name in ("deep.onnx", "deep.canon"):
        canon.save(graph, tmp_path / name)
    assert canon.fingerprint(canon.load(tmp_path / "deep.canon")) == canon.fingerprint(graph)


def test_the_deferred_shape_does_defer():
    pipeline = canon.standard_pipeline().add(*hard_shapes.GATE_RULES)
    report = canon.canonicalize(hard_shapes.all_deferred(50), pipeline)
    assert report.statistics["lower_squared_difference"].deferrals == 50


def test_the_siblings_do_merge():
    graph = hard_shapes.sibling_products(4)
    canon.canonicalize(graph, [hard_shapes.merge_siblings])
    assert [node.kind for node in graph].count("MatMul") == 4


def test_rules_that_cannot_match_are_never_tried():
    pipeline = canon.standard_pipeline().add(*hard_shapes.idle_rules(500))
    assert "<lambda>" not in canon.canonicalize(canon.load(TRANSFORMER), pipeline).statistics
