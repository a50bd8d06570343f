"""Loops and conditionals as TensorFlow traces them, against what TensorFlow computes."""

import importlib

import numpy as np
import onnx
import onnxruntime
import pytest

import canon

tf = pytest.importorskip("tensorflow")
freezing = pytest.importorskip("tensorflow.python.framework.convert_to_constants")
v1 = tf.compat.v1

RNG = np.random.default_rng(0)
W, U = (RNG.normal(size=shape).astype(np.float32) / 2 for shape in [(3, 4), (4, 4)])
SIZES = [(2, 5), (3, 1), (1, 4)]
WITH_NO_STEPS = [*SIZES, (2, 0)]
PROGRAMS = {}


def program(sizes=WITH_NO_STEPS):
    """Register a function of x, which is float32[batch, time, 3], and n, an int32 scalar."""
    return lambda function: PROGRAMS.setdefault(function.__name__, (function, sizes))


def feeds_of(batch, time):
    x = RNG.normal(size=(batch, time, 3)).astype(np.float32)
    x[0, time // 2 :] = 0 if batch > 1 else x[0, time // 2 :]  # For masks.
    return {"x": x, "n": np.array(min(batch, time), np.int32)}


def assert_agrees(path, outputs, runs):
    graph = canon.load(path, outputs=outputs)

    def check(run):
        for given, expected in runs:
            feeds = {name: given[name] for name in graph.inputs}
            for actual, wanted in zip(run(feeds), expected, strict=True):
                np.testing.assert_allclose(actual, np.asarray(wanted), 1e-4, 1e-5, strict=True)

    check(lambda feeds: canon.evaluate(graph, feeds))
    report = canon.canonicalize(graph)
    assert report.complete, str(report)
    canon.verify(graph)
    check(lambda feeds: canon.evaluate(graph, feeds))
    assert canon.canonicalize(graph).rewrites == 0
    canon.save(graph, path.with_suffix(".canon"))
    assert canon.fingerprint(canon.load(path.with_suffix(".canon"))) == canon.fingerprint(graph)
    canon.save(graph, path.with_suffix(".onnx"))
    if all(value.ranked for value in graph.outputs.values()):
        onnx.checker.check_model(path.with_suffix(".onnx"), full_check=True)
    session = onnxruntime.InferenceSession(path.with_suffix(".onnx"))
    check(lambda feeds: session.run(None, feeds))
    return graph


def steps_of(x):
    return tf.transpose(x, [1, 0, 2])


def zero_state(x):
    return tf.zeros([tf.shape(x)[0], 4])


def loop(count, body, *state, shapes=None):
    """The last `state` of `body(step, *state)`."""
    return tf.while_loop(
        lambda k, *_: k < count,
        lambda k, *state: (k + 1, *body(k, *state)),
        (tf.constant(0), *state),
        shapes and (tf.TensorShape([]), *map(tf.TensorShape, shapes)),
    )[1:]


@program(SIZES)
def scan(x, n):
    return tf.scan(lambda h, row: tf.tanh(row @ W + h @ U), steps_of(x), zero_state(x))


@program(SIZES)
def scan_in_reverse(x, n):
    return tf.scan(lambda h, row: h / 2 + row, steps_of(x), reverse=True)


@program()
def fold(x, n):
    return [
        fold(lambda h, row: h / 2 + row @ W, steps_of(x), zero_state(x))
        for fold in (tf.foldl, tf.foldr)
    ]


@program(SIZES)
def nested_maps(x, n):
    return tf.map_fn(lambda rows: tf.map_fn(lambda row: row * tf.reduce_sum(rows), rows), x)


@program()
def map_of_no_rows(x, n):
    return tf.map_fn(lambda row: row > 0, tf.reshape(x, [-1, 3]), fn_output_signature=tf.bool)


@program(SIZES)
def map_with_a_shape_from_data(x, n):
    return tf.map_fn(lambda rows: rows[:n] * 2, x)


@program(SIZES)
def map_with_a_branch(x, n):
    return tf.map_fn(lambda r: tf.cond(r[0, 0] > 0, lambda: r + 1, lambda: tf.ones_like(r)), x)


@program()
def growing(x, n):
    def body(k, rows, square):
        return tf.concat([rows, x[:, k]], 0), tf.pad(square + 1, [[0, 1], [1, 0]])

    return loop(n, body, tf.zeros([0, 3]), tf.ones([1, 1]), shapes=[[None, 3], [None, None]])


@program()
def size_read_in_a_growing_loop(x, n):
    def body(k, rows, total):
        return tf.concat([rows, rows], 0), total + tf.shape(rows)[0]

    return loop(n, body, tf.ones([1]), 0, shapes=[[None], []])


@program()
def sizes_that_change_in_turn(x, n):
    def body(k, a, b, c):
        return tf.concat([a, [2.0]], 0), a, b

    return loop(n + 1, body, *[tf.ones([1])] * 3, shapes=[[None]] * 3)


@program()
def branch_that_the_first_step_would_break(x, n):
    def body(k, rows):
        row = tf.cond(k > 0, lambda: tf.reshape(rows[:1], [3]) + 1, lambda: tf.ones([3]))
        return [tf.concat([rows, row[None]], 0)]

    return loop(n, body, tf.zeros([0, 3]), shapes=[[None, 3]])


@program()
def changing_rank(x, n):
    return loop(n, lambda k, y: [tf.exp(-y) * tf.ones([2, 2])], tf.ones([]), shapes=[None])


@program()
def nested_loops(x, n):
    def outer(i, total):
        return loop(i + 1, lambda j, total: [total + x[:, j] * tf.cast(i, tf.float32)], total)

    return loop(n, outer, tf.reduce_sum(x, 1))


@program()
def until_converged(x, n):
    start = tf.reduce_sum(tf.abs(x)) + 1
    return tf.while_loop(lambda y, k: y > 1.5, lambda y, k: (y / 2, k + 3), (start, 7))


@program()
def capped(x, n):
    return tf.while_loop(lambda y: y < 4.5, lambda y: [y + 2], [0.0], maximum_iterations=n)


@program()
def counting_down_and_by_twos(x, n):
    return tf.while_loop(
        lambda i, j, y: (i >= 0) & (j < 5), lambda i, j, y: (i - 1, j + 2, y + i * j), (n, 0, 0)
    )


@program()
def decoding_until_a_stop(x, n):
    def body(k, h, out):
        h = tf.tanh(h @ U + 1)
        return k + 1, h, out.write(k, tf.reduce_sum(h, 0))

    out = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[4])
    stop = lambda k, h, out: tf.cast(k, tf.float32) + tf.reduce_mean(h) ** 2 < tf.cast(n, "float32")  # noqa: E731
    _, _, out = tf.while_loop(stop, body, (0, zero_state(x), out))
    return out.stack(), out.size()


@program()
def stopping_before_the_array_is_full(x, n):
    out = tf.TensorArray(tf.float32, tf.shape(x)[1] + 1, element_shape=[3])
    return loop(n, lambda k, out: [out.write(k, x[0, k])], out)[0].stack()


@program()
def array_read_and_written(x, n):
    def body(k, out):
        return [out.write(k + 2, out.read(k) + out.read(k + 1))]

    out = tf.TensorArray(tf.float32, n + 2, clear_after_read=False)
    out = out.write(0, tf.reduce_sum(x, 1)).write(1, tf.reduce_sum(x * x, 1))
    (out,) = loop(n, body, out)
    return out.stack(), out.concat(), out.gather([1, 0, 1])


@program()
def array_written_in_a_branch(x, n):
    def body(k, out):
        return [tf.cond(tf.equal(k % 2, 0), lambda: out.write(k, x[0, k]), lambda: out)]

    return loop(n, body, tf.TensorArray(tf.float32, n + 1, element_shape=[3]))[0].stack()


@program(SIZES)
def array_written_by_an_inner_loop(x, n):
    def outer(i, out):
        return loop(2, lambda j, out: [out.write(2 * i + j, x[:, i] * tf.cast(j, "float32"))], out)

    return loop(n, outer, tf.TensorArray(tf.float32, 2 * n))[0].stack()


@program()
def scattered_array(x, n):
    out = tf.TensorArray(tf.float32, 3, clear_after_read=False)
    out = out.scatter([2, 0], tf.stack([x, -x])).write(1, x * x)
    return out.stack(), out.read(n % 3)


@program()
def nested_branches(x, n):
    def inner():
        return tf.cond(tf.reduce_sum(x) > 0, lambda: (x[:, :1], n), lambda: (x * 2, n + 1))

    return tf.cond(n > 1, inner, lambda: (tf.zeros([1, 1, 3]), tf.constant(5)))


@program()
def loop_in_a_branch(x, n):
    return tf.cond(n > 1, lambda: loop(n, lambda k, y: [y * 2], x)[0], lambda: -x)


@program()
def branches_of_different_rank(x, n):
    return tf.cond(n > 1, lambda: x, lambda: tf.reduce_sum(x, 0)) + 1


@program()
def cases(x, n):
    chosen = tf.case([(n < 1, lambda: x), (n < 2, lambda: x + 1)], lambda: -x, exclusive=False)
    return chosen, tf.switch_case(n * 2 - 1, [lambda k=k: x * float(k) for k in range(5)])


@program()
def checked_branch(x, n):
    with tf.control_dependencies([tf.debugging.Assert(n >= 0, [n])]):
        return tf.cond(n > 1, lambda: x + 1, lambda: x - 1)


def run_version_2(function, sizes, path, frames=False):
    specs = [tf.TensorSpec([None, None, 3], name="x"), tf.TensorSpec([], tf.int32, "n")]
    traced = tf.function(lambda x, n: tf.nest.flatten(function(x, n)), autograph=False)
    concrete = traced.get_concrete_function(*specs)
    frozen = freezing.convert_variables_to_constants_v2(concrete, lower_control_flow=frames)
    path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    feeds = [feeds_of(*size) for size in sizes]
    runs = [(feed, concrete(feed["x"], feed["n"])) for feed in feeds]
    return assert_agrees(path, [output.name for output in frozen.outputs], runs)


def run_frozen_to_frames(function, sizes, path):
    return run_version_2(function, sizes, path, frames=True)


def run_version_1(function, sizes, path):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x, n = (
                v1.placeholder(tf.float32, [None, None, 3], "x"),
                v1.placeholder(tf.int32, [], "n"),
            )
            outputs = [tf.identity(y) for y in tf.nest.flatten(function(x, n))]
            with v1.Session() as session:
                session.run(v1.global_variables_initializer())
                feeds = [feeds_of(*size) for size in sizes]
                runs = [(f, session.run(outputs, {x: f["x"], n: f["n"]})) for f in feeds]
                names = [y.op.name for y in outputs]
                frozen = v1.graph_util.convert_variables_to_constants(
                    session, graph.as_graph_def(), names
                )
    finally:
        v1.enable_control_flow_v2()
    assert not {"While", "StatelessWhile"} & {node.op for node in frozen.node}
    path.write_bytes(frozen.SerializeToString())
    return assert_agrees(path, names, runs)


@pytest.mark.parametrize("run", [run_version_2, run_frozen_to_frames, run_version_1])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_agrees_with_tensorflow(name, run, tmp_path):
    run(*PROGRAMS[name], tmp_path / "model.pb")


def test_the_last_of_repeated_writes_wins(tmp_path):
    def repeated(x, n):
        out = tf.TensorArray(tf.float32, 2, element_shape=[3])
        return loop(tf.shape(x)[1], lambda k, out: [out.write(k % 2, x[0, k])], out)[0].stack()

    run_version_2(repeated, WITH_NO_STEPS, tmp_path / "model.pb")


def test_autograph_with_break_and_continue(tmp_path):
    @tf.function
    def traced(x, n):
        out, total = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[]), 0.0
        for row in x[0]:
            if row[0] > 1:
                break
            if row[1] < 0:
                continue
            total += row[2]
            out = out.write(out.size(), total)
        return out.stack(), total

    run_version_2(traced, WITH_NO_STEPS * 2, tmp_path / "model.pb")


def test_a_function_traced_for_its_gradient(tmp_path):
    """Its loops also collect, and its branches also give, what only the gradient would need."""

    @tf.function
    def inner(x, n):
        return loop(n, lambda k, y: [tf.cond(k > 0, lambda: tf.sin(y) * y, lambda: y * y)], x)[0]

    def taped(x, n):
        with tf.GradientTape() as tape:
            tape.watch(x)
            return inner(x, n)

    run_version_2(taped, SIZES, tmp_path / "model.pb")


RECURRENT = {
    "lstm": lambda k: k.LSTM(4, return_sequences=True, return_state=True),
    "last of a gru": lambda k: k.GRU(4),
    "backwards": lambda k: k.GRU(4, return_sequences=True, go_backwards=True, reset_after=False),
    "bidirectional": lambda k: k.Bidirectional(k.LSTM(4, return_sequences=True)),
    "last of both ways": lambda k: k.Bidirectional(k.SimpleRNN(4), merge_mode="sum"),
    "stacked cells": lambda k: k.RNN([k.LSTMCell(4), k.GRUCell(2)], return_sequences=True),
}


@pytest.mark.parametrize(("masked", "frames"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("library", ["keras", "tf_keras"])
@pytest.mark.parametrize("name", RECURRENT)
def test_a_recurrent_layer_agrees_with_keras(name, library, masked, frames, tmp_path):
    keras = importlib.import_module(library)
    keras.utils.set_random_seed(0)
    x = keras.Input([None, 3])
    model = keras.Model(
        x, RECURRENT[name](keras.layers)(keras.layers.Masking()(x) if masked else x)
    )
    graph = run_version_2(lambda x, n: model(x), SIZES, tmp_path / "model.pb", frames)
    loops = [node.op.body for node in graph if isinstance(node.op, canon.ops.While)]
    assert loops
    assert not any(isinstance(n.op, canon.ops.ScatterNd) for body in loops for n in body)


@pytest.mark.parametrize("lengths", [False, True])
def test_dynamic_rnn_of_version_1(lengths, tmp_path):
    keras = importlib.import_module("tf_keras")
    keras.utils.set_random_seed(0)

    def both_ways(x, n):
        cells = [keras.layers.LSTMCell(4), keras.layers.GRUCell(4)]
        given = tf.minimum(tf.range(tf.shape(x)[0]) + 1, n) if lengths else None
        return v1.nn.bidirectional_dynamic_rnn(*cells, x, given, dtype=tf.float32)

    run_version_1(both_ways, SIZES, tmp_path / "model.pb")
