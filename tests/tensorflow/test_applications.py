"""Complex numbers, tables, bfloat16 and the ends of applications, against TensorFlow's results."""

import numpy as np
import pytest
import tensorflow as tf
from onnx_running import exported, kinds, run_both

import canon

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 2, 4, 6)).astype(np.float32)
W = RNG.normal(size=(6, 5)).astype(np.float32)


def noise(*shape):
    return RNG.normal(size=shape).astype(np.float32)


@pytest.fixture
def load(tmp_path):
    def load(function, *arrays, **captured):
        """The graph of a SavedModel of `function`. The first size of each input is dynamic."""
        specs = [
            tf.TensorSpec([None, *a.shape[1:]], a.dtype, f"x{k}") for k, a in enumerate(arrays)
        ]
        model = tf.Module()
        model.captured = captured
        model.f = tf.function(lambda *xs: tf.nest.flatten(function(*xs)), specs, autograph=False)
        tf.saved_model.save(model, str(tmp_path), model.f)
        return canon.load(tmp_path)

    return load


@pytest.fixture
def converts(load):
    def converts(function, *arrays, tolerance=1e-4, **captured):
        """Compares the graph as loaded, canonical and exported, and gives the export."""
        graph, feeds = (
            load(function, *arrays, **captured),
            {f"x{k}": a for k, a in enumerate(arrays)},
        )
        runs = [canon.evaluate(graph, feeds)]
        report = canon.canonicalize(graph)
        assert report.complete, report
        model, _ = exported(graph)
        wanted = tf.nest.flatten(function(*map(tf.constant, arrays)))
        for results in [*runs, canon.evaluate(graph, feeds), *run_both(model, feeds)]:
            for got, want in zip(results, wanted, strict=True):
                np.testing.assert_allclose(got, want.numpy(), tolerance, tolerance, strict=True)
        return model

    return converts


def parts(z):
    return tf.math.real(z), tf.math.imag(z)


ON_COMPLEX = {
    "arithmetic": lambda z: [z * z[0] + 2j - z / (z[:, :1] + 0.5), -tf.square(z), 1 / z],
    "functions": lambda z: [f(z) for f in (tf.exp, tf.math.log, tf.cos, tf.sin, tf.math.conj)],
    "polar": lambda z: [
        tf.complex(tf.abs(z), 0.0) * tf.exp(1j * tf.cast(tf.math.angle(z), z.dtype))
    ],
    "moves": lambda z: [
        tf.concat(tf.split(z, 2, 2)[::-1], 1),
        tf.pad(tf.transpose(z), [[1, 0], [0, 2], [0, 0]]),
        tf.reshape(z, [tf.shape(z)[0], -1]),
        tf.signal.fftshift(z, [1, 2]),
        tf.where(tf.abs(z) > 1, z, tf.zeros_like(z)),
        tf.reduce_mean(z, 1),
    ],
    "constants": lambda z: [z * (W[:, 0] + 1j * W[:, 1]), z + tf.constant(1 + 2j, z.dtype, [6])],
    "products": lambda z: [
        tf.matmul(z, z, adjoint_b=True),
        tf.matmul(z, z, adjoint_a=True),
        tf.matmul(z[0], z[1], transpose_a=True),
        tf.einsum("bij,bkj->bik", z, z),
    ],
    "transforms": lambda z: [
        getattr(tf.signal, name)(z)
        for name in ("fft", "ifft", "fft2d", "ifft2d", "fft3d", "ifft3d")
    ],
    "casts": lambda z: [tf.cast(tf.cast(z, tf.complex128) * 0.5j, z.dtype), tf.cast(z, tf.float32)],
}


@pytest.mark.parametrize("name", ON_COMPLEX)
def test_complex_tensors_become_pairs(converts, name):
    converts(lambda x, y: list(map(parts, ON_COMPLEX[name](tf.complex(x, y)))), X, Y)


@pytest.mark.parametrize("lengths", [[6], [5], [9], [1], [4, 6], [3, 5], [2, 3, 4]], ids=str)
def test_real_transforms_crop_and_pad(converts, lengths):
    suffix = f"{len(lengths)}d" if lengths[1:] else ""
    forward, inverse = (getattr(tf.signal, name + suffix) for name in ("rfft", "irfft"))
    converts(lambda x, y: [parts(forward(x, lengths)), inverse(tf.complex(x, y), lengths)], X, Y)


@pytest.mark.parametrize("length", [1024, 16000, 1125, 1031, 1042])
def test_a_long_transform_needs_no_large_matrix(converts, length):
    def round_trip(x):
        spectrum = tf.signal.rfft(x)
        return parts(spectrum), tf.signal.irfft(spectrum, [length])

    assert converts(round_trip, noise(2, length) / length**0.5).ByteSize() < 5_000_000


def test_the_phase_of_a_real_bin_has_tensorflows_sign(converts):
    for length in (16, 2048):
        converts(
            lambda x: tf.math.angle(tf.signal.rfft(x)[:, :: x.shape[1] // 2]), noise(8, length)
        )


def test_a_transform_may_have_a_dynamic_length(converts):
    converts(
        lambda x: [parts(tf.signal.rfft(x)), parts(tf.signal.fft(tf.complex(x, x)))], noise(21)
    )


def test_spectra_and_their_inverses(converts):
    def features(wave):
        spectrum = tf.signal.stft(wave, 400, 160, pad_end=True)
        mel = tf.abs(spectrum) @ tf.signal.linear_to_mel_weight_matrix(20, 257, 16000)
        cepstrum = tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-3))
        window = tf.signal.inverse_stft_window_fn(160)
        back = tf.signal.inverse_stft(spectrum, 400, 160, window_fn=window)
        return cepstrum, back, tf.signal.idct(wave[:, :12], norm="ortho")

    converts(features, noise(2, 900), tolerance=1e-3)


def test_the_features_of_a_keyword_spotter(converts):
    def features(wave):
        power = tf.raw_ops.AudioSpectrogram(
            input=wave, window_size=640, stride=320, magnitude_squared=True
        )
        return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=16000)

    converts(features, noise(2000, 1))


def test_a_complex_output_is_reported_with_the_way_on(load):
    assert "take tf.math.real and tf.math.imag" in str(canon.canonicalize(load(tf.signal.rfft, X)))


@pytest.mark.parametrize("sigma", [0.0, 0.5])
def test_a_detector_suppresses_among_many_boxes(converts, sigma):
    corners = RNG.random((300, 2), np.float32)
    boxes = np.hstack([corners, corners + RNG.random((300, 2), np.float32) / 2])
    suppress = tf.image.non_max_suppression_with_scores
    converts(lambda b, s: suppress(b, s, 200, 0.4, -0.5, sigma), boxes, noise(300))


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(7, 14), (24, 11), (1, 28)], ids=str)
def test_a_crop_that_ends_at_the_edge_is_inside_where_tensorflows_is(converts, method, size):
    boxes = np.hstack([RNG.random((60, 2), np.float32), np.ones((60, 2), np.float32)])
    boxes[:10, :2] = 0

    def crop(x, boxes):
        return tf.image.crop_and_resize(x, boxes, tf.zeros(60, tf.int32), size, method, 9)

    converts(crop, noise(1, 38, 50, 1), boxes)


def table_of(keys, values, default):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def test_static_tables_are_searched(converts):
    keys = RNG.permutation(5000)[:3000] * 2**33 - 2**40
    ranks, weights = table_of(keys, np.arange(3000), -1), table_of(keys[:5], W[0, :5], 0.5)
    ids = np.stack([keys[:40], keys[:40] + 1, np.sort(keys)[np.arange(-20, 20)]])
    converts(lambda x: [ranks.lookup(x), weights.lookup(x)], ids, tables=[ranks, weights])


def test_a_graph_def_has_the_initializer_of_its_table(tmp_path):
    with tf.Graph().as_default() as source:
        table = table_of(np.int64([7, 3]), np.int64([1, 2]), -1)
        tf.identity(table.lookup(tf.compat.v1.placeholder(tf.int64, [3], "x")), "y")
    (path := tmp_path / "model.pb").write_bytes(source.as_graph_def().SerializeToString())
    assert canon.evaluate(canon.load(path, outputs=["y"]), {"x": [3, 4, 7]})[0].tolist() == [
        2,
        -1,
        1,
    ]


def test_a_mutable_table_is_reported_as_state(load):
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1)
    graph = load(table.lookup, np.int64([1]), table=table)
    assert "a mutable table is state" in str(canon.canonicalize(graph))


def test_a_table_of_strings_is_reported(load):
    table = table_of(["1"], np.int64([2]), -1)
    graph = load(lambda x: table.lookup(tf.as_string(x)), np.int64([1]), table=table)
    assert "no string tensors" in str(canon.canonicalize(graph))


@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
def test_bags_of_embeddings(converts, combiner):
    def bags(ids):
        sparse = tf.sparse.from_dense(ids)
        weights = tf.sparse.map_values(lambda v: tf.cast(v, tf.float32), sparse)
        lookup = tf.nn.safe_embedding_lookup_sparse
        return [lookup(tf.constant(W), sparse, each, combiner) for each in (None, weights)]

    converts(bags, np.int64([[1, 0, 5], [0, 0, 0], [2, 2, 0], [0, 0, 0]]))


def test_ragged_features(converts):
    def features(values, lengths):
        rows = tf.RaggedTensor.from_row_lengths(values, lengths)
        return [
            tf.gather(rows, [2, 0, 1]).to_tensor(-1),
            tf.reduce_mean(rows[:, :2], 1),
            tf.sparse.to_dense(rows.to_sparse()),
            tf.concat([rows, rows], 1).to_tensor(shape=[None, 5, 5]),
        ]

    converts(features, W, np.int64([2, 0, 4]))


@pytest.mark.parametrize("axis", [None, 1])
def test_a_quantised_layer_is_written_with_integers(converts, axis):
    rounded = tf.quantization.quantize_and_dequantize_v2
    weights, bounds = noise(64, 32), tf.zeros([32] if axis else [])

    def layer(x):
        w = rounded(weights, bounds, bounds, narrow_range=True, axis=axis)
        return rounded(x, -2, 2, range_given=True, narrow_range=True) @ w

    # Many of these lie on a tie.
    model = converts(layer, np.round(noise(4, 64) * 2) / 2)
    assert [kinds(model).count(kind) for kind in ("QuantizeLinear", "DequantizeLinear")] == [1, 2]


def test_bfloat16_variables_and_constants_are_read(converts):
    weights = tf.Variable(tf.cast(W, tf.bfloat16))

    def layer(x):
        y = tf.nn.gelu(
            tf.cast(x, tf.bfloat16) @ weights + tf.constant([1, 2, 3, 4, 5], tf.bfloat16)
        )
        largest = tf.math.unsorted_segment_max(y, [0, 0], 2)
        return [tf.cast(v, tf.float32) for v in (tf.nn.softmax(y * 0.5), largest)]

    converts(layer, X, tolerance=3e-2, weights=weights)
