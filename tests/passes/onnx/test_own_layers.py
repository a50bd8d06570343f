"""A file's own Attention, RotaryEmbedding, LSTM and GRU are lowered, and written as they were."""

import itertools
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx_models import assert_same_results, kinds, model, optimized, run, saved

import canon

TYPES = {"float32": "float", "bool": "bool", "int64": "int64", "int32": "int32"}
SIZES = [
    {"b": 2, "s": 3, "p": 5},
    {"b": 1, "s": 1, "p": 2},
    {"b": 2, "s": 1, "p": 1},
    {"b": 1, "s": 150, "p": 2},
]


def numbers(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def file_of(body, outputs, operands, sizes, dynamic="", constant=(), opset=23):
    """The model and its feeds. An operand is its axes, and perhaps what makes its array."""
    inputs, feeds, weights = [], {}, []
    for seed, (name, (axes, *make)) in enumerate(operands.items()):
        shape = [sizes.get(axis, axis) for axis in axes]
        array = make[0](shape) if make else np.roll(numbers(*shape), seed)
        if name in constant:
            weights.append(onnx.numpy_helper.from_array(array, name))
            continue
        declared = [axis if str(axis) in dynamic else sizes.get(axis, axis) for axis in axes]
        inputs.append(f"{TYPES[array.dtype.name]}[{', '.join(map(str, declared))}] {name}")
        feeds[name] = array
    ends = ", ".join(f"float[{', '.join('?' * rank)}] {name}" for name, rank in outputs.items())
    proto = model(f"g ({', '.join(inputs)}) => ({ends}) {{ {body} }}", opset)
    proto.graph.initializer.extend(weights)
    return proto, feeds


def assert_written_again(proto, feeds, folder, lowered=True):
    after, report = optimized(proto, folder)
    assert report.complete == lowered, report
    assert sorted(kinds(after)) == sorted(kinds(proto))
    assert_same_results(proto, after, **feeds)


def truths(shape):
    mask = numbers(*shape) > -0.5
    mask[..., 0, :] = False  # The first query sees nothing.
    mask[..., 1:2, :2] = False  # Nor does the second, if it is causal.
    return mask


def shifts(shape):
    bias = np.where(truths(shape), numbers(*shape), -np.inf).astype(np.float32)
    bias[..., 2:3, :] = np.finfo(np.float32).min
    return bias


def attention(flat, causal, mask, past, sizes, **options):
    sizes = sizes | {"t": sizes["s"] + sizes["p"]}
    heads = {"q": 4, "k": 2, "v": 2}
    operands = {x: [["b", "s", 3 * n] if flat else ["b", n, "s", 3]] for x, n in heads.items()}
    if mask:
        operands["m"] = [[*mask[1], "s", "t" if past else "s"], mask[0]]
    operands |= {x: [["b", 2, "p", 3]] for x in ("pk", "pv") if past}
    names = "q, k, v" + (", m" if mask else ", " * past) + ", pk, pv" * past
    outputs = {"y": 4 - flat} | ({"nk": 4, "nv": 4} if past else {})
    attributes = f"is_causal = {causal}" + ", q_num_heads = 4, kv_num_heads = 2" * flat
    body = f"{', '.join(outputs)} = Attention<{attributes}>({names})"
    return file_of(body, outputs, operands, sizes, **options)


MASKS = [None, (truths, []), (truths, ["b", 1]), (shifts, []), (shifts, [4]), (shifts, ["b", 4])]


@pytest.mark.parametrize("mask", MASKS, ids=lambda mask: mask and f"{mask[0].__name__}{mask[1]}")
@pytest.mark.parametrize(("flat", "causal", "past"), list(itertools.product((0, 1), repeat=3)))
def test_attention_is_one_instruction_again(flat, causal, past, mask, tmp_path):
    dynamics = ["", "b"] if mask and past else ["", "bp", "bsp"]
    for sizes, dynamic in itertools.product(SIZES, dynamics):
        proto, feeds = attention(flat, causal, mask, past, sizes, dynamic=dynamic)
        assert_written_again(proto, feeds, tmp_path, not flat or sizes["s"] > 1 or "s" in dynamic)
    for sizes in SIZES if mask else []:
        proto, feeds = attention(flat, causal, mask, past, sizes, constant=["m"])
        assert_written_again(proto, feeds, tmp_path, not flat or sizes["s"] > 1)


@pytest.mark.parametrize("constant", ["q", "k v", "pk pv", "k v pk pv"])
@pytest.mark.parametrize("flat", [0, 1])
def test_attention_on_constants_is_one_instruction_again(flat, constant, tmp_path):
    for causal in (0, 1):
        proto, feeds = attention(flat, causal, None, 1, SIZES[0], constant=constant.split())
        carried = constant == "pk pv" or ("pk" in constant and causal)
        assert_written_again(proto, feeds, tmp_path, not carried)


def test_an_empty_past_gives_what_it_gave(tmp_path):
    proto, feeds = attention(1, 1, None, 1, SIZES[0] | {"p": 0}, dynamic="bsp")
    assert_written_again(proto, feeds, tmp_path)


def test_a_concat_before_attention_is_not_made_its_cache(tmp_path):
    """What is causal would change, and the new keys may be none."""
    body = "c = Concat<axis = 2>(pk, q) y = Attention<is_causal = 1>(q, c, c)"
    operands = {"q": [["b", 2, "s", 3]], "pk": [["b", 2, "p", 3]]}
    for dynamic in ("", "bsp"):
        assert_written_again(*file_of(body, {"y": 4}, operands, SIZES[0], dynamic), tmp_path)


def test_a_mask_of_unknown_length_is_carried_but_for_the_phase(tmp_path):
    proto, _ = attention(0, 0, (truths, []), 1, SIZES[0], dynamic="bspt")
    after, report = optimized(proto, tmp_path)
    assert "an entry for each query and key" in str(report)
    assert kinds(after) == ["Attention"]
    graph = canon.load(saved(proto, tmp_path))
    assert canon.canonicalize(graph, canon.standard_pipeline().enable("layers")).complete


def places(shape):
    return np.random.default_rng(0).integers(0, 200, shape)


@pytest.mark.parametrize("constant", [(), ("c", "d"), ("c", "d", "i")], ids=str)
@pytest.mark.parametrize(("flat", "looked_up"), list(itertools.product((0, 1), repeat=2)))
def test_rotary_embedding_is_one_instruction_again(flat, looked_up, constant, tmp_path):
    operands = {"x": [["b", "s", 12] if flat else ["b", 2, "s", 6]]}
    operands |= {name: [[200, 2] if looked_up else ["b", "s", 2]] for name in "cd"}
    operands |= {"i": [["b", "s"], places]} if looked_up else {}
    body = f"y = RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 4>({', '.join(operands)})"
    fixed = "i" in constant or (constant and not looked_up)
    for sizes, dynamic in itertools.product(SIZES, [""] if fixed else ["", "b", "bs"]):
        proto, feeds = file_of(body, {"y": 4 - flat}, operands, sizes, dynamic, constant)
        assert_written_again(proto, feeds, tmp_path)


def test_a_gather_before_a_rotary_embedding_stays(tmp_path):
    """Given positions, ONNX Runtime refuses more tokens than the tables have rows."""
    body = "j = Abs(i) c = Gather(t, j) y = RotaryEmbedding(x, c, c)"
    operands = {"x": [["b", 2, "s", 4]], "t": [[2, 2]], "i": [["b", "s"], lambda n: places(n) % 2]}
    assert_written_again(*file_of(body, {"y": 4}, operands, SIZES[0], "bs"), tmp_path)


@pytest.mark.parametrize("dynamic", ["", "b", "bs"])
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_a_block_with_joined_heads_gets_no_moves(sizes, dynamic, tmp_path):
    body = """
        a = MatMul(x, u) e = MatMul(x, w) v = MatMul(x, z)
        q = RotaryEmbedding<num_heads = 2>(a, c, d, i)
        k = RotaryEmbedding<num_heads = 2>(e, c, d, i)
        o = Attention<is_causal = 1, q_num_heads = 2, kv_num_heads = 2>(q, k, v)
        f = MatMul(o, u) y = Add(f, x)
    """
    operands = {name: [[8, 8]] for name in "uwz"} | {name: [[200, 2]] for name in "cd"}
    operands |= {"x": [["b", "s", 8]], "i": [["b", "s"], places]}
    proto, feeds = file_of(body, {"y": 3}, operands, sizes, dynamic, "uwzcd")
    assert_written_again(proto, feeds, tmp_path, sizes["s"] > 1 or "s" in dynamic)


@pytest.mark.parametrize(
    "layer",
    [
        "Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x)",
        "RotaryEmbedding<num_heads = 2>(x, c, c)",
    ],
)
def test_joined_heads_are_carried_where_their_moves_would_sink(layer, tmp_path):
    operands = {"x": [["b", "s", 8]], "c": [["b", "s", 2]], "g": [[8]]}
    proto, feeds = file_of(f"o = {layer} y = Mul(o, g)", {"y": 3}, operands, SIZES[0], "bs", "g")
    assert_written_again(proto, feeds, tmp_path, lowered=False)


def recurrent(kind, sizes, dynamic):
    rows, outputs = 3 * (4 if kind == "LSTM" else 3), {"y": 4, "h": 3}
    operands = {"x": [["s", "b", 2]], "w": [[2, rows, 2]], "r": [[2, rows, 3]], "i": [[2, "b", 3]]}
    body = f'y, h = {kind}<hidden_size = 3, direction = "bidirectional">(x, w, r, , , i)'
    return file_of(body, outputs, operands, sizes, dynamic, "wr", opset=15)


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_a_recurrent_layer_is_one_instruction_again(kind, tmp_path):
    for sizes, dynamic in itertools.product(SIZES[:3], ["", "bs"]):
        assert_written_again(*recurrent(kind, sizes, dynamic), tmp_path)


@pytest.mark.parametrize("clip", ["", ", clip = 0.5"])
def test_a_recurrent_layer_may_leave_out_its_first_result(clip, tmp_path):
    operands = {"x": [["s", "b", 2]], "w": [[1, 9, 2]], "r": [[1, 9, 3]]}
    body = f'"", h = GRU<hidden_size = 3{clip}>(x, w, r)'
    proto, feeds = file_of(body, {"h": 3}, operands, SIZES[0])
    assert_written_again(proto, feeds, tmp_path, lowered=not clip)
    graph = canon.load(saved(proto, tmp_path))
    report = canon.canonicalize(graph, canon.standard_pipeline().enable("layers"))
    assert report.complete == (not clip)


@pytest.mark.parametrize("dynamic", ["", "bs"])
def test_an_lstm_of_no_steps_gives_what_it_gave(dynamic, tmp_path):
    proto, feeds = recurrent("LSTM", {"b": 2, "s": 0}, dynamic)
    after, _ = optimized(proto, tmp_path)
    assert kinds(after) == ["LSTM"]
    np.testing.assert_array_equal(run(after, **feeds)[1], run(proto, **feeds)[1])


def test_a_model_without_layers_imports_none(tmp_path):
    saved(model("g (float[2] x) => (float[2] y) { y = Relu(x) }", 23), tmp_path)
    program = (
        "import canon, sys; graph = canon.load('m.onnx'); canon.canonicalize(graph);"
        "canon.save(graph, 'out.onnx'); print([n for n in sys.modules if n.endswith("
        "('_attention', '_rotary', '_recurrent', 'emit.layers', 'passes.layers', 'onnx.layers'))])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"[]", done.stderr
