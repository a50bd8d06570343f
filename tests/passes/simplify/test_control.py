"""The canonical form of branches and loops."""

import numpy as np

import canon
from canon import Graph, const, ops, placeholder


def region(count, build, *, loop=False):
    inputs = [placeholder("step", "int64", ())] * loop
    inputs += [placeholder(f"x{k}", "float32", ["size"]) for k in range(count)]
    return Graph(inputs, {str(k): value for k, value in enumerate(build(*inputs))})


def test_a_loop_keeps_only_what_changes_and_is_used():
    x, y = (placeholder(name, "float32", [2]) for name in "xy")
    limit = placeholder("limit", "int64", [1])

    def step(_, total, idle, fixed, weight, again, spare):
        return const(np.True_), total * weight + fixed + again, idle + spare, fixed, -total

    body, weight = region(6, step, loop=True), const(np.float32([2, 3]))
    results = ops.While(limit, const(np.True_), x, x, y, weight, y, x, body=body, carried=3)
    graph = Graph([x, y, limit], {"total": results[0], "fixed": results[2]})
    canon.canonicalize(graph)
    total, fixed = graph.outputs.values()
    assert fixed is y
    assert (total.operands[2:], len(total.node.results)) == ((x, y), 1)
    assert [value.shape for value in total.op.body.inputs.values()] == [(), (2,), (2,)]
    feeds = {"x": [1, 1], "y": [1, 0], "limit": [2]}
    assert canon.evaluate(graph, feeds)[0].tolist() == [10, 9]


def test_a_negated_predicate_and_swapped_branches_have_one_form():
    def form(negated):
        x, flag = placeholder("x", "float32", [2]), placeholder("flag", "bool", ())
        sides = [region(1, lambda x: [ops.Sin(x)]), region(1, lambda x: [ops.Cos(x)])]
        first, second = sides[::-1] if negated else sides
        y = ops.If(~flag if negated else flag, x, then_branch=first, else_branch=second)
        canon.canonicalize(graph := Graph([x, flag], {"y": y}))
        return canon.fingerprint(graph)

    assert form(True) == form(False)
