import tracemalloc

import numpy as np
import pytest

import canon
from canon import Graph, Node, RuleError, const, exclusive, ops, placeholder, rule, variables

x, y, xs = variables("x y xs")


@rule(-(-x))  # noqa: B002
def cancel_negations(x):
    return x


def build(function, shape=("n",)):
    a = placeholder("a", "float32", shape)
    return Graph([a], {"y": function(a)})


def kinds(graph):
    return [node.kind for node in graph.ordered()[1:-1]]


def test_common_subexpressions_merge_whatever_the_order_of_commutative_operands():
    graph = build(lambda a: (a + ops.Exp(a)) - (ops.Exp(a) + a))
    canon.canonicalize(graph, [])
    assert kinds(graph) == ["Exp", "Add", "Sub"]


def test_random_ops_are_neither_merged_nor_folded():
    noise = ops.Random(distribution="uniform", dtype="float32")
    graph = build(lambda a: a + (noise(const([1])) - noise(const([1]))))
    canon.canonicalize(graph)
    assert kinds(graph).count("Random") == 2


def test_constants_fold_but_do_not_blow_up():
    graph = build(lambda a: ops.broadcast(const(2, "float32") * 3, [10**6, 1]) + a)
    canon.canonicalize(graph, [])
    assert kinds(graph) == ["Const", "Const", "Broadcast", "Add"]
    assert graph.ordered()[1].results[0].splat == 6


def test_a_constant_that_is_one_element_in_memory_is_not_folded_in_full():
    splat = const(np.broadcast_to(np.float32(0), 10**7))
    graph = build(lambda a: a + ops.Exp(splat) * 2, [1])
    tracemalloc.start()
    try:
        canon.canonicalize(graph)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10**7 and kinds(graph) == ["Const", "Add", "Const", "Broadcast"]


def test_a_division_by_zero_is_left_for_the_run():
    graph = Graph([], {"y": const(1) // 0})
    assert canon.canonicalize(graph).complete
    with pytest.raises(canon.CanonError, match="division by zero"):
        canon.evaluate(graph, {})


def test_rules_that_undo_each_other_are_named():
    @rule(x + x)
    def to_product(x):
        return x * 2

    @rule(x * 2)
    def to_sum(x):
        return x + x

    graph = build(lambda a: -(-(a + a)))  # noqa: B002
    with pytest.raises(RuleError, match=r"undo each other.*: to_product, to_sum$"):
        canon.canonicalize(graph, [cancel_negations, to_product, to_sum])
    canon.verify(graph)


def test_a_rule_that_grows_the_graph_is_named():
    @rule(ops.Exp(x))
    def inflate(x):
        return ops.Abs(ops.Exp(x))

    with pytest.raises(RuleError, match=r"grow the graph without end.*: inflate$"):
        canon.canonicalize(build(ops.Exp), [inflate])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 1 / 0, r"at 'flip' \(Neg\) raised ZeroDivisionError.*test_manager.py:\d+"),
        (lambda x: ops.cast(x, "int32"), r"would replace float32\[n\] with int32\[n\]"),
        (lambda x: True, "returned True"),
        (lambda x: [x, x], "2 values for 1 result"),
        (lambda root: ops.Abs(root), "cannot use the results that it replaces"),
        (lambda root: root, None),
        (lambda x: -x, None),
    ],
)
def test_a_faulty_or_idle_rule_leaves_the_graph_as_it_was(function, message):
    graph = build(lambda a: Node(ops.Neg(), [a], "flip").results[0])
    if message:
        with pytest.raises(RuleError, match=f"rule <lambda> .*{message}"):
            canon.canonicalize(graph, [rule(-x)(function)])
    else:
        assert canon.canonicalize(graph, [rule(-x)(function)]).rewrites == 0
    canon.verify(graph)
    assert kinds(graph) == ["Neg"]


def test_a_match_is_tried_again_when_an_outside_user_goes():
    @rule(ops.Log(exclusive(ops.Exp(x))))
    def cancel(x):
        return x

    @rule(ops.Max(x, y))
    def keep_the_logarithm(x):
        return x if x.op is ops.Log() else None

    def function(a):
        e = ops.Exp(a)
        return ops.Max(ops.Log(e), e)

    assert canon.canonicalize(build(function), [cancel]).rewrites == 0
    graph = build(function)
    canon.canonicalize(graph, [cancel, keep_the_logarithm])
    assert kinds(graph) == []


def test_new_nodes_know_the_source_nodes_that_they_came_from():
    def function(a):
        (inner,) = Node(ops.Abs(), [a], "inner").results
        return Node(ops.Neg(), [inner], "outer").results[0]

    graph = build(function)
    canon.canonicalize(graph, [rule(-ops.Abs(x))(lambda x: ops.Min(x, -x))])
    assert graph.outputs["y"].node.origins == ("outer", "inner")


def test_the_limit_stops_a_run_with_a_valid_graph():
    graph = build(lambda a: ops.Neg(ops.Neg(ops.Exp(ops.Neg(ops.Neg(a))))))
    report = canon.canonicalize(graph, [cancel_negations], limit=1)
    canon.verify(graph)
    assert (report.rewrites, report.stopped, kinds(graph)) == (1, True, ["Exp", "Neg", "Neg"])


def test_a_whole_graph_pass_and_rules_reach_a_joint_fixed_point():
    @canon.graph_pass()
    def abs_to_neg(graph):
        for node in graph.ordered():
            if node.op is ops.Abs():
                return graph.replace({node.results[0]: -node.operands[0]})

    graph = build(lambda a: ops.Abs(ops.Abs(a)))
    canon.canonicalize(graph, [abs_to_neg, cancel_negations])
    assert kinds(graph) == []


def test_a_wide_op_is_visited_once_for_all_its_changed_operands():
    def function(a):
        return ops.Concat(*[ops.Neg(ops.Neg(a + np.float32(k))) for k in range(500)], axis=0)

    @rule(ops.Concat(*xs))
    def watch():
        return None

    report = canon.canonicalize(build(function), [cancel_negations, watch])
    assert (report.rewrites, report.statistics["watch"].tries) == (500, 1)
