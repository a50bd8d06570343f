"""Models saved by a plain tf.saved_model.save, against what TensorFlow computes."""

import collections
import importlib

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import canon
from canon import CanonError

RNG = np.random.default_rng(0)
X, Y, Z = RNG.normal(size=(3, 2, 3)).astype(np.float32)
STEPS = RNG.normal(size=(2, 5, 3)).astype(np.float32)
SPEC = tf.TensorSpec([None, 3])
Pair = collections.namedtuple("Pair", ["second", "first"])


def variable(*shape):
    return tf.Variable(RNG.normal(size=shape).astype(np.float32))


def module(**attributes):
    made = tf.Module()
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


@pytest.fixture
def save(tmp_path):
    def save(model, name="model", **options):
        tf.saved_model.save(model, str(tmp_path / name), **options)
        return tmp_path / name

    return save


def assert_converts(folder, feeds, expected, **flags):
    """`expected` has the outputs by name."""
    graph = canon.load(folder, **flags)
    assert canon.canonicalize(graph).complete
    assert (set(graph.inputs), set(graph.outputs)) == (set(feeds), set(expected))
    canon.save(graph, folder / "model.onnx")
    results = onnxruntime.InferenceSession(folder / "model.onnx").run(list(expected), feeds)
    for actual, wanted in zip(results, expected.values(), strict=True):
        np.testing.assert_allclose(actual, np.asarray(wanted), 1e-4, 1e-5, strict=True)


class Dense(tf.Module):
    def __init__(self):
        # Both variables are called "Variable".
        self.w, self.b, self.scale = variable(3, 3), variable(3), tf.constant(Y[0])

    @tf.function
    def __call__(self, x, training=False):
        y = (x @ self.w + self.b) * self.scale
        return -y if training else y


def test_a_module_computes_its_call_on_its_variables_and_constants(save):
    model = Dense()
    expected = {"output_0": model(X)}
    assert_converts(save(model), {"x": X}, expected)


CALLS = {
    "keywords": (
        lambda x, *, z, a: (x - 2 * z + 3 * a, x),
        (SPEC,),
        {"z": SPEC, "a": SPEC},
    ),
    "any keywords": (lambda **kw: kw["z"] - 2 * kw["a"], (), {"z": SPEC, "a": SPEC}),
    "any positionals": (lambda *xs: [xs[0] - 2 * xs[1]], (SPEC, SPEC), {}),
    "dict": (
        lambda batch: {"z": batch["z"] * 2, "a": batch["a"] - batch["z"]},
        ({"z": SPEC, "a": SPEC},),
        {},
    ),
    "ordered dict": (
        lambda batch: collections.OrderedDict(z=batch["z"] * 2, a=batch["a"] - batch["z"]),
        (collections.OrderedDict(z=SPEC, a=SPEC),),
        {},
    ),
    "named specs": (
        lambda xs: xs[0] - 2 * xs[1],
        ([tf.TensorSpec([None, 3], name="Right"), tf.TensorSpec([None, 3], name="left")],),
        {},
    ),
    "named tuple": (lambda p: Pair(p.first * 2, p.first - p.second), (Pair(SPEC, SPEC),), {}),
    "python values": (
        lambda n, x, how, mask, y: x * n - y if how == "less" else x,
        (3, SPEC, "less", None, SPEC),
        {},
    ),
    "capitals": (lambda X, Ys: X - 2 * Ys[0], (SPEC, [SPEC]), {}),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_trace_has_the_names_and_values_that_it_would_have_as_a_signature(save, name):
    python, arguments, keywords = CALLS[name]
    model = module(f=tf.function(python, autograph=False))
    trace = model.f.get_concrete_function(*arguments, **keywords)
    signed = tf.saved_model.load(str(save(model, "signed", signatures=trace)))
    signature = signed.signatures["serving_default"]
    feeds = dict(zip(signature.structured_input_signature[1], (X, Y, Z), strict=False))
    assert_converts(save(model), feeds, signature(**feeds))


def test_an_input_signature_keeps_its_names(save):
    specs = {"ids": tf.TensorSpec([None, 3], name="batch_ids"), "mask": SPEC}
    function = tf.function(lambda batch: batch["ids"] - 2 * batch["mask"], [specs])
    folder = save(module(child=module(f=function)))
    assert_converts(folder, {"batch_ids": X, "batch": Y}, {"output_0": X - 2 * Y})


def test_nested_results_are_named_by_their_paths(save):
    model = module(f=tf.function(lambda x: (x + 1, None, {"b": [x * 2, x * 3], "a": -x})))
    model.f(X)
    names = ["output_0", "output_2_a", "output_2_b_0", "output_2_b_1"]
    assert_converts(save(model), {"x": X}, dict(zip(names, [X + 1, -X, X * 2, X * 3], strict=True)))


def test_python_arguments_choose_among_traces(save):
    model = Dense()
    training, inference = model(X, training=True), model(X)
    folder = save(model)
    assert_converts(folder, {"x": X}, {"output_0": inference})
    assert_converts(folder, {"x": X}, {"output_0": training}, constants={"training": True})


def test_traces_for_several_shapes_are_listed(save):
    model = Dense()
    expected = {"[1, 3]": (X[:1], model(X[:1])), "[2, 3]": (X, model(X))}
    folder = save(model)
    with pytest.raises(CanonError, match="several traces") as error:
        canon.load(folder)
    for shape, (x, y) in expected.items():
        name = str(error.value).partition(f"' (x=float32{shape}")[0].rpartition("'")[2]
        assert_converts(folder, {"x": x}, {"output_0": y}, signature=name)


def test_functions_of_children_and_beside_signatures_are_chosen_by_name(save):
    first, second = Dense(), Dense()
    model = module(encoder=first, heads=[module(last=second)])
    first.owner = model  # A cycle.
    expected = {"encoder.__call__": first(X), "heads.0.last.__call__": second(X)}
    with pytest.raises(CanonError, match=r"'encoder\.__call__' .* or 'heads\.0\.last\.__call__'"):
        canon.load(save(model))
    signed = save(model, "signed", signatures=tf.function(lambda x: x + 1, [SPEC]))
    assert_converts(signed, {"x": X}, {"output_0": X + 1})
    for name, y in expected.items():
        assert_converts(signed, {"x": X}, {"output_0": y}, signature=name)


def test_a_concrete_function_with_a_loop_over_a_variable(save):
    w = variable(3, 3)

    @tf.function
    def repeat(x, n):
        for _ in tf.range(n):
            x = tf.tanh(x @ w)
        return x

    trace = repeat.get_concrete_function(SPEC, tf.TensorSpec([], tf.int32))
    feeds = {"x": X, "n": np.array(3, np.int32)}
    assert_converts(save(module(w=w, run=trace)), feeds, {"output_0": repeat(**feeds)})


def test_a_module_that_was_loaded_and_saved_again(save):
    model = Dense()
    expected = {"output_0": model(X)}
    loaded = tf.saved_model.load(str(save(model)))
    assert_converts(save(loaded, "again"), {"x": X}, expected)


def test_a_later_checkpoint_in_the_folder_is_matched_by_attribute(save):
    model = Dense()
    model(X)
    folder = save(model)
    later = module(a=variable(3), b=variable(3), w=variable(3, 3))
    tf.train.Checkpoint(later).write(str(folder / "variables/variables"))
    expected = tf.saved_model.load(str(folder))(X)
    assert not np.allclose(expected, model(X))
    assert_converts(folder, {"x": X}, {"output_0": expected})


def test_a_function_that_reads_an_optimizers_slot(save):
    w = variable(3)
    optimizer = importlib.import_module("tf_keras").optimizers.legacy.SGD(0.1, momentum=0.5)
    optimizer.apply_gradients([(tf.constant(Y[0]), w)])
    slot = optimizer.get_slot(w, "momentum")
    model = module(w=w, optimizer=optimizer, f=tf.function(lambda x: x * slot))
    expected = {"output_0": model.f(X)}
    assert_converts(save(model), {"x": X}, expected)


def test_a_function_that_was_never_traced_is_refused(save):
    with pytest.raises(CanonError, match=r"'__call__' was never traced.* input_signature"):
        canon.load(save(Dense()))
    with pytest.raises(CanonError, match="no signature and no traced function"):
        canon.load(save(module(w=variable(3)), "weights"))


def test_a_ragged_argument_is_refused(save):
    model = module(f=tf.function(lambda rows: rows.flat_values))
    model.f(tf.ragged.constant([[1.0], []]))
    with pytest.raises(CanonError, match="not all plain tensors"):
        canon.load(save(model))


def test_a_trace_finds_its_lookup_table(save):
    pairs = tf.lookup.KeyValueTensorInitializer(np.int64([1]), np.int64([2]))
    table = tf.lookup.StaticHashTable(pairs, -1)
    model = module(table=table, f=tf.function(lambda ids: table.lookup(ids)))
    model.f(np.int64([1]))
    assert_converts(save(model), {"ids": np.int64([1])}, {"output_0": np.int64([2])})


def keras_model(keras):
    layers = keras.layers
    stack = [layers.Dense(4), layers.BatchNormalization(), layers.Dropout(0.5), layers.GRU(2)]
    model = keras.Sequential([keras.Input([5, 3], name="steps"), *stack])
    model.compile("adam", "mse")
    model.train_on_batch(STEPS, X[:, :2])  # So that the statistics are not the initial ones.
    return model


@pytest.mark.parametrize("library", ["keras", "tf_keras"])
def test_a_keras_model_alone_and_within_a_module(save, library):
    model = keras_model(importlib.import_module(library))
    expected, folder = model(STEPS), save(model)
    signature = tf.saved_model.load(str(folder)).signatures["serving_default"]
    (x,), (y,) = signature.structured_input_signature[1], signature.structured_outputs
    assert_converts(folder, {x: STEPS}, {y: expected})
    wrapper = module(model=model, predict=tf.function(lambda x: model(x) + 1))
    wrapper.predict(STEPS)
    assert_converts(save(wrapper, "wrapper"), {"x": STEPS}, {"output_0": expected + 1})


def test_the_call_of_a_keras_2_model_is_the_one_for_inference(save):
    model = keras_model(importlib.import_module("tf_keras"))
    folder = save(module(model=model))
    with pytest.raises(CanonError, match=r"no default function; choose 'model\.__call__"):
        canon.load(folder)
    graph = canon.load(folder, signature="model.__call__")
    (actual,) = canon.evaluate(graph, dict.fromkeys(graph.inputs, STEPS))
    np.testing.assert_allclose(actual, model(STEPS), 1e-4, 1e-5)


def test_a_subclassed_keras_3_model_whose_variables_share_names(save):
    keras = importlib.import_module("keras")

    class Twice(keras.Model):
        def __init__(self):
            super().__init__()
            self.parts = [keras.layers.Dense(3, name="same") for _ in range(2)]

        def call(self, x):
            return self.parts[1](self.parts[0](x))

    model = Twice()
    expected = {"output_0": model(X)}
    assert_converts(save(model), {"inputs": X}, expected)


def test_the_advice_for_a_stateful_rnn_works(tmp_path):
    keras = importlib.import_module("keras")
    x, state = keras.Input([5, 3], 2, name="x"), keras.Input([4], 2, name="state")
    stateful = keras.Model(x, keras.layers.GRU(4, stateful=True)(x))
    stateful.export(tmp_path / "stateful", verbose=False)
    with pytest.raises(CanonError, match="stateful=False with initial_state and return_state=True"):
        canon.load(tmp_path / "stateful")
    advised = keras.Model(
        [x, state], keras.layers.GRU(4, return_state=True)(x, initial_state=state)
    )
    advised.set_weights(stateful.get_weights())
    advised.export(tmp_path / "advised", verbose=False)
    first, second = np.asarray(stateful(STEPS)), stateful(STEPS)
    expected = {"output_0": second, "output_1": second}
    assert_converts(tmp_path / "advised", {"x": STEPS, "state": first}, expected)


def test_the_advice_for_a_seed_works(tmp_path, save):
    keras = importlib.import_module("keras")

    def export(name, layer):
        x = keras.Input([3], name="x")
        keras.Model(x, layer(x)).export(tmp_path / name, verbose=False)
        return tmp_path / name

    class Noise(keras.layers.Dropout):
        def call(self, x):
            return super().call(x, training=True)

    generator = tf.random.Generator.from_seed(0)
    drawing = module(g=generator, f=tf.function(lambda x: x + generator.normal([3]), [SPEC]))
    for folder in (export("seeded", Noise(0.5)), save(drawing)):
        with pytest.raises(CanonError, match=r"seed .* training=False, or .* tf\.random\.uniform"):
            canon.load(folder)
    off = export("off", lambda x: keras.layers.Dropout(0.5)(x, training=False))
    assert_converts(off, {"x": X}, {"output_0": X})
    noisy = export("noisy", keras.layers.Lambda(lambda x: x + tf.random.uniform(tf.shape(x))))
    assert canon.canonicalize(canon.load(noisy)).complete
