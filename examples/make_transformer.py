"""Makes transformer.pb, a small BERT-like encoder, and records what TensorFlow computes for it.

Only this script needs TensorFlow: pip install ".[tensorflow]".
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.compat.v2.nn import gelu

VOCABULARY, POSITIONS, WIDTH, HEADS, LAYERS = 50, 32, 16, 2, 2
RANDOM = np.random.default_rng(0)


def weight(name: str, *shape: int, mean: float = 0.0) -> Any:
    return tf.constant(RANDOM.normal(mean, 0.3, shape), tf.float32, name=name)


def dense(x: Any, width: int, name: str) -> Any:
    with tf.name_scope(name):
        product = tf.tensordot(x, weight("kernel", x.shape[-1], width), 1)
        return tf.nn.bias_add(product, weight("bias", width))


def layer_norm(x: Any, name: str) -> Any:
    with tf.name_scope(name):
        mean = tf.reduce_mean(x, -1, keepdims=True)
        variance = tf.reduce_mean(tf.math.squared_difference(x, mean), -1, keepdims=True)
        scale, bias = weight("gamma", WIDTH, mean=1.0), weight("beta", WIDTH)
        return tf.nn.batch_normalization(x, mean, variance, bias, scale, 1e-12)


def attention(x: Any, penalty: Any) -> Any:
    batch, length = tf.shape(x)[0], tf.shape(x)[1]

    def heads(name: str) -> Any:
        split = tf.reshape(dense(x, WIDTH, name), [batch, length, HEADS, WIDTH // HEADS])
        return tf.transpose(split, [0, 2, 1, 3])

    scores = tf.matmul(heads("query"), heads("key"), transpose_b=True) / (WIDTH // HEADS) ** 0.5
    mixed = tf.matmul(tf.nn.softmax(scores + penalty), heads("value"))
    joined = tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [batch, length, WIDTH])
    return dense(joined, WIDTH, "output")


def encoder() -> Any:
    ids = tf.placeholder(tf.int32, [None, None], "ids")
    mask = tf.placeholder(tf.int32, [None, None], "mask")
    with tf.name_scope("embeddings"):
        x = tf.gather(weight("words", VOCABULARY, WIDTH), ids)
        x += tf.gather(weight("positions", POSITIONS, WIDTH), tf.range(tf.shape(ids)[1]))
        penalty = (1.0 - tf.cast(mask[:, None, None, :], tf.float32)) * -10000.0
    for layer in range(LAYERS):
        with tf.name_scope(f"layer_{layer}"):
            x = layer_norm(x + attention(x, penalty), "attention_norm")
            wide = gelu(dense(x, 2 * WIDTH, "up"))
            x = layer_norm(x + dense(wide, WIDTH, "down"), "output_norm")
    return tf.identity(x, "hidden")


def main() -> None:
    with tf.Graph().as_default() as graph, tf.Session() as session:
        hidden = encoder()
        ids = RANDOM.integers(0, VOCABULARY, (3, 7), np.int32)
        mask = (np.arange(7) < [[7], [5], [2]]).astype(np.int32)
        result = session.run(hidden, {"ids:0": ids, "mask:0": mask})
    path = Path(__file__).with_name("transformer.pb")
    path.write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
    np.savez(path.with_suffix(".npz"), ids=ids, mask=mask, hidden=result)


if __name__ == "__main__":
    main()
