"""What the lowering of branches, loops and lists makes, what it costs, and why it stops."""

import numpy as np
import pytest
from functions import branch, int32, loop
from onnx_running import exported, run
from random_draw import RandomDraw

import canon
from canon import Graph, Node, const, ops, placeholder
from canon.dialects import tensorflow as tf
from canon.ir import Opaque
from canon.ir.interpret import run_op
from canon.rewrite import Run

UNKNOWN = int32(-1).array


def inputs(shape):
    return placeholder("x", "float32", shape), placeholder("n", "int32", ())


def lowered(inputs, *outputs):
    graph = Graph(inputs, {f"y{k}": value for k, value in enumerate(outputs)})
    report = canon.canonicalize(graph)
    assert report.complete, str(report)
    canon.verify(graph)
    return graph


def stuck(inputs, output):
    pipeline = canon.standard_pipeline().add(lower_scale)
    (cause,) = canon.canonicalize(Graph(inputs, {"y": output}), pipeline).causes
    return cause.message


def blank(length, shape=-1):
    return tf.TensorListReserve(int32(shape), length, element_dtype="float32")


def stack(tensors):
    return tf.TensorListStack(tensors, UNKNOWN)


def unsupported(x):
    return Node(Opaque(kind="tf.Strange"), [x], "strange").results[0]


def test_a_list_that_is_only_written_becomes_a_scan_of_known_length():
    x = placeholder("x", "float32", ["time", "batch", 2])
    steps = tf.Gather(tf.Shape(x), int32(0))

    def body(k, rows, out):
        return rows, tf.TensorListSetItem(out, k, tf.Neg(tf.TensorListGetItem(rows, k, UNKNOWN)))

    graph = lowered(
        [x], stack(loop(steps, body, tf.TensorListFromTensor(x, UNKNOWN), blank(steps))[1])
    )
    (result,) = graph.outputs.values()
    assert (type(result.op), result.op.carried, result.shape) == (ops.While, 0, x.shape)
    for shape in [(3, 1, 2), (0, 5, 2)]:
        feed = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        np.testing.assert_array_equal(run(exported(graph)[0], {"x": feed})[0], -feed, strict=True)


def test_a_body_is_not_folded_on_the_sizes_of_its_first_step():
    x, n = inputs([1])

    def body(k, x, total):
        return tf.ConcatV2(x, x, int32(0)), tf.AddV2(total, tf.Size(x))

    graph = lowered([x, n], loop(n, body, x, int32(0))[1])
    assert canon.evaluate(graph, {"x": [0], "n": 4}) == [1 + 2 + 4 + 8]


def test_a_branch_may_be_invalid_on_the_sizes_of_a_step_that_does_not_take_it():
    x, n = inputs([2])

    def body(k, rows, x):
        first = lambda rows, x: [tf.Reshape(tf.Slice(rows, int32([0]), int32([2])), int32([2]))]  # noqa: E731
        return tf.ConcatV2(rows, *branch(k, first, lambda rows, x: [x], rows, x), int32(0)), x

    graph = lowered([x, n], loop(n, body, const(np.zeros(0, np.float32)), x)[0])
    assert canon.evaluate(graph, {"x": [1, 2], "n": 2})[0].tolist() == [1, 2, 1, 2]


def test_what_never_runs_need_not_be_supported():
    x, _ = inputs([2])
    (y,) = branch(const(False), lambda x: [unsupported(x)], lambda x: [x], x)
    (y,) = loop(int32(0), lambda k, y: [unsupported(y)], y)
    y, _ = loop(int32(2), lambda k, y, z: [tf.Neg(y), unsupported(z)], y, y)
    assert canon.evaluate(lowered([x], y), {"x": [1, 2]})[0].tolist() == [1, 2]


def test_an_unsupported_op_in_a_body_is_the_one_cause():
    x, n = inputs([2])

    def body(k, x, out):
        (y,) = branch(k, lambda x: [unsupported(x)], lambda x: [x], x)
        return y, tf.TensorListSetItem(out, k, y)

    message = stuck([x, n], tf.Neg(stack(loop(n, body, x, blank(n))[1])))
    assert message.startswith("tf.Strange is not supported (1 node, 'strange')")


class Scale(canon.Op):
    """A user's op, whose rule needs the factor as a constant."""

    def evaluate(self, x, factor):
        return x * factor


@canon.rule(Scale)
def lower_scale(x, factor):
    return x * factor.array


def scaled_in_nested_loops(x, n, factor, following=lambda factor: factor):
    def inner(k, x, factor):
        return Scale(x, factor), following(factor)

    return loop(n, lambda k, x, factor, n: [*loop(n, inner, x, factor), n], x, factor, n)[0]


def test_a_users_rule_is_applied_within_bodies():
    x, n = inputs([])
    graph = Graph([x, n], {"y": scaled_in_nested_loops(x, n, const(np.float32(2)))})
    assert canon.canonicalize(graph, canon.standard_pipeline().add(lower_scale)).complete
    assert canon.evaluate(graph, {"x": 1, "n": 2}) == [16]


def test_a_body_that_waits_names_the_input_outside_and_its_flag():
    (x, n), factor = inputs([]), placeholder("factor", "float32", ())
    message = stuck([x, n, factor], scaled_in_nested_loops(x, n, factor))
    assert message.endswith(
        "Scale waits for the value of input 'factor'; give it with --const factor=VALUE"
    )


def test_no_flag_is_offered_for_a_value_that_changes_from_step_to_step():
    (x, n), factor = inputs([]), placeholder("factor", "float32", ())
    message = stuck([x, n, factor], scaled_in_nested_loops(x, n, factor, tf.Neg))
    assert message.endswith("a variable that changes from step to step of the loop")


def test_a_body_that_needs_a_rank_names_the_unranked_input():
    x, n = inputs(None)
    (y,) = loop(n, lambda k, x: [tf.BatchMatMulV2(x, x, adj_y=True)], x)
    assert "the rank of input 'x'; give it with --input x=" in stuck([x, n], y)


def test_a_list_cannot_be_an_output():
    x, _ = inputs([2])
    assert "it is a list" in stuck([x], tf.TensorListFromTensor(x, UNKNOWN))


def test_items_of_different_shapes_are_declined():
    x, _ = inputs([2])
    tensors = tf.TensorListSetItem(blank(int32(2)), int32(0), x)
    tensors = tf.TensorListSetItem(tensors, int32(1), tf.ConcatV2(x, x, int32(0)))
    assert "one shape" in stuck([x], tf.TensorListGetItem(tensors, int32(0), UNKNOWN))


def nest(depth, innermost, n, *state):
    """Loops within loops. Each has a variable that grows, and passes it to those within."""
    if not depth:
        return innermost(*state)

    def body(k, n, own, total, *outer):
        total = nest(depth - 1, innermost, n, total, own, *outer)
        return n, tf.ConcatV2(own, own, int32(0)), total, *outer

    return loop(n, body, n, const(np.ones(1, np.float32)), *state)[2]


def summed(total, *others):
    for other in others:
        total = tf.AddV2(total, tf.Sum(other, int32(0)))
    return total


@pytest.mark.parametrize(
    "innermost",
    [summed, lambda *state: unsupported(summed(*state))],
    ids=["lowered", "stuck"],
)
def test_nested_loops_do_not_cost_exponentially(innermost, monkeypatch):
    runs, run_phases = [], Run.run_phases
    monkeypatch.setattr(Run, "run_phases", lambda *args: runs.append(1) or run_phases(*args))
    x, n = inputs([])
    canon.canonicalize(Graph([x, n], {"y": nest(10, innermost, n, x)}))
    assert len(runs) <= 10**2


def test_nested_growing_loops_keep_their_results():
    x, n = inputs([])
    graph = lowered([x, n], nest(3, summed, n, x))
    # Each of the three variables has 1 element in four of the eight innermost steps, and 2 in four.
    assert canon.evaluate(graph, {"x": 0, "n": 2}) == [3 * (4 + 8)]


def test_items_that_only_a_run_shows_to_differ_make_it_fail():
    x, y = (placeholder(name, "float32", [None]) for name in "xy")
    k = placeholder("k", "int32", ())
    tensors = tf.TensorListSetItem(tf.TensorListSetItem(blank(int32(2)), int32(0), x), k, y)
    graph = lowered([x, y, k], tf.TensorListGetItem(tensors, k, UNKNOWN))
    with pytest.raises(canon.CanonError, match="the updates must have shape"):
        canon.evaluate(graph, {"x": [1, 2], "y": [3], "k": 1})


@pytest.mark.parametrize("kind", [tf.If, tf.Case, tf.While])
def test_generated_uses_keep_their_results_through_the_pipeline_and_onnx_runtime(kind):
    for seed in range(10):
        draw = RandomDraw(seed)
        op, arrays = kind.generate(draw), draw.operands
        fed = [
            placeholder(f"x{k}", x.dtype, [draw.choice([size, None]) for size in x.shape])
            for k, x in enumerate(arrays)
        ]
        graph = lowered(fed, *Node(op, fed).results)
        results = run(exported(graph)[0], dict(zip(graph.inputs, arrays, strict=True)))
        for actual, wanted in zip(results, run_op(op, arrays), strict=True):
            np.testing.assert_allclose(actual, wanted, 2e-2, 2e-2, strict=True)


@pytest.mark.parametrize(("feed", "taken"), [(0, False), (2, True), ([0], True), ([], False)])
def test_an_unranked_predicate_holds_as_a_nonzero_scalar_or_a_tensor_with_elements(feed, taken):
    x, flag = placeholder("x", "float32", ()), placeholder("flag", "int32")
    graph = lowered([x, flag], *branch(flag, lambda x: [x], lambda x: [tf.Neg(x)], x))
    feeds = {"x": np.float32(1), "flag": np.array(feed, np.int32)}
    assert run(exported(graph)[0], feeds) == canon.evaluate(graph, feeds) == [1 if taken else -1]


def test_a_declared_size_that_may_be_unknown_is_not_taken_for_a_size():
    declared, n = placeholder("declared", "int32", [1]), placeholder("n", "int32", ())
    start = tf.TensorListReserve(declared, int32(2), element_dtype="float32")
    (resized,) = loop(n, lambda k, items: [tf.TensorListResize(items, int32(3))], start)
    result = tf.TensorListStack(resized, int32([2]))
    assert "nothing tells the shape" in stuck([declared, n], result)


@pytest.mark.parametrize("fed", [False, True])
def test_a_blank_list_keeps_its_declared_shape_whatever_the_other_branch_gives(fed):
    x, flag = placeholder("x", "float32", [1, 2]), placeholder("flag", "bool", ())
    given = placeholder("given", "int32", [1])
    (tensors,) = branch(
        flag,
        lambda x, _: [tf.TensorListFromTensor(x, int32([2]))],
        lambda _, shape: [tf.TensorListReserve(shape, int32(1), element_dtype="float32")],
        x,
        given if fed else int32([3]),
    )
    graph = lowered([x, flag, given], stack(tensors))
    for taken, shape in [(True, (1, 2)), (False, (1, 3))]:
        feeds = {"x": [[1, 2]], "flag": taken, "given": [3]}
        assert canon.evaluate(graph, feeds)[0].shape == shape
