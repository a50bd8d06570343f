"""The networks that the benchmarks convert, with seeded weights and inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import transformers as hf
from numpy.typing import NDArray

Array = NDArray[Any]
Feed = dict[str, Array]
Sizes = Mapping[str, int]

# The value of each dynamic dimension in each run.
RUNS: tuple[Sizes, ...] = (
    {"batch": 3, "sequence": 11, "target": 5},
    {"batch": 1, "sequence": 6, "target": 9},
)
VOCABULARY = 100


@dataclass(frozen=True)
class Input:
    """A model input. A str in `shape` names a dynamic dimension, a key of RUNS."""

    name: str
    shape: tuple[int | str, ...]
    dtype: str
    sample: Callable[[np.random.Generator, tuple[int, ...]], Array]

    def spec(self, sizes: Sizes) -> tf.TensorSpec:
        """The input's signature: dynamic in each named dimension that `sizes` lacks."""
        shape = [sizes.get(d) if isinstance(d, str) else d for d in self.shape]
        return tf.TensorSpec(shape, self.dtype, self.name)

    def draw(self, rng: np.random.Generator, sizes: Sizes) -> Array:
        return self.sample(rng, tuple(self.spec(sizes).shape)).astype(self.dtype)


def tokens(name: str, low: int = 3, high: int = VOCABULARY, length: str = "sequence") -> Input:
    return Input(
        name, ("batch", length), "int32", lambda rng, shape: rng.integers(low, high, shape)
    )


def padding_mask(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Rows that are true up to a random length, each with some padding after it."""
    batch, length = shape
    return np.arange(length) < rng.integers(2, length, (batch, 1))


def floats(name: str, *shape: int | str) -> Input:
    """Noise on a grid of 1/64, which compresses well, with a contrast of its own per example."""

    def sample(rng: np.random.Generator, full: tuple[int, ...]) -> Array:
        contrast = rng.uniform(0.7, 1.3, (full[0],) + (1,) * (len(full) - 1))
        return np.round(64 * contrast * rng.standard_normal(full)) / 64

    return Input(name, ("batch", *shape), "float32", sample)


INPUT_IDS = tokens("input_ids")
ATTENTION_MASK = Input("attention_mask", ("batch", "sequence"), "int32", padding_mask)
TOKEN_TYPE_IDS = tokens("token_type_ids", 0, 2)
DECODER_INPUT_IDS = tokens("decoder_input_ids", length="target")
POOLED = ("last_hidden_state", "pooler_output")
BERT_INPUTS = (INPUT_IDS, ATTENTION_MASK, TOKEN_TYPE_IDS)


@dataclass(frozen=True)
class Model:
    """A Keras 3, tf-keras or Transformers network, with the way to call it."""

    network: Any
    inputs: Sequence[Input]
    fields: Sequence[str] = ()  # The outputs to keep; for Transformers networks only.

    def __call__(self, *args: Any, training: bool = False) -> list[tf.Tensor]:
        if self.fields:
            named = {spec.name: arg for spec, arg in zip(self.inputs, args, strict=True)}
            result = self.network(**named, training=training)
            return [result[field] for field in self.fields]
        return list(tf.nest.flatten(self.network(*args, training=training)))

    def draw(self, rng: np.random.Generator, sizes: Sizes) -> Feed:
        return {spec.name: spec.draw(rng, sizes) for spec in self.inputs}


def random_weight(
    rng: np.random.Generator, name: str, shape: tuple[int, ...], gain: float
) -> Array:
    """A value for one trainable weight that keeps activations near unit scale."""
    leaf = name.split("/")[-1].split(":")[0]
    if leaf.endswith(("bias", "beta")):
        return rng.normal(0, 0.2 * gain, shape)
    if len(shape) < 2:  # The scale of a normalization or of a residual branch.
        return 1 + rng.uniform(-0.3 * gain, 0.3 * gain, shape)
    if "embed" in name and "kernel" not in leaf:
        return rng.normal(0, 0.5, shape)
    depthwise = len(shape) == 4 and shape[-1] == 1
    fan_in = math.prod(shape[:2] if depthwise else shape[:-1])
    return rng.normal(0, gain / math.sqrt(fan_in), shape)


def randomised(model: Model, gain: float = 1.0) -> Model:
    """Give `model` seeded weights with no zero bias, unit scale or default statistic left.

    Very deep networks need a `gain` under 1, or they forget their input. Batch normalization
    gets the statistics of a random batch, perturbed, for the same reason.
    """
    rng = np.random.default_rng(0)
    batch = list(model.draw(rng, {**RUNS[0], "batch": 8}).values())
    if not model.network.built:
        model(*map(tf.constant, batch))
    for weight in model.network.trainable_weights:
        name = getattr(weight, "path", weight.name)
        weight.assign(random_weight(rng, name, tuple(weight.shape), gain).astype("float32"))

    norms = [layer for layer in model.network._flatten_layers() if hasattr(layer, "moving_mean")]
    if norms:
        for norm in norms:
            norm.momentum = 0.0
        model(*map(tf.constant, batch), training=True)
    for norm in norms:
        mean, variance = norm.moving_mean.numpy(), norm.moving_variance.numpy()
        variance = (variance + 0.1 * variance.mean()) * rng.uniform(0.8, 1.2, variance.shape)
        mean = mean + np.sqrt(variance) * rng.normal(0, 0.1, mean.shape)
        norm.moving_mean.assign(mean.astype("float32"))
        norm.moving_variance.assign(variance.astype("float32"))
    return model


def bert(layers: int = 2, hidden: int = 32, gain: float = 1.0) -> Model:
    # The default epsilon of 1e-12 sends layer normalization through tf.nn.moments.
    config = hf.BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=hidden,
        num_hidden_layers=layers,
        num_attention_heads=hidden // 8,
        intermediate_size=2 * hidden,
        max_position_embeddings=64,
    )
    return randomised(Model(hf.TFBertModel(config), BERT_INPUTS, POOLED), gain)


def bert_base() -> Model:
    """The sizes of bert-base-uncased. Time and memory do not depend on the weights' values."""
    return randomised(Model(hf.TFBertModel(hf.BertConfig()), BERT_INPUTS, POOLED))


def gpt2() -> Model:
    config = hf.GPT2Config(
        vocab_size=VOCABULARY, n_positions=64, n_embd=32, n_layer=2, n_head=4, use_cache=False
    )
    return randomised(Model(hf.TFGPT2LMHeadModel(config), [INPUT_IDS, ATTENTION_MASK], ["logits"]))


def t5() -> Model:
    # Few buckets, so that short sequences reach the logarithmic ones.
    config = hf.T5Config(
        vocab_size=VOCABULARY,
        d_model=32,
        d_kv=8,
        d_ff=64,
        num_layers=2,
        num_heads=4,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=20,
        use_cache=False,
    )
    inputs = [INPUT_IDS, ATTENTION_MASK, DECODER_INPUT_IDS]
    fields = ["logits", "encoder_last_hidden_state"]
    return randomised(Model(hf.TFT5ForConditionalGeneration(config), inputs, fields))


def resnet_narrow() -> Model:
    config = hf.ResNetConfig(embedding_size=16, hidden_sizes=[16, 32, 64, 96], depths=[2, 2, 2, 2])
    return randomised(Model(hf.TFResNetModel(config), [floats("pixel_values", 3, 64, 64)], POOLED))


def mobilenet_v2() -> Model:
    network = keras.applications.MobileNetV2(
        (96, 96, 3), alpha=0.35, weights=None, classes=50, classifier_activation=None
    )
    return randomised(Model(network, [floats("image", 96, 96, 3)]))


def unet() -> Model:
    layers = keras.layers

    def block(x: Any, filters: int, **options: Any) -> Any:
        x = layers.Conv2D(filters, 3, padding="same", **options)(x)
        return layers.LeakyReLU(0.1)(layers.BatchNormalization()(x))

    image = keras.Input((24, 32, 3))
    full = block(image, 8)
    half = block(layers.MaxPooling2D()(full), 12)
    quarter = block(half, 16, strides=2)
    x = block(layers.AveragePooling2D(2)(quarter), 16, dilation_rate=2)
    x = block(layers.Concatenate()([layers.UpSampling2D()(x), quarter]), 16, dilation_rate=3)
    x = layers.Conv2DTranspose(12, 3, strides=2, padding="same", activation="elu")(x)
    x = block(layers.Concatenate()([x, half]), 12)
    x = layers.UpSampling2D(interpolation="bilinear")(x)
    logits = layers.Conv2D(4, 1)(block(layers.Concatenate()([x, full]), 8))
    return randomised(Model(keras.Model(image, logits), [floats("image", 24, 32, 3)]))


def recurrent(cell: str) -> Model:
    """An embedding, a bidirectional layer and a plain one of Keras's "LSTM" or "GRU"."""
    kind, ids = getattr(keras.layers, cell), keras.Input([None], dtype="int32")
    embedded = keras.layers.Embedding(VOCABULARY, 16)(ids)
    steps = keras.layers.Bidirectional(kind(24, return_sequences=True))(embedded)
    logits = keras.layers.Dense(4)(kind(24)(steps))
    return randomised(Model(keras.Model(ids, logits), [INPUT_IDS]))
