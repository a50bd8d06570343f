import pytest
from graph_defs import call, constant, dtypes, func, function, node, placeholder

from canon import CanonError

X = placeholder("x")
W = placeholder("w", op="VarHandleOp")
TRAINING = placeholder("training", (), "bool")
UPDATE = function("update", ["a", "v"], [node("bump", "AssignAddVariableOp", "v", "a")], ["a"])
KEEP = function("keep", ["a", "v"], [], ["a"])
WRITES = "bump' .* writes to variable 'w'"


def conditional(predicate):
    branches = {"then_branch": func("update"), "else_branch": func("keep")}
    return node("y", "If", predicate, "x", "w", Tout=dtypes("float32"), **branches)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("bump", "AssignAdd", "w", "x")],
        [node("bump", "ScatterUpdate", "w", "x", "x"), node("y", "Neg", "bump")],
        [node("bump", "AssignVariableOp", "w", "x"), node("y", "ReadVariableOp", "w", "^bump")],
        [
            node("bump", "ResourceApplyGradientDescent", "w", "x", "x"),
            node("group", "NoOp", "^bump"),
            node("y", "Neg", "x", "^group"),
        ],
        [call("y", "update", "x", "w")],
        [call("step", "update", "x", "w"), node("y", "Neg", "x", "^step")],
        [TRAINING, conditional("training")],
    ],
)
def test_a_write_that_the_outputs_run_is_refused_by_name(load, nodes):
    with pytest.raises(CanonError, match=WRITES):
        load(X, W, *nodes, functions=[UPDATE, KEEP], outputs=[nodes[-1].name])


def test_a_write_is_refused_even_as_the_only_sink(load):
    with pytest.raises(CanonError, match=WRITES):
        load(X, W, node("bump", "AssignAdd", "w", "x"))


def test_a_write_that_the_outputs_do_not_run_is_left_out(load, run):
    nodes = [X, W, node("bump", "AssignVariableOp", "w", "x"), node("y", "ReadVariableOp", "w")]
    assert run(load(*nodes, constants={"w": [3, 4]})) == [[3, 4]]


def test_a_write_in_a_branch_is_refused_unless_a_constant_rules_it_out(load):
    nodes = [X, W, TRAINING, node("not", "LogicalNot", "training"), conditional("not")]
    flags = {"functions": [UPDATE, KEEP], "outputs": ["y"]}
    with pytest.raises(CanonError, match=f"{WRITES}.*--const"):
        load(*nodes, **flags, constants={"training": False, "w": [0, 0]})
    assert list(load(*nodes, **flags, constants={"training": True, "w": [0, 0]}).inputs) == ["x"]


def test_a_write_behind_a_switch_is_refused_unless_a_constant_rules_it_out(load):
    nodes = [
        X,
        W,
        TRAINING,
        node("switch", "Switch", "x", "training"),
        node("handle", "Switch", "w", "training"),
        node("bump", "AssignAddVariableOp", "handle:1", "switch:1"),
        node("updated", "Identity", "switch:1", "^bump"),
        node("y", "Merge", "switch", "updated", N=2),
    ]
    for constants in ({}, {"training": True}):
        with pytest.raises(CanonError, match=f"{WRITES}.*--const"):
            load(*nodes, outputs=["y"], constants=constants)
    graph = load(*nodes, outputs=["y"], constants={"training": False, "w": [0, 0]})
    assert list(graph.inputs) == ["x"]


def test_a_graph_def_has_no_value_for_a_variable(load):
    with pytest.raises(CanonError, match=r"variable 'w': .*freeze"):
        load(W, node("y", "ReadVariableOp", "w"))


def test_a_resource_is_gathered_from_like_a_tensor(load, run):
    table = constant("table", [[1, 2], [3, 4]])
    rows = node("rows", "ResourceGather", "table", "i")
    each = node("each", "ResourceGather", "table", "i", batch_dims=1)
    graph = load(table, placeholder("i", (2,), "int32"), rows, each)
    assert run(graph, i=[1, 0]) == [[2, 3], [[3, 4], [1, 2]]]
