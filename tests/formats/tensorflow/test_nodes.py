import tracemalloc

import numpy as np
import pytest
from graph_defs import (
    AttrValue,
    constant,
    dtype,
    graph_def,
    node,
    placeholder,
    shape_proto,
    strings,
    tensor,
    write,
)

import canon
from canon import CanonError
from canon.dialects import tensorflow as tf

X = placeholder("x")
FLOAT = dtype("float32")


def only_output(graph):
    (value,) = graph.outputs.values()
    return value


def test_a_node_keeps_its_name_its_operand_order_and_its_declared_attributes(load):
    y = node("y", "MatMul", "b", "a", T=FLOAT, transpose_b=True, _class="ignored", future=3)
    result = only_output(load(placeholder("a", (2, 2)), placeholder("b", (2, 2)), y))
    assert result.op is tf.MatMul(transpose_a=False, transpose_b=True)
    assert [result.node.name, *[v.node.name for v in result.operands]] == ["y", "b", "a"]


def test_output_shapes_are_not_believed(load):
    stale = AttrValue(list={"shape": [shape_proto((7, 7))]})
    graph = load(placeholder("x", (None,), _output_shapes=stale), node("y", "Neg", "x"))
    assert str(graph.inputs["x"].facts) == "float32[x.0]"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (tensor("float32", [2, 2], float_val=[1, 2]), [[1, 2], [2, 2]]),
        (tensor("float32", [3]), [0, 0, 0]),
        (tensor("float32", [0, 2]), []),
        (tensor("float64", [], double_val=[0.1]), 0.1),
        (tensor("float16", [2], half_val=[0x3C00, 0xC000]), [1, -2]),
        (tensor("int8", [2], int_val=[-128, 127]), [-128, 127]),
        (tensor("uint16", [1], int_val=[65535]), [65535]),
        (tensor("uint32", [1], uint32_val=[2**32 - 1]), [2**32 - 1]),
        (tensor("uint64", [1], uint64_val=[2**64 - 1]), [2**64 - 1]),
        (tensor("int64", [2], int64_val=[-(2**63)]), [-(2**63)] * 2),
        (tensor("bool", [3], bool_val=[False, True]), [False, True, True]),
        (tensor("bool", [2], tensor_content=b"\0\2"), [False, True]),
        (tensor("int16", [2], tensor_content=b"\1\0\0\1"), [1, 256]),
    ],
)
def test_a_const_is_read_in_each_of_its_encodings(load, value, expected):
    assert only_output(load(node("c", "Const", value=value))).array.tolist() == expected


def test_a_huge_splat_takes_no_memory(load):
    array = only_output(load(node("c", "Const", value=tensor("int32", [2**28], int_val=[5])))).array
    assert (array.shape, array.strides, array[-1]) == ((2**28,), (0,), 5)


@pytest.mark.parametrize("field", ["tensor_content", "float_val"])
def test_large_weights_stay_in_the_file(tmp_path, monkeypatch, field):
    monkeypatch.setattr("canon.files.reading.MAPPED_FROM", 1)
    weights = np.arange(2**18, dtype=np.float32)
    content = {field: weights.tobytes() if field == "tensor_content" else weights.tolist()}
    message = graph_def(node("c", "Const", value=tensor("float32", weights.shape, **content)))
    path = write(tmp_path / "model.pb", message)
    canon.load(path)
    tracemalloc.start()
    array = only_output(canon.load(path)).array
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weights.nbytes / 4
    np.testing.assert_array_equal(array, weights)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (tensor("float32", [2], float_val=[1, 2, 3]), "no room for 3 values"),
        (tensor("float32", [2], tensor_content=b"123"), "takes 8 bytes, but 3"),
        (tensor("float32", [None]), "not fully known"),
        (tensor("float32", [-5]), "negative size"),
        (tensor("float32", [2**20, 2**20]), "over the limit"),
        (tensor("float32", [0, 2**40, 2**40]), "over the limit"),
        (tensor("float32", [1] * 70), "rank of 70"),
        (tensor("float32", [2**29], float_val=[1, 2]), "short value lists"),
        (AttrValue(i=3), "no tensor"),
    ],
)
def test_a_faulty_const_is_refused_by_name(load, value, message):
    with pytest.raises(CanonError, match=f"'c' .*{message}"):
        load(node("c", "Const", value=value))


def test_an_unknown_op_is_opaque_with_the_results_that_are_used(load):
    graph = load(X, node("u", "Mystery", "x"), node("y", "AddV2", "u:2", "u"))
    mystery = only_output(graph).operands[0]
    assert (mystery.node.kind, mystery.index, len(mystery.node.results)) == ("tf.Mystery", 2, 3)


def test_an_unknown_op_keeps_its_attributes_as_text(load):
    table = tensor("int32", [2], int_val=[1, 2])
    attributes = {"T": FLOAT, "rate": 0.1, "mode": "é", "sizes": [1, 2], "table": table, "_own": 1}
    op = only_output(load(X, node("y", "Mystery", "x", **attributes))).op
    assert op.details == "T=float32, mode='é', rate=0.1, sizes=[1, 2], table=int32[2]"


@pytest.mark.parametrize("name", ["string", "qint8"])
def test_an_unsupported_dtype_is_opaque_and_says_so(load, name):
    graph = load(X, node("y", "Cast", "x", SrcT=FLOAT, DstT=dtype(name)), outputs=["y"])
    assert f"no {name} tensors" in only_output(graph).op.reason
    graph = load(placeholder("x", (), name), node("y", "Identity", "x"), outputs=["y"])
    assert f"no {name} tensors" in only_output(graph).operands[0].op.reason


def test_an_attribute_value_that_the_class_lacks_is_opaque(load):
    y = node("y", "DepthToSpace", "x", block_size=2, data_format="NEW_FORMAT")
    assert "data_format is 'NEW_FORMAT'" in only_output(load(X, y)).op.reason


def test_asserts_and_control_edges_leave_nothing(load):
    graph = load(
        X,
        placeholder("ok", (), "bool"),
        strings("text", "bad"),
        node("check", "Assert", "ok", "text"),
        node("y", "Neg", "x", "^check"),
    )
    assert [n.name for n in graph.ordered()] == ["x", "y", "y"]


def test_a_long_chain_needs_no_recursion(load):
    chain = [node(f"n{k}", "Neg", f"n{k + 1}") for k in range(3000)]
    assert len(load(*chain, placeholder("n3000"))) == 3002


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([X], "two nodes are called 'x'"),
        ([node("y", "Neg", "xx")], "'y' .* dangling input.*'xx'; did you mean 'x'"),
        ([node("y", "Neg", "x", "^gone")], "'y' .* dangling input.*'gone'"),
        ([node("a", "Neg", "b"), node("b", "Neg", "a")], "'[ab]' .* cycle"),
        (
            [node("n", "NextIteration", "a"), node("a", "Neg", "n"), node("y", "Neg", "a")],
            "'[an]' .* (cycle|loop)",
        ),
        ([node("y", "Neg", "x", "^y")], "'y' .* cycle"),
        ([node("y", "Neg", "x:1")], "'y' .* reads result 1 of 'x'"),
        ([node("y", "Neg", "x:99999999999")], "limit of 65536 results"),
        ([node("y", "Neg", "x", "x")], "'y' .* takes 1 operands, but has 2"),
        ([node("y", "")], "'y' has no op"),
        ([node("y", "Neg", "x", T=dtype("int32"))], "'y' .* dtype float32, but must be int32"),
        (
            [constant("c", 1, "int32"), node("y", "Mul", "x", "c")],
            "'y' .* operand 1 has dtype int32",
        ),
        ([node("y", "Unpack", "x")], "'y' .* needs the attribute 'num'"),
        ([node("y", "Unpack", "x", num=2**40)], "'y' .* limit"),
        ([node("y", "Unpack", "x", num=2, axis="last")], "'y' .* cannot have axis='last'"),
        ([node("p", "Placeholder"), node("y", "Neg", "p")], "'p' .* has no dtype"),
    ],
)
def test_a_malformed_graph_is_refused_by_name(load, nodes, message):
    with pytest.raises(CanonError, match=f"model.pb: .*{message}"):
        load(X, *nodes)
