"""SavedModels as TensorFlow really writes them, against what TensorFlow computes."""

import numpy as np
import pytest
import tensorflow as tf

import canon

v1 = tf.compat.v1
RNG = np.random.default_rng(0)
X = RNG.normal(size=(3, 4)).astype(np.float32)
SPEC = tf.TensorSpec([None, 4], name="x")


def weights(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def assert_agrees(graph, feeds, expected):
    for _ in ("as loaded", "canonical"):
        for actual, wanted in zip(canon.evaluate(graph, feeds), expected, strict=True):
            np.testing.assert_allclose(actual, np.asarray(wanted), 1e-4, 1e-4, strict=True)
        assert canon.canonicalize(graph).complete


class Model(tf.Module):
    def __init__(self):
        self.w, self.table = tf.Variable(weights(4, 300)), tf.Variable(weights(300, 2))
        self.steps, self.on = tf.Variable(3), tf.Variable(True)
        self.half = tf.Variable(np.float16([1, 2]))

    @tf.function(input_signature=[SPEC])
    def project(self, x):
        return {"y": x @ self.w @ self.table, "half": self.half * 2}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32, "ids")])
    def embed(self, ids):
        top = tf.math.top_k(tf.gather(self.table, ids), 1)
        return {"indices": top.indices, "values": top.values}

    @tf.function(input_signature=[SPEC])
    def loop(self, x):
        for _ in tf.range(self.steps):
            x = tf.tanh(x + self.w[0, :4]) if self.on else x
        return {"y": x}

    @tf.function(input_signature=[SPEC])
    def count(self, x):
        self.steps.assign_add(1)
        return {"y": x}

    @tf.function(input_signature=[SPEC, tf.TensorSpec([], tf.bool, "training")])
    def train(self, x, training):
        if training:
            self.w.assign(self.w * 2)
        return {"y": x @ self.w}


@pytest.fixture(scope="module", params=["whole", "sliced over shards"])
def saved(request, tmp_path_factory):
    model, folder = Model(), tmp_path_factory.mktemp("model")
    policy = tf.train.experimental.MaxShardSizePolicy(1000) if request.param != "whole" else None
    signatures = {n: getattr(model, n) for n in ("project", "embed", "loop", "count", "train")}
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(model, str(folder), signatures, options)
    assert (len(list(folder.glob("variables/*.data-*"))) > 1) == bool(policy)
    return model, folder


@pytest.mark.parametrize(
    ("signature", "feeds"),
    [("project", {"x": X}), ("embed", {"ids": np.int32([299, 0])}), ("loop", {"x": X})],
)
def test_each_signature_computes_what_tensorflow_does(saved, signature, feeds):
    model, folder = saved
    expected = getattr(model, signature)(**feeds)
    graph = canon.load(folder, signature=signature)
    assert_agrees(graph, feeds, [expected[key] for key in graph.outputs])


def test_a_signature_that_writes_is_refused_unless_its_flag_is_bound(saved):
    model, folder = saved
    for signature in ("count", "train"):
        with pytest.raises(canon.CanonError, match=r"Assign.* writes to variable 'Variable"):
            canon.load(folder, signature=signature)
    graph = canon.load(folder, signature="train", constants={"training": False})
    assert_agrees(graph, {"x": X}, [model.train(X, False)["y"]])


def test_a_model_that_was_loaded_and_saved_again(saved, tmp_path):
    model, folder = saved
    loaded = tf.saved_model.load(str(folder))
    tf.saved_model.save(loaded, str(tmp_path), loaded.signatures["project"])
    assert_agrees(canon.load(tmp_path, outputs=["y"]), {"x": X}, [model.project(X)["y"]])


def test_an_index_of_many_blocks(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        parts = [v1.get_variable(f"{k}{'n' * 9000}", initializer=weights(4)) for k in range(40)]
        x = v1.placeholder(tf.float32, [None, 4])
        y = x * tf.add_n(parts)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y})
        expected = session.run(y, {x: X})
    assert (tmp_path / "model/variables/variables.index").stat().st_size > 2**18
    assert_agrees(canon.load(tmp_path / "model"), {"x": X}, [expected])


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("as_text", [False, True])
def test_tensorflow_1_with_partitions_an_optimizer_and_two_graphs(tmp_path, resource, as_text):
    builder = v1.saved_model.Builder(str(tmp_path / "model"))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4], "features")
        initial = v1.random_normal_initializer(seed=0)
        partitioner = v1.fixed_size_partitioner(3, axis=1)
        with v1.variable_scope("layer", use_resource=resource):
            w = v1.get_variable("w", [4, 200], initializer=initial, partitioner=partitioner)
            b = v1.get_variable("b", initializer=weights(200))
        y = tf.nn.relu(x @ w + b)
        step = v1.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(y))
        session.run(v1.global_variables_initializer())
        session.run(step, {x: X})
        expected = session.run(y, {x: X})
        predict = v1.saved_model.predict_signature_def
        builder.add_meta_graph_and_variables(
            session, ["train"], {"a": predict({"x": x}, {"y": -y})}
        )
        builder.add_meta_graph(["serve"], {"serving_default": predict({"x": x}, {"y": y})})
    builder.save(as_text)
    assert_agrees(canon.load(tmp_path / "model"), {"x": X}, [expected])
    assert_agrees(canon.load(tmp_path / "model", tags=["train"]), {"x": X}, [-expected])
