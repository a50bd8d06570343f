"""The phase `layers`: what it finds, and that the result runs as the parts did."""

import subprocess
import sys

import numpy as np
import pytest
from onnx_models import model, saved
from onnx_running import exported, kinds, run

import canon
from canon import ops
from canon.ir import all_nodes
from canon.ops import Select, Softmax, reshape, size, sizes, transpose
from canon.testing import check_on
from canon_passes.layers._examples import RECURRENT
from canon_passes.layers.attention import find_attention

LAYERS = canon.standard_pipeline().enable("layers")
LOWEST = float(np.finfo(np.float32).min)
SIZES = [{}, {"b": 1}, {"s": 1}, {"b": 1, "s": 1}, {"b": 2, "s": 3}]


def weights(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.5, shape).astype(np.float32)


def built(function, shapes, fixed=None):
    """A graph on float32 inputs of `shapes`, with some sizes `fixed`, and feeds for it."""
    fixed = fixed or {}
    actual = {"b": 2, "s": 3, "p": 2} | fixed
    inputs = [
        canon.placeholder(name, "float32", [fixed.get(n, n) for n in shape])
        for name, shape in shapes.items()
    ]
    feeds = {
        name: weights(*[actual.get(n, n) for n in shape], seed=seed + 10)
        for seed, (name, shape) in enumerate(shapes.items())
    }
    results = function(*inputs)
    results = results if isinstance(results, tuple) else [results]
    return canon.Graph(inputs, {f"y{k}": y for k, y in enumerate(results)}), feeds


def found(graph, feeds, opsets=(17, 23)):
    """The layers that the phase finds, once each way to run the result has given the same."""
    expected = canon.evaluate(graph, feeds)
    assert canon.canonicalize(graph, LAYERS).complete
    canon.verify(graph)
    parts = graph.copy()
    canon.canonicalize(parts, LAYERS.enable("decompose"))
    assert not any(isinstance(node.op, ops.Layer) for node in all_nodes(parts))
    runs = [canon.evaluate(each, feeds) for each in (graph, parts)]
    for results in runs + [run(exported(graph, opset)[0], feeds) for opset in opsets]:
        for got, want in zip(results, expected, strict=True):
            np.testing.assert_allclose(got, want, 1e-4, 1e-5, strict=True)
    return [node for node in all_nodes(graph) if isinstance(node.op, ops.Layer)]


def heads(x, count, seed):
    y = x @ weights(8, 2 * count, seed=seed)
    return transpose(reshape(y, [*sizes(x)[:2], count, 2]), (0, 2, 1, 3))


def turned(x):
    return transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def softmax(x):
    return Softmax(x, axis=x.rank - 1)


def causal(x):
    steps = ops.Iota(ops.vector([size(x, 1)]))
    return ops.expand_dims(steps, [0]) <= ops.expand_dims(steps, [1])


def padding(m):
    return ops.expand_dims(m < 0, [1, 2])


def additive(m, low=LOWEST):
    return ops.cast(padding(m), "float32") * low


def repeated(x, times):
    b, h, t, d = sizes(x)
    return reshape(
        ops.broadcast(ops.expand_dims(x, [2]), [b, h, times, t, d]), [b, h * times, t, d]
    )


def gathered(x):
    return ops.Gather(x, np.array([0, 0, 1, 1]), axis=1)


def merged(x):
    return reshape(x, [size(x, 0) * size(x, 1), *sizes(x)[2:]])


def merged_heads(q, k, v, x, m):
    scores = merged(q) @ turned(merged(k))
    apart = reshape(scores, [*sizes(q)[:3], size(k, 2)]) + additive(m) + additive(-m)
    return reshape(softmax(merged(ops.Max(apart, LOWEST))) @ merged(v), sizes(q))


def five_axes(q, k, v, x, m):
    q = reshape(q, [size(q, 0), 2, 2, *sizes(q)[2:]])
    k, v = (ops.expand_dims(heads(x, 2, seed), [2]) for seed in (2, 3))
    return reshape(softmax(q @ turned(k)) @ v, [size(q, 0), 4, size(x, 1), 2])


def guarded(q, k, v, x, m):
    p = softmax(q @ turned(k) + Select(padding(m), -np.inf, canon.const(0, "float32")))
    return Select(ops.Equal(p, p), p, 0) @ v


def masked_again(q, k, v, x, m):
    keep = ops.expand_dims(m > 0, [1, 2])
    return Select(keep, softmax(Select(keep, q @ turned(k), -1e9)), 0) @ v


def windows(q, k, v, x, m):
    q, k, v = (ops.Concat(t, t * 2, axis=0) for t in (q, k, v))
    scores = q @ turned(k) + weights(1, 4, 1, 1)
    apart = reshape(scores, [size(x, 0), 2, *sizes(scores)[1:]])
    shift = weights(1, 2, 1, 1, 1) * ops.expand_dims(m, [1, 2, 3])
    return softmax(reshape(apart + shift, sizes(scores))) @ v


def shifted(scores):
    return scores - ops.ReduceMax(scores, axes=[3])


def softmax_in_parts(q, k, v, x, m):
    powers = ops.Exp(shifted(q @ turned(k)))
    return powers / ops.ReduceSum(powers, axes=[3]) @ v


SPELLINGS = {
    "plain": lambda q, k, v, x, m: softmax(q @ turned(k) / 3 + additive(m)) @ v,
    "selected": lambda q, k, v, x, m: softmax(Select(padding(m), LOWEST, q @ turned(k))) @ v,
    "selected, scaled and shifted": lambda q, k, v, x, m: (
        softmax(Select(causal(x), q @ turned(k), -4) / 3 + additive(m, -4)) @ v
    ),
    "multiplied": lambda q, k, v, x, m: (
        softmax(q @ turned(k) * ops.cast(causal(x), "float32") - additive(m, 3)) @ v
    ),
    "divided": lambda q, k, v, x, m: (
        softmax(q @ turned(k) / ops.Exp(ops.expand_dims(m, [1, 2]))) @ v
    ),
    "capped": lambda q, k, v, x, m: softmax(ops.Tanh(q @ turned(k) / 3) * 3 + additive(m)) @ v,
    "transposed": lambda q, k, v, x, m: turned(turned(v) @ Softmax(k @ turned(q), axis=2)),
    "float64 softmax": lambda q, k, v, x, m: (
        ops.cast(softmax(ops.cast(q @ turned(k), "float64")), "float32") @ v
    ),
    "one head of keys": lambda q, k, v, x, m: softmax(q @ turned(heads(x, 1, 2))) @ heads(x, 1, 3),
    "grouped": lambda q, k, v, x, m: (
        softmax(q @ turned(repeated(heads(x, 2, 2), 2))) @ repeated(heads(x, 2, 3), 2)
    ),
    "grouped by a gather": lambda q, k, v, x, m: (
        softmax(q @ turned(gathered(heads(x, 2, 2)))) @ gathered(heads(x, 2, 3))
    ),
    "shifted": lambda q, k, v, x, m: softmax(shifted(q @ turned(k))) @ v,
    "softmax in parts": softmax_in_parts,
    "learned queries": lambda q, k, v, x, m: turned(Softmax(k @ weights(1, 4, 2, 5), axis=2)) @ v,
    "five axes": five_axes,
    "merged heads": merged_heads,
    "guarded": guarded,
    "masked again": masked_again,
    "windows": windows,
}


def transformer(name, fixed=None):
    def block(x, m):
        y = SPELLINGS[name](*(heads(x, 4, seed) for seed in (1, 2, 3)), x, m)
        y = transpose(y, (0, 2, 1, 3))
        return reshape(y, [*sizes(y)[:2], 8]) @ weights(8, 8)

    graph, feeds = built(block, {"x": ["b", "s", 8], "m": ["b", "s"]}, fixed)
    feeds["m"][0] = -1  # Each key of the first sequence is masked.
    return graph, feeds


@pytest.mark.parametrize("fixed", SIZES, ids=str)
@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_of_attention_is_one_op(name, fixed):
    graph, feeds = transformer(name, fixed)
    assert [node.kind for node in found(graph, feeds)] == ["Attention"]
    assert not any(node.kind == "Softmax" for node in graph)


@pytest.mark.parametrize("fixed", SIZES, ids=str)
@pytest.mark.parametrize(
    ("name", "count"),
    [("grouped", 2), ("grouped by a gather", 2), ("five axes", 2), ("one head of keys", 1)],
)
def test_grouped_queries_share_their_keys(name, count, fixed):
    (node,) = found(*transformer(name, fixed), opsets=())
    assert [x.shape[1] for x in node.operands[:3]] == [4, count, count]


@pytest.mark.parametrize(
    ("name", "whole"),
    [("plain", True), ("selected", True), ("guarded", True), ("multiplied", False)],
)
def test_onnx_attention_is_written_only_where_it_means_the_same(name, whole):
    graph, _ = transformer(name)
    canon.canonicalize(graph, LAYERS)
    assert ("Attention" in kinds(exported(graph)[0])) == whole


def test_a_query_with_every_key_masked_stays_nan_without_a_guard():
    shapes = {"q": [1, 1, 2, 2], "k": [1, 1, 2, 3], "v": [1, 1, 3, 2], "m": [1, 1, 2, 3]}
    graph, feeds = built(lambda q, k, v, m: softmax(q @ k + m) @ v, shapes)
    feeds["m"][0, 0, 0] = -np.inf
    found(graph, feeds)
    model, _ = exported(graph)
    assert "Attention" in kinds(model)
    assert np.isnan(run(model, feeds)[0]).tolist() == [[[[True, True], [False, False]]]]


def test_attention_whose_weights_are_an_output_stays_in_parts():
    shapes = {"q": [2, 3], "k": [3, 4], "v": [4, 2]}
    assert not found(*built(lambda q, k, v: ((p := softmax(q @ k)), p @ v), shapes))


def test_a_dense_layer_before_a_softmax_is_no_attention():
    shapes = {"x": ["b", "s", 3], "v": ["b", 4, 2]}
    assert not found(*built(lambda x, v: softmax(x @ weights(3, 4)) @ v, shapes))


@pytest.mark.parametrize(("b", "s"), [("b", "s"), (1, 3), (1, 1)])
def test_attention_is_found_among_einsums(tmp_path, b, s):
    """The scores of the relative positions are a product too, and come first."""
    x = f"float[{b}, {s}, 4, 2]"
    proto = model(f"""g ({x} q, {x} k, {x} v, float[{s}, {s}, 2] r) => ({x} y) {{
        near = Einsum<equation = "bqhd,qkd->bhqk">(q, r)
        alike = Einsum<equation = "bqhd,bkhd->bhqk">(q, k)
        scores = Add(near, alike)
        p = Softmax<axis = 3>(scores)
        y = Einsum<equation = "bhqk,bkhd->bqhd">(p, v)
    }}""")
    b, s = (2, 3) if b == "b" else (b, s)
    feeds = {name: weights(b, s, 4, 2, seed=seed) for seed, name in enumerate("qkv")}
    feeds["r"] = weights(s, s, 2)
    assert [node.kind for node in found(canon.load(saved(proto, tmp_path)), feeds)] == ["Attention"]


def test_onnx_attention_is_read_as_the_op_that_was_found(tmp_path):
    graph, feeds = transformer("guarded")
    canon.canonicalize(graph, LAYERS)
    canon.save(graph, tmp_path / "m.onnx")
    (node,) = found(canon.load(tmp_path / "m.onnx"), feeds)
    assert node.op.zero_masked


def test_a_run_without_the_phase_imports_no_layer(tmp_path):
    canon.save(transformer("plain")[0], tmp_path / "m.canon")
    program = (
        "import canon, sys; graph = canon.load('m.canon'); canon.canonicalize(graph);"
        "canon.save(graph, 'm.onnx'); print([n for n in sys.modules if 'attention' in n])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"[]", done.stderr


def rms(x):
    return x * (1 / ops.Sqrt(ops.ReduceMean(x * x, axes=[x.rank - 1]) + 1e-6))


@pytest.mark.parametrize("fixed", SIZES, ids=str)
def test_rms_norm_takes_its_scale(fixed):
    graph, feeds = built(lambda x: rms(x) * weights(8), {"x": ["b", "s", 8]}, fixed)
    (node,) = found(graph, feeds)
    assert node.kind == "RMSNorm"
    np.testing.assert_array_equal(node.operands[1].array, weights(8))
    assert kinds(exported(graph)[0]) == ["RMSNormalization"]


@pytest.mark.parametrize("fixed", SIZES, ids=str)
def test_rms_norm_is_found_for_each_head(fixed):
    graph, feeds = built(lambda x: rms(heads(x, 4, 0)) * weights(2), {"x": ["b", "s", 8]}, fixed)
    assert [node.kind for node in found(graph, feeds)] == ["RMSNorm"]


@pytest.mark.parametrize("fixed", SIZES, ids=str)
@pytest.mark.parametrize("channels", [1, 3])
def test_group_norm_is_found_in_either_layout(channels, fixed):
    def normalised(x):
        shape = sizes(x)
        y = reshape(x, [*shape[:channels], 2, 3, *shape[channels + 1 :]])
        axes = [axis for axis in range(1, 5) if axis != channels]
        d = y - ops.ReduceMean(y, axes=axes)
        y = reshape(d / ops.Sqrt(ops.ReduceMean(d * d, axes=axes) + 1e-3), shape)
        along = [6, *[1] * (3 - channels)]
        return y * weights(*along) + weights(*along, seed=1)

    shape = ["b", "s", 4]
    shape.insert(channels, 6)
    graph, feeds = built(normalised, {"x": shape}, fixed)
    (node,) = found(graph, feeds)
    assert (node.kind, node.op.groups) == ("GroupNorm", 2)
    np.testing.assert_array_equal(node.operands[2].array, weights(6, seed=1))
    assert "GroupNormalization" in kinds(exported(graph)[0])


def cut(x, start, stop, step=1):
    return ops.slice_axis(x, x.rank - 1, start, stop, step)


def joined(*parts):
    return ops.Concat(*parts, axis=parts[0].rank - 1)


def interleaved(a, b):
    return reshape(joined(*(ops.expand_dims(x, [4]) for x in (a, b))), [*sizes(a)[:3], 4])


def rotate_half(x, angles):
    angles = joined(angles, angles)
    return x * ops.Cos(angles) + joined(-cut(x, 2, 4), cut(x, 0, 2)) * ops.Sin(angles)


def rotate(a, b, angles):
    cos, sin = ops.Cos(angles), ops.Sin(angles)
    return a * cos - b * sin, a * sin + b * cos


def rotate_neighbours(x, angles):
    angles = interleaved(angles, angles)
    partner = interleaved(-cut(x, 1, 4, 2), cut(x, 0, 4, 2))
    return x * ops.Cos(angles) + partner * ops.Sin(angles)


def rotate_by_repeated_tables(x, angles):
    shape = [*sizes(angles)[:3], 4]
    cos, sin = (
        reshape(ops.broadcast(ops.expand_dims(f(angles), [4]), [*sizes(angles), 2]), shape)
        for f in (ops.Cos, ops.Sin)
    )
    return x * cos + interleaved(-cut(x, 1, 4, 2), cut(x, 0, 4, 2)) * sin


ROTATIONS = {
    "half": (4, rotate_half),
    "two parts": (4, lambda x, t: joined(*rotate(cut(x, 0, 2), cut(x, 2, 4), t))),
    "pairs": (4, lambda x, t: interleaved(*rotate(cut(x, 0, 4, 2), cut(x, 1, 4, 2), t))),
    "neighbours": (4, rotate_neighbours),
    "repeated neighbours": (4, rotate_by_repeated_tables),
    "partial": (6, lambda x, t: joined(rotate_half(cut(x, 0, 4), t), cut(x, 4, 6))),
}


@pytest.mark.parametrize("fixed", SIZES[:4], ids=str)
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", ROTATIONS)
def test_each_spelling_of_a_rotary_embedding_is_one_op(name, count, fixed):
    depth, function = ROTATIONS[name]

    def block(x, angles):
        x = transpose(reshape(x, [*sizes(x)[:2], count, depth]), (0, 2, 1, 3))
        return function(x, ops.expand_dims(angles, [0, 1]))

    graph, feeds = built(block, {"x": ["b", "s", count * depth], "angles": ["s", 2]}, fixed)
    (node,) = found(graph, feeds)
    assert node.op is ops.RotaryEmbedding(
        width=4, interleaved=name.endswith(("pairs", "neighbours"))
    )
    assert node.operands[0].shape[-1] == depth
    assert count == 1 or "RotaryEmbedding" in kinds(exported(graph)[0])


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize(("number", "kind"), [(0, "LSTM"), (1, "GRU"), (2, "GRU")])
def test_a_recurrent_loop_is_written_with_no_loop(number, kind, steps):
    graph = RECURRENT[number].copy()
    feeds = {"1": weights(2, 2), "2": weights(2, 2, seed=1), "x": weights(steps, 2, 3)}
    assert [node.kind for node in found(graph, feeds)] == [kind]
    written = kinds(exported(graph)[0])
    assert kind in written and "Loop" not in written


def test_an_lstm_of_no_steps_keeps_its_state():
    feeds = {"1": weights(2, 2), "2": weights(2, 2, seed=1), "x": weights(0, 2, 3)}
    assert found(RECURRENT[0].copy(), feeds)


def test_queries_are_scaled_in_rows_and_their_batch_is_broadcast():
    def attend(x, k, v):
        rows = reshape(x, [size(x, 0) * 3, 2]) * 0.5
        return softmax(reshape(rows, sizes(x)) @ turned(k)) @ v

    graph, feeds = built(attend, {"x": ["b", 3, 2], "k": ["p", 4, 2], "v": ["p", 4, 2]})
    assert check_on(find_attention, graph, feeds | {"x": feeds["x"][:1]})
