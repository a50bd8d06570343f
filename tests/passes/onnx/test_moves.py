"""ONNX's shape, slicing, indexing and window ops: what is written for them, and what it gives."""

import numpy as np
import onnx
import pytest
from onnx_running import session

import canon

END = 2**63 - 1


def ints(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{str(list(values))[1:-1]}}}>()\n"


@pytest.fixture
def optimize(tmp_path):
    """Gives the canonical graph, its report, the ops written, and a function that runs them."""

    def run(inputs, body, opset=18, output="float"):
        header = f'<ir_version: 9, opset_import: ["": {opset}]>'
        model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({output}[] y) {{{body}}}")
        onnx.save(model, tmp_path / "in.onnx")
        graph = canon.load(tmp_path / "in.onnx")
        report = canon.canonicalize(graph)
        canon.save(graph, tmp_path / "out.onnx")
        written = onnx.load(tmp_path / "out.onnx")
        kinds = [node.op_type for node in written.graph.node]
        return (
            graph,
            report,
            kinds,
            lambda **feeds: session(written, optimize=False).run(None, feeds)[0],
        )

    return run


def shape_of(graph):
    return [str(size) for size in graph.outputs["y"].shape]


@pytest.mark.parametrize("table", ["float[4]", "float[n]"])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("sizes", ["", "[1]", "[a, b]"])
def test_a_fed_index_may_be_negative_and_is_still_one_gather(optimize, table, dtype, sizes):
    graph, report, kinds, run = optimize(f"{table} x, {dtype}{sizes} i", "y = Gather(x, i)")
    i = np.full({"": (), "[1]": (1,), "[a, b]": (2, 3)}[sizes], -3, dtype)
    feeds = {"x": np.float32([5, 6, 7, 8]), "i": i}
    assert report.complete
    assert kinds == ["Gather"]
    np.testing.assert_array_equal(run(**feeds), np.full(i.shape, 6))
    np.testing.assert_array_equal(canon.evaluate(graph, feeds)[0], np.full(i.shape, 6))


def test_another_offset_than_the_size_is_not_taken_for_counting_from_the_end(optimize):
    body = ints("zero", 0) + ints("two", 2) + "p = Less(i, zero) j = Add(i, two)"
    *_, run = optimize("float[4] x, int64[k] i", body + " w = Where(p, j, i) y = Gather(x, w)")
    assert run(x=np.float32([5, 6, 7, 8]), i=np.int64([-1, 3])).tolist() == [6, 8]


@pytest.mark.parametrize("x", ["float[2, 3]", "float[a, b]"])
def test_fed_rows_may_be_negative_and_are_still_one_op(optimize, x):
    feeds = {"x": np.float32([[1, 2, 3], [4, 5, 6]]), "i": np.int64([[-1, -3], [0, -1]])}
    *_, kinds, run = optimize(f"{x} x, int64[k, 2] i", "y = GatherND(x, i)")
    assert (kinds, run(**feeds).tolist()) == (["GatherND"], [4, 3])
    *_, kinds, run = optimize(f"{x} x, int64[k, 2] i, float[k] u", "y = ScatterND(x, i, u)")
    assert kinds == ["ScatterND"]
    assert run(**feeds, u=np.float32([8, 9])).tolist() == [[1, 2, 9], [8, 5, 6]]


def test_the_size_arithmetic_of_an_exported_expand_ends_as_known_sizes(optimize):
    body = ints("first", 0) + ints("rest", -1, -1) + ints("three", 3) + ints("minus", -1)
    body += """
        s = Shape(x) b = Gather(s, first) t = Concat<axis = 0>(b, rest)
        ones = ConstantOfShape<value = int64[1] {1}>(three) keep = Equal(t, minus)
        target = Where(keep, ones, t) y = Expand(token, target)"""
    graph, report, *_ = optimize("float[b, s] x, float[1, 1, 8] token", body)
    assert report.complete
    assert shape_of(graph) == ["b", "1", "8"]


def test_a_reshape_copies_a_0_and_solves_a_minus_1_among_dynamic_sizes(optimize):
    graph, _, kinds, _ = optimize("float[b, s, 6] x", ints("t", 0, -1, 2, 3) + "y = Reshape(x, t)")
    assert (shape_of(graph), kinds) == (["b", "s", "2", "3"], ["Reshape"])


def test_a_size_of_another_tensor_still_copies_where_it_is_0(optimize):
    body = ints("rest", -1) + "n = Shape(z) t = Concat<axis = 0>(n, rest) y = Reshape(x, t)"
    *_, run = optimize("float[2, 6] x, float[n] z", body)
    x = np.zeros((2, 6), np.float32)
    assert [run(x=x, z=np.zeros(n, np.float32)).shape for n in (0, 3)] == [(2, 6), (3, 4)]


def test_a_slice_to_the_largest_integer_keeps_the_size(optimize):
    body = ints("a", -END) + ints("b", END) + "t = Slice(x, a, b) y = Neg(t)"
    graph, _, kinds, _ = optimize("float[n] x", body)
    assert (shape_of(graph), kinds) == (["n"], ["Neg"])


def test_a_bound_that_is_clamped_to_a_dynamic_size_is_written_as_a_vector(optimize):
    *_, run = optimize("float[n] x", ints("a", -3) + ints("b", 2) + "y = Slice(x, a, b)")
    assert run(x=np.float32([5, 6, 7, 8])).tolist() == [6]


SLICE = ints("a", 0) + "n = Shape(z) y = Slice(x, a, n)"
REVERSE = ints("a", -1) + ints("b", -END) + ints("k", 0) + "y = Slice(x, a, b, k, a)"
POOL = "kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]"
IMAGE = "float[n, 4, h, w] x"


@pytest.mark.parametrize(
    ("inputs", "body", "expected"),
    [
        ("float[9] x, float[n] z", SLICE, ["Shape", "Slice"]),
        ("float[n] x", ints("i", 0, -1, 3) + "y = Gather(x, i)", ["Gather"]),
        ("float[n] x", REVERSE, ["Slice"]),
        ("float[a, 1, b] x", ints("t", 1, 4, 1) + "y = Expand(x, t)", ["Expand"]),
        ("float[b, n, m] x", ints("k", 1) + "y = Trilu(x, k)", ["Trilu"]),
        (IMAGE, 'y = DepthToSpace<blocksize = 2, mode = "CRD">(x)', ["DepthToSpace"]),
        (IMAGE, "y = DepthToSpace<blocksize = 2>(x)", ["DepthToSpace"]),
        ("float[n, 4, 2, 6] x", "y = SpaceToDepth<blocksize = 2>(x)", ["SpaceToDepth"]),
        (IMAGE, f"y = AveragePool<{POOL}, count_include_pad = 1>(x)", ["AveragePool"]),
        (IMAGE, f"y = AveragePool<{POOL}>(x)", ["AveragePool"]),
        (
            IMAGE,
            "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x)",
            ["MaxPool"],
        ),
        (IMAGE + ", float[2, 4, 3, 3] k, float[2] b", "y = Conv(x, k, b)", ["Conv"]),
        (
            IMAGE + ", float[2, 4, 3, 3] k",
            'y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, k)',
            ["Conv"],
        ),
    ],
)
def test_a_lowered_op_is_written_as_itself(optimize, tmp_path, inputs, body, expected):
    graph, _, kinds, run = optimize(inputs, body)
    assert kinds == expected
    random = np.random.default_rng(0)
    feeds = {
        name: random.random([n if isinstance(n, int) else 6 for n in x.shape], np.float32)
        for name, x in graph.inputs.items()
    }
    (original,) = session(onnx.load(tmp_path / "in.onnx"), optimize=False).run(None, feeds)
    np.testing.assert_allclose(run(**feeds), original, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("inputs", "body", "expected"),
    [
        ("float[b, n] x", ints("p", 0, 1, 0, 2) + 'y = Pad<mode = "edge">(x, p)', ["b", "n + 3"]),
        ("float[b, n] x, int64[1] i", ints("k", 1) + "y = Slice(x, i, i, k)", ["b", None]),
        (
            "float[n] x, int64[1] i",
            ints("k", 2) + "t = Concat<axis = 0>(i, k) y = Reshape(x, t)",
            [None, "2"],
        ),
        (
            "float[1, n] x, int64[1] i",
            ints("k", 1) + "t = Concat<axis = 0>(i, k) y = Expand(x, t)",
            [None, "n"],
        ),
        (
            "float[a, b] x, float[a, c] z",
            't = Shape(z) y = Resize<mode = "cubic">(x, , , t)',
            ["a", "c"],
        ),
    ],
)
def test_a_carried_op_keeps_the_sizes_that_can_be_known(optimize, inputs, body, expected):
    graph, report, *_ = optimize(inputs, body, opset=13)
    assert not report.complete
    assert [None if size.startswith("?") else size for size in shape_of(graph)] == expected
