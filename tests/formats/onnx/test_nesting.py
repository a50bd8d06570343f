"""Long chains of branches are written shallow, and what stays too deep is refused."""

import random

import numpy as np
import pytest
from onnx_drawing import region
from onnx_running import exported, graph_of, run

import canon
from canon import CanonError, Node, ops


def depth(graph):
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return max((depth(block) + 1 for block in inner), default=0)


def branch(flag, operands, then, otherwise):
    then_branch, else_branch = region(operands, then), region(operands, otherwise)
    return ops.If(flag, *operands, then_branch=then_branch, else_branch=else_branch)


@pytest.mark.parametrize("count", [9, 32, 40])
def test_a_case_takes_its_first_arm_that_holds(count):
    def case(x, *flags):
        if not flags:
            return -x
        return branch(flags[0], [x, *flags[1:]], lambda x, *_: x + len(flags), case)

    graph, feeds = graph_of(lambda k, x: case(x, *[k <= n for n in range(count)]), 0, [100.0])
    model, _ = exported(graph)
    assert depth(model.graph) <= 6
    for k in {0, 1, count // 2 - 1, count // 2, count - 1, count}:
        assert run(model, feeds | {"x0": k})[0].tolist() == [100 + count - k if k < count else -100]


def test_a_predicate_is_computed_only_if_it_is_reached():
    def search(k):
        def step(table, total):
            if k == 40:
                return -total
            cell = ops.Gather(table, np.array(k), axis=0)  # It fails past the end of the table.
            total = total + cell
            found, onward = lambda table, total: total, search(k + 1)
            if k % 3:
                return branch(cell < 0, [table, total], found, onward)
            return branch(cell >= 0, [table, total], onward, found)

        return step

    graph, _ = graph_of(search(0), [1], 0, dynamic=True)
    model, _ = exported(graph)
    assert depth(model.graph) <= 6
    for length in (0, 1, 2, 3, 20, 39):
        assert run(model, {"x0": [10] * length + [-1], "x1": 0}) == [10 * length - 1]
    assert run(model, {"x0": [10] * 40, "x1": 0}) == [-400]


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_may_permute_its_results_and_give_values_from_on_the_way(seed):
    choices = random.Random(seed)

    def arm(level, last):
        k, x = canon.placeholder("k", "int64", []), canon.placeholder("x", "float32", [None])
        longer = ops.Concat(x, ops.slice_axis(x, 0, 0, 1) + level, axis=0)
        results = [longer, -x, x]
        if not last:
            arms = {"then_branch": arm(level, True), "else_branch": arm(level + 1, level == 11)}
            results = list(Node(ops.If(**arms), [k <= level, k, longer]).results)
            results[0] = choices.choice([results[0]] * 3 + [longer, x])
        choices.shuffle(results)
        return canon.Graph([k, x], dict(zip("abc", results, strict=True)))

    graph = arm(0, False)
    model, _ = exported(graph)
    assert depth(model.graph) <= 4
    for k in range(13):
        feeds = {"k": np.array(k), "x": np.float32([1, 2])}
        for got, want in zip(run(model, feeds), canon.evaluate(graph, feeds), strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


def nested(levels):
    """Branches that are no chain, since each adds 1 to the result of the next."""

    def level(flag, x):
        return branch(flag, [flag, x], nested(levels - 1), lambda flag, x: x) + 1

    return level if levels else lambda flag, x: -x


def test_the_deepest_file_that_is_written_can_be_read():
    graph, feeds = graph_of(nested(31), True, [1.0])
    assert run(exported(graph)[0], feeds)[0].tolist() == [30]


def test_what_stays_too_deep_is_refused(tmp_path):
    with pytest.raises(CanonError, match=r"nest 32 deep, .* only to a depth of 31"):
        canon.save(graph_of(nested(32), True, [1.0])[0], tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
