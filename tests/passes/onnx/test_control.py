"""Branches, loops and sequences: what becomes of them, and that ONNX Runtime sees no change."""

import numpy as np
import pytest
from onnx_models import assert_same_results, floats, kinds, model, optimized, saved

import canon

YES, NO = np.array(True), np.array(False)


def inner(proto, name):
    (graph,) = (a.g for node in proto.graph.node for a in node.attribute if a.name == name)
    return [node.op_type for node in graph.node]


def test_a_branch_round_a_carried_op_is_still_simplified(tmp_path):
    before = model("""g (bool[1] c, float[n, 3] x) => (float[n, 3] y) {
        y = If(c) <
            then_branch = t () => (float[n, 3] a) {
                p = Neg(x) q = Neg(p) a = Hardmax<axis = 0>(q) },
            else_branch = e () => (float[n, 3] b) { b = com.microsoft.Gelu(x) }>
    }""", com_microsoft=1)  # fmt: skip
    after, report = optimized(before, tmp_path)
    assert kinds(after) == ["If"]
    assert inner(after, "else_branch") == ["Gelu"]
    assert "Neg" not in inner(after, "then_branch")
    assert "onnx.If" not in str(report)
    assert "com.microsoft.Gelu" in str(report)
    for c in (YES, NO):
        assert_same_results(before, after, c=c[None], x=floats(2, 3))


def test_a_constant_condition_inlines_a_branch_of_unknown_types(tmp_path):
    before = model("""g (float[2] x) => (float[2] y) <bool c = {0}> {
        p = acme.First(x)
        y = If(c) <
            then_branch = t () => (float[2] a) { a = Neg(p) },
            else_branch = e () => (float[2] b) { b = acme.Second(p) }>
    }""", acme=1)  # fmt: skip
    assert kinds(optimized(before, tmp_path)[0]) == ["First", "Second"]


def test_a_branch_that_gives_a_sequence_is_carried_whole(tmp_path):
    before = model("""g (bool c, float[2] x) => (seq(float[2]) y) {
        y = If(c) <
            then_branch = t () => (seq(float[2]) a) { a = SequenceConstruct(x) },
            else_branch = e () => (seq(float[2]) b) { b = SequenceConstruct(x, x) }>
    }""")
    after, report = optimized(before, tmp_path)
    assert "its region gives a sequence_of_float32" in str(report)
    assert_same_results(before, after, c=NO, x=floats(2))


def test_a_loop_may_read_a_sequence_from_outside(tmp_path):
    before = model("""g (seq(float[2]) xs, float[2] x) => (float[2] y) {
        n = SequenceLength(xs)
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
            d = Identity(c) item = SequenceAt(xs, i) t = Add(s, item) }>
    }""")
    feeds = {"xs": [np.float32([1, 2]), np.float32([3, 4])], "x": np.float32([10, 20])}
    after, report = optimized(before, tmp_path)
    assert "onnx.Loop" not in str(report)
    assert_same_results(before, after, **feeds)
    graph = canon.load(saved(before, tmp_path))
    canon.canonicalize(graph)
    assert canon.evaluate(graph, feeds)[0].tolist() == [14, 26]


@pytest.mark.parametrize("steps", [-1, 0, 1, 5])
def test_a_loop_with_a_fed_count_and_a_condition_is_one_loop(tmp_path, steps):
    before = model("""g (int64 n, bool go, float[2] x) => (float[2] y, float[k, 2] all) {
        y, all = Loop(n, go, x) <body = b (int64 i, bool c, float[2] s)
            => (bool d, float[2] t, float[2] item) <int64 two = {2}> {
            d = Less(i, two) t = Mul(s, x) item = Neg(s) }>
    }""")
    after, report = optimized(before, tmp_path)
    assert report.complete
    assert kinds(after) == ["Loop"]
    assert_same_results(before, after, n=np.array(steps), go=YES, x=floats(2))


def test_a_condition_that_only_the_runtime_heeds_keeps_its_loop_carried(tmp_path):
    before = model("""g (int64 n, float[2] x) => (float[2] y) {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
            d = Not(c) t = Add(s, x) }>
    }""")
    after, report = optimized(before, tmp_path)
    assert "the standard ignores its body's condition" in str(report)
    assert_same_results(before, after, n=np.array(3), x=floats(2))


APPENDING = """g (int64 n, float[m, 2] x) => (float[k, 2] y) {
    empty = SequenceEmpty()
    last, items = Loop(n, "", x, empty) <body = b (int64 i, bool c, float[] s, seq(float[]) before)
        => (bool d, float[] t, seq(float[]) after) {
        d = Identity(c) t = %s after = SequenceInsert(before, t) }>
    y = ConcatFromSequence<axis = 0>(items)
}"""


def test_a_sequence_that_a_loop_only_appends_to_is_a_scan(tmp_path):
    before = model(APPENDING % "Add(s, x)")
    after, report = optimized(before, tmp_path)
    assert report.complete
    assert_same_results(before, after, n=np.array(3), x=floats(4, 2))


def test_items_that_grow_stay_in_their_sequence(tmp_path):
    before = model(APPENDING % "Concat<axis = 0>(s, x)")
    after, report = optimized(before, tmp_path)
    assert "the items that it appends may differ in shape" in str(report)
    assert_same_results(before, after, n=np.array(3), x=floats(4, 2))


def test_a_scan_runs_backwards_along_any_axis(tmp_path):
    before = model("""g (float[2] start, float[2, n] x) => (float[2] y, float[2, n] sums) {
        y, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [-1],
            scan_input_directions = [1], scan_output_axes = [1],
            body = b (float[2] s, float[2] item) => (float[2] t, float[2] u) {
                t = Add(s, item) u = Identity(t) }>
    }""")
    graph = canon.load(saved(before, tmp_path))
    assert canon.canonicalize(graph).complete
    feeds = {"start": np.float32([0, 100]), "x": np.float32([[1, 2, 3], [4, 5, 6]])}
    assert canon.evaluate(graph, feeds)[1].tolist() == [[3, 5, 6], [106, 111, 115]]
    after, _ = optimized(before, tmp_path)
    assert kinds(after) == ["Scan", "Transpose"]
    assert_same_results(before, after, **feeds)


def test_what_a_branch_lacks_is_traced_to_the_input_of_the_model(tmp_path):
    before = model("""g (bool c, float[2, 2] x, int64[1] axes) => (float[m, n] y) {
        y = If(c) <
            then_branch = t () => (float[m, n] a) { a = ReduceSum(x, axes) },
            else_branch = e () => (float[m, n] b) { b = Neg(x) }>
    }""")
    _, report = optimized(before, tmp_path)
    assert "onnx.If" not in str(report)
    assert "--const axes=VALUE" in str(report)


def test_a_constant_output_of_a_subgraph_takes_no_copy(tmp_path):
    before = model("""g (bool c) => (int8[2] y) <int8[2] one = {1, -2}, int8[2] other = {3, 4}> {
        y = If(c) <
            then_branch = t () => (int8[2] a) { a = Identity(one) },
            else_branch = e () => (int8[2] b) { b = Identity(other) }>
    }""")
    after, _ = optimized(before, tmp_path)
    assert inner(after, "then_branch") == ["Constant"]
    assert_same_results(before, after, c=YES)


def test_the_items_of_a_split_sequence_are_one_split(tmp_path):
    before = model("""g (float[n, 5] x) => (float[n, 2] a, float[n, 2] b, float[n, 1] c)
        <int64 size = {2}, int64 first = {0}, int64 second = {1}, int64 last = {-1}> {
        parts = SplitToSequence<axis = 1>(x, size)
        a = SequenceAt(parts, first) b = SequenceAt(parts, second) c = SequenceAt(parts, last)
    }""")
    after, _ = optimized(before, tmp_path)
    assert kinds(after) == ["Split"]
    assert_same_results(before, after, x=floats(3, 5))
