"""The canonical If and While: their facts, their meaning and their export."""

import numpy as np
import pytest
from onnx_running import exported, run
from random_draw import RandomDraw

import canon
from canon import CanonError, Graph, Node, const, ops, placeholder
from canon.ir.interpret import run_op

TRUE = np.True_


def region(shapes, build, *, loop=False):
    inputs = [placeholder("step", "int64", ())] * loop
    inputs += [placeholder(f"x{k}", "float32", shape) for k, shape in enumerate(shapes)]
    return Graph(inputs, {str(k): value for k, value in enumerate(build(*inputs))})


def test_an_if_has_the_sizes_that_both_branches_give():
    x, flag = placeholder("x", "float32", ["n", "m"]), placeholder("flag", "bool", ())
    once = region([["a", "b"]], lambda x: [x, x])
    other = region([["a", "b"]], lambda x: [ops.Concat(x, x, axis=0), ops.reshape(x, [6])])
    joined, flat = ops.If(flag, x, then_branch=once, else_branch=other)
    assert joined.shape[1] == x.shape[1]
    assert joined.shape[0] not in (x.shape[0], 2 * x.shape[0])
    assert not flat.ranked


def test_a_size_that_a_step_changes_is_not_taken_from_the_first():
    x = placeholder("x", "float32", [1, "m"])
    body = region([["a", "b"]], lambda _, x: [const(TRUE), ops.Concat(x, x, axis=0)], loop=True)
    grown = ops.While(const([3]), const(TRUE), x, body=body, carried=1)
    assert grown.shape[0] != 1
    assert grown.shape[1] == x.shape[1]
    assert canon.evaluate(Graph([x], {"y": grown}), {"x": [[1, 2]]})[0].shape == (8, 2)


def test_a_scan_has_the_limit_for_its_length_only_if_nothing_else_ends_the_loop():
    x = placeholder("x", "float32", ["n"])

    def scan(proceed):
        body = region([["a"]], lambda step, x: [proceed(step), x], loop=True)
        return ops.While(ops.Dim(x, axis=0), const(TRUE), x, body=body, carried=0)

    assert scan(lambda step: const(TRUE)).shape == x.shape * 2
    assert scan(lambda step: step < 2).shape[0] != x.shape[0]


def test_a_scan_of_no_steps_keeps_the_sizes_of_its_items():
    x, limit = placeholder("x", "float32", ["n", 3]), placeholder("limit", "int64", [1])
    body = region([["a", 3]], lambda _, x: [const(TRUE), -x], loop=True)
    graph = Graph([x, limit], {"y": ops.While(limit, const(TRUE), x, body=body, carried=0)})
    feeds = {"x": np.ones((2, 3), np.float32), "limit": np.array([0])}
    assert canon.evaluate(graph, feeds)[0].shape == (0, 2, 3)
    assert run(exported(graph)[0], feeds)[0].shape == (0, 2, 3)


def test_a_body_that_breaks_the_facts_of_its_inputs_is_refused():
    x = placeholder("x", "float32", [2])
    body = region([[2]], lambda _, x: [const(TRUE), ops.Concat(x, x, axis=0)], loop=True)
    with pytest.raises(CanonError, match=r"turns float32\[2\] into float32\[4\]"):
        ops.While(const([1]), const(TRUE), x, body=body, carried=1)


def test_two_branches_that_draw_samples_are_not_merged():
    flag = placeholder("flag", "bool", ())
    sample = region([], lambda: [ops.Random(const([8]), distribution="normal", dtype="float32")])
    op = ops.If(then_branch=sample, else_branch=sample.copy())
    graph = Graph([flag], {"y": op(flag) - op(flag)})
    canon.canonicalize(graph, [])
    assert canon.evaluate(graph, {"flag": True})[0].any()


@pytest.mark.parametrize("kind", [ops.If, ops.While])
def test_onnx_runtime_agrees_on_generated_uses(kind):
    for seed in range(40):
        draw = RandomDraw(seed)
        op, arrays = kind.generate(draw), draw.operands
        inputs = [placeholder(f"x{k}", x.dtype, x.shape) for k, x in enumerate(arrays)]
        graph = Graph(inputs, {f"y{r.index}": r for r in Node(op, inputs).results})
        results = run(exported(graph)[0], dict(zip(graph.inputs, arrays, strict=True)))
        for actual, wanted in zip(results, run_op(op, arrays), strict=True):
            np.testing.assert_allclose(actual, wanted, 1e-2, 1e-2, strict=True)
