from commands import TRANSFORMER, program

import canon
from canon import ops, rule
from canon.text import loads


def output_after(rules, *lines):
    graph = loads(program("a: float32[n]", *lines))
    canon.canonicalize(graph, rules)
    return graph.outputs["y"].node


def test_a_layer_norm_comes_from_all_the_ops_of_its_scope():
    graph, scope = canon.load(TRANSFORMER), "layer_1/output_norm/"
    spelt = {n.name for n in graph if n.name.startswith(scope) and n.kind != "Const"}
    canon.canonicalize(graph)
    assert len(spelt) == 10
    assert set(graph.outputs["hidden"].node.origins) == spelt


def test_nodes_that_a_rule_takes_from_beyond_its_pattern_are_origins():
    peek = rule(ops.Log)(lambda x: ops.Abs(x.operands[0].operands[0]))
    node = output_after([peek], "first = Abs(a)", "second = Exp(first)", "y = Log(second)")
    assert set(node.origins) == {"first", "second", "y"}


def test_a_node_that_was_there_already_takes_on_the_origins_of_its_new_equal():
    swap = rule(ops.Sin)(lambda x: ops.Cos(x))
    node = output_after([swap], "c = Cos(a)", "s = Sin(a)", "y = Sub(c, s)")
    assert node.operands[0].node.origins == ("c", "s")


def test_a_node_that_did_nothing_is_no_origin_of_its_operand():
    assert output_after(None, "e = Exp(a)", "y = tf.Identity(e)").origins == ("e",)


def test_a_constant_is_an_origin_of_constants_only():
    lines = ["two = Const(float32[()], 2.0)", "root = Sqrt(two)", "y = Mul(a, root)"]
    assert set(output_after([], *lines).operands[1].node.origins) == {"two", "root"}
    drop = rule(ops.Mul)(lambda x, y: ops.Neg(x))
    assert output_after([drop], *lines).origins == ("y",)


def test_replace_passes_on_the_origins_of_all_that_it_removes():
    graph = loads(program("a: float32[n]", "e = Exp(a)", "y = Log(e)"))
    graph.replace({graph.outputs["y"]: ops.Abs(graph.inputs["a"])})
    assert graph.outputs["y"].node.origins == ("y", "e")
