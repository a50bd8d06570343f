import numpy as np
import pytest
from graph_defs import constant, dtype, node, placeholder, strings

import canon
from canon import CanonError

FLOAT = dtype("float32")
CHAIN = [
    placeholder("x", (None, 2)),
    node("a", "Neg", "x", T=FLOAT),
    node("b", "Square", "a", T=FLOAT),
]
SPLIT = [
    placeholder("x", (2,)),
    node("parts", "Unpack", "x", num=2, T=FLOAT),
    node("y", "Sub", "parts", "parts:1", T=FLOAT),
]


def facts(graph):
    return {name: str(value.facts) for name, value in graph.inputs.items()}


def test_default_outputs_are_the_sinks_that_yield_data(load):
    graph = load(
        *CHAIN,
        node("y_10", "Neg", "b", "^checked"),
        node("y_2", "Unpack", "b", num=2, axis=1),
        node("checked", "CheckNumerics", "a", message=""),
        node("group", "NoOp", "^y_10"),
        placeholder("unused"),
        constant("spare", 1),
        placeholder("w", op="VariableV2"),
        node("w/read", "Identity", "w"),
        node("w/assign", "Assign", "w", "a"),
        strings("file", "model"),
        node("saved", "Identity", "file", T=dtype("string")),
    )
    assert (list(graph.inputs), list(graph.outputs)) == (["x"], ["y_2", "y_2:1", "y_10"])


def test_a_batch_norm_at_the_end_has_one_output(load):
    graph = load(placeholder("x"), node("y", "FusedBatchNormV3", *["x"] * 5))
    assert list(graph.outputs) == ["y"]


def test_the_order_of_nodes_and_the_spelling_of_names_do_not_matter(load):
    nodes = [
        placeholder("q"),
        placeholder("p"),
        node("z", "Sub", "q", "p"),
        node("y", "Neg", "p:0"),
    ]
    first, second = load(*nodes), load(*nodes[::-1], outputs=["y:0", "z:0"])
    assert (list(first.inputs), list(first.outputs)) == (["p", "q"], ["y", "z"])
    assert (list(second.inputs), list(second.outputs)) == (["p", "q"], ["y", "z"])
    assert canon.fingerprint(first) == canon.fingerprint(second)


def test_outputs_keep_the_order_given(load, run):
    assert run(load(*CHAIN, outputs=["b", "a:0"]), x=[[1, 2]]) == [[[1, 4]], [[-1, -2]]]


@pytest.mark.parametrize(("producer", "expected"), [(0, "[...]"), (21, "[...]"), (22, "[]")])
def test_an_empty_shape_is_unknown_in_old_graphs(load, producer, expected):
    graph = load(placeholder("x", ()), node("y", "Neg", "x"), producer=producer)
    assert facts(graph) == {"x": f"float32{expected}"}


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (("batch", 2), "batch, 2"),
        ((np.int64(5), None), "5, 2"),
        ((-1, -1), "x.0, 2"),
        (None, "x.0, 2"),
    ],
)
def test_a_given_shape_refines_the_declared_one(load, shape, expected):
    assert facts(load(*CHAIN, inputs={"x:0": shape})) == {"x": f"float32[{expected}]"}


@pytest.mark.parametrize("name", ["a", "a:0"])
def test_an_input_cuts_the_graph(load, run, name):
    graph = load(*CHAIN, inputs={name: (3,)})
    assert facts(graph) == {"a": "float32[3]"}
    assert run(graph, a=[1, 2, 3]) == [[1, 4, 9]]


def test_a_cut_at_one_result_leaves_the_others(load, run):
    assert run(load(*SPLIT, inputs={"parts:1": ()}), x=[5, 6], **{"parts:1": 1}) == [4]
    assert run(load(*SPLIT, inputs={"parts": ()}), x=[5, 6], parts=1) == [-5]


def test_a_cut_tensor_has_the_dtype_of_its_result_not_of_its_operands(load):
    nodes = [*CHAIN, node("top", "ArgMax", "b", "axis", T=FLOAT), constant("axis", 0, "int32")]
    assert facts(load(*nodes, inputs={"top": None})) == {"top": "int64[...]"}


def test_a_cut_behind_an_unknown_op_has_the_dtype_of_its_users(load):
    nodes = [node("u", "Mystery"), node("y", "Neg", "u:1", T=dtype("int64"))]
    assert facts(load(*nodes, inputs={"u:1": ()})) == {"u:1": "int64[]"}


def test_a_default_is_used_unless_its_placeholder_is_named(load, run):
    nodes = [
        constant("one", 1),
        node("rate", "PlaceholderWithDefault", "one", dtype=FLOAT),
        node("y", "Neg", "rate"),
    ]
    assert run(load(*nodes)) == [-1]
    assert run(load(*nodes, inputs={"rate": None}), rate=3) == [-3]
    assert run(load(*nodes, constants={"rate": 5})) == [-5]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [("float32", 1, 1.0), ("bool", False, False), ("bool", 1, True), ("int64", [[2.0]], [[2]])],
)
def test_a_constant_takes_the_dtype_of_its_input(load, name, value, expected):
    graph = load(placeholder("x", None, name), constants={"x": value})
    array = graph.outputs["x"].array
    assert (graph.inputs, array.dtype, array.tolist()) == ({}, name, expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("int32", 1.5), ("int32", 2**31), ("int64", 2**70), ("uint8", -1), ("bool", 2),
        ("int32", float("nan")), ("float16", 1e9), ("float32", "one"), ("float32", [[1], []]),
    ],
)  # fmt: skip
def test_a_constant_that_its_input_cannot_hold_is_refused(load, name, value):
    with pytest.raises(CanonError, match=f"'x' is {name} and cannot be"):
        load(placeholder("x", None, name), constants={"x": value})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"outputs": ["bb"]}, "no tensor 'bb'; did you mean 'b'"),
        ({"inputs": {"xx": None}}, "no tensor 'xx'; did you mean 'x'"),
        ({"constants": {"xx": 1}}, "no tensor 'xx'; did you mean 'x'"),
        ({"outputs": ["b:1"]}, "no tensor 'b:1'"),
        ({"outputs": ["b", "b:0"]}, "'b' is named twice"),
        ({"outputs": []}, "no output"),
        ({"inputs": {"x": (1, 3)}}, r"declared \[\?, 2\], so it cannot be \[1, 3\]"),
        ({"inputs": {"x": (1, "n")}}, "declared"),
        ({"inputs": {"x": (2,)}}, "declared"),
        ({"inputs": {"x": (-2, 2)}}, "size of -2"),
        ({"inputs": {"x": (1.5, 2)}}, "cannot have the shape"),
        ({"inputs": {"x": "ab"}}, "cannot have the shape"),
        ({"constants": {"x": [1, 2]}}, r"cannot be a value of shape \[2\]"),
        ({"inputs": {"x": None}, "constants": {"x:0": [[1, 2]]}}, "given twice"),
        ({"signature": "serve"}, "only a SavedModel"),
    ],
)
def test_a_wrong_flag_is_refused(load, flags, message):
    with pytest.raises(CanonError, match=message):
        load(*CHAIN, **flags)
