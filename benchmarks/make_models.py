"""Freezes the networks as GraphDefs, and records what TensorFlow computes for them.

    python make_models.py FOLDER [NAME...]

FOLDER/index.json lists them. Each .npz has "R/in/NAME" and "R/out/K" for run R and output K.
A model that is already there is kept.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import networks
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

MODELS: dict[str, Callable[[], networks.Model]] = {
    "bert_tiny": networks.bert,
    "bert_8k": partial(networks.bert, layers=33, hidden=16, gain=0.5),
    "bert_24k": partial(networks.bert, layers=99, hidden=16, gain=0.5),
    "bert_80k": partial(networks.bert, layers=330, hidden=16, gain=0.5),
    "bert_base": networks.bert_base,
    "gpt2_tiny": networks.gpt2,
    "t5_tiny": networks.t5,
    "mobilenet_v2": networks.mobilenet_v2,
    "resnet_narrow": networks.resnet_narrow,
    "unet": networks.unet,
    "lstm": partial(networks.recurrent, "LSTM"),
    "gru": partial(networks.recurrent, "GRU"),
}


def earlier_moments(x: tf.Tensor, axes: Sequence[int], keepdims: bool) -> tuple[tf.Tensor, ...]:
    """The nodes that tf.nn.moments left in graphs exported by earlier TensorFlow releases.

    Those hold a SquaredDifference, where TensorFlow 2.22 writes Sub, Square and Maximum.
    """
    assert keepdims, "layer normalization always keeps dimensions"
    with tf.name_scope("moments"):
        mean = tf.reduce_mean(x, axes, keepdims=True, name="mean")
        squares = tf.math.squared_difference(x, tf.stop_gradient(mean))
        return mean, tf.reduce_mean(squares, axes, keepdims=True, name="variance")


def write(name: str, folder: Path) -> dict[str, Any]:
    """Write one model and its data, and return its entry for the index."""
    model = MODELS[name]()
    moments = earlier_moments if name.startswith("bert") else tf.nn.moments
    with mock.patch.object(tf.compat.v2.nn, "moments", moments):
        signature = [spec.spec({}) for spec in model.inputs]
        traced = tf.function(lambda *args: model(*args)).get_concrete_function(*signature)
    frozen = convert_variables_to_constants_v2(
        traced, lower_control_flow=False, aggressive_inlining=True
    )
    graph = frozen.graph.as_graph_def()
    for node in graph.node:
        node.attr.pop("_output_shapes", None)
    (folder / f"{name}.pb").write_bytes(graph.SerializeToString(deterministic=True))

    rng = np.random.default_rng(1)
    arrays: dict[str, Any] = {}
    for run, sizes in enumerate(networks.RUNS):
        feed = model.draw(rng, sizes)
        results = model(*map(tf.constant, feed.values()))
        arrays |= {f"{run}/in/{key}": value for key, value in feed.items()}
        arrays |= {f"{run}/out/{k}": value.numpy() for k, value in enumerate(results)}
    np.savez_compressed(folder / f"{name}.npz", **arrays)
    return {
        "name": name,
        "model": f"{name}.pb",
        "data": f"{name}.npz",
        "outputs": [tensor.name for tensor in frozen.outputs],
        "runs": len(networks.RUNS),
        "rtol": 1e-4,
        "atol": 1e-4,
        "tags": ["large"] if name in ("bert_24k", "bert_80k", "bert_base") else [],
    }


def main(folder: Path, names: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    index = folder / "index.json"
    entries = {e["name"]: e for e in json.loads(index.read_text())} if index.exists() else {}
    for name in names or MODELS:
        if name not in entries:
            entries[name] = write(name, folder)
            index.write_text(json.dumps(list(entries.values()), indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
