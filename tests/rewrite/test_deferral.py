import numpy as np
import pytest

import canon
from canon import Graph, Node, Op, ops, placeholder, rule, variables
from canon.dialects import tensorflow as tf
from canon.ir import Opaque

x = variables("x")


class Late(Op):
    """Its rule needs the facts of its operand."""

    def evaluate(self, x):
        return -x


class Gate(Op):
    """Its rule fires only once the gate has one user, which a later rewrite brings about."""

    def evaluate(self, x):
        return x


class Second(Op):
    def evaluate(self, x, y):
        return y


@rule(Late(x))
def lower_late(x):
    return False if x.pending else ops.Neg(x)


@rule(Gate(x))
def open_gate(x, root):
    return x if root.used_once else False


@rule(Second)
def lower_second(x, y):
    return y


def gated_chain(length):
    source = placeholder("x", "float32", ["n"])
    y = gate = Gate(source)
    for _ in range(length):
        y = Late(y)
    return Graph([source], {"y": Second(gate, y)})


def test_a_deferred_rule_is_woken_in_the_same_run():
    graph = gated_chain(1)
    report = canon.canonicalize(graph, [lower_late, open_gate, lower_second])
    assert report.complete
    assert (report.statistics["lower_late"].deferrals, report.statistics["lower_late"].firings) == (
        1,
        1,
    )
    assert canon.evaluate(graph, {"x": [1, 2]})[0].tolist() == [-1, -2]


def test_each_rule_of_a_long_chain_is_woken_once():
    report = canon.canonicalize(gated_chain(2000), [lower_late, open_gate, lower_second])
    assert report.complete
    assert report.statistics["lower_late"].tries == 2 * 2000


def test_squared_difference_of_equal_shapes_is_one_sub_and_one_mul():
    a, b = (placeholder(name, "float32", ["n", 3]) for name in "ab")
    graph = Graph([a, b], {"y": tf.SquaredDifference(a, b)})
    assert canon.canonicalize(graph).complete
    d, same = graph.outputs["y"].operands
    assert (graph.outputs["y"].op, d.op, d.operands) == (ops.Mul(), ops.Sub(), (a, b))
    assert d is same


def test_squared_difference_behind_an_unsupported_op_stays_deferred():
    a = placeholder("a", "float32", [3])
    (mystery,) = Node(Opaque(kind="tf.Mystery"), [a], "encoder/mystery").results
    graph = Graph([a], {"y": tf.SquaredDifference(mystery, a), "z": tf.SquaredDifference(a, a)})
    report = canon.canonicalize(graph)
    assert report.statistics["lower_squared_difference"].deferrals >= 1
    assert [value.node.kind for value in graph.outputs.values()] == ["tf.SquaredDifference", "Mul"]
    assert str(report).startswith(
        "not canonical: 2 nodes wait on 1 cause\n"
        "  tf.Mystery is not supported (1 node, 'encoder/mystery')"
    )


@pytest.mark.parametrize("shape", [None, ["batch", 2, 3]])
def test_an_adjoint_waits_for_the_rank_of_its_input(shape):
    a, b = placeholder("a", "float32", shape), placeholder("b", "float32", [2, 4])
    graph = Graph([a, b], {"y": tf.BatchMatMulV2(tf.Neg(a), b, adj_x=True)})
    report = canon.canonicalize(graph)
    assert report.complete == (shape is not None)
    assert ("the rank of input 'a'; give it with --input a=" in str(report)) == (shape is None)
    feeds = {"a": np.arange(6).reshape(1, 2, 3), "b": np.arange(8).reshape(2, 4)}
    assert canon.evaluate(graph, feeds)[0].tolist() == (-feeds["a"].mT @ feeds["b"]).tolist()


def test_a_fed_permutation_is_traced_to_the_flag_that_binds_it():
    a, p = placeholder("a", "float32", [2, 3]), placeholder("p", "int32", [2])
    permute = rule(Second)(lambda x, y: ops.transpose(x, y.ints))
    report = canon.canonicalize(Graph([a, p], {"y": -Second(a, ops.Abs(p))}), [permute])
    assert "waits for the value of input 'p'; give it with --const p=VALUE" in str(report)


def test_a_size_is_traced_to_the_input_that_has_it():
    @rule(Late(x))
    def unroll(x):
        return ops.reshape(x, [x.static_size(0)])

    a, b = placeholder("a", "float32", ["n"]), placeholder("b", "float32", ["m"])
    report = canon.canonicalize(Graph([a, b], {"y": Late(-a), "z": b}), [unroll])
    assert "the shape of input 'a'; give it with --input a=12" in str(report)


def test_reasons_reach_the_report():
    waits = rule(Late(x))(lambda x: canon.wait("a sign from above"))
    refuses = rule(Gate(x))(lambda x: canon.never("the gate is shut"))
    a = placeholder("a", "float32", [2])
    report = canon.canonicalize(Graph([a], {"y": Late(a), "z": Gate(a)}), [waits, refuses])
    assert "waits for a sign from above" in str(report)
    assert "the gate is shut" in str(report)
