"""Converts each SavedModel with a plain `canon opt`, and compares ONNX Runtime with TensorFlow.

    python tests/tensorflow/compare_saved_models.py FOLDER...

Each model needs a `serving_default` signature, or else a `__call__` with one trace.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import tensorflow as tf


def entry_point(model):
    """The function that canon should choose, and the specs of its arguments by name."""
    if "serving_default" in model.signatures:
        function = model.signatures["serving_default"]
    else:
        (function,) = model.__call__.concrete_functions
    return function, {s.name: s for s in tf.nest.flatten(function.structured_input_signature)}


def compare(folder):
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch, "model.onnx")
        command = Path(sys.executable).with_name("canon")
        subprocess.run([command, "opt", folder, "-o", converted], check=True)
        session = onnxruntime.InferenceSession(converted)
    model = tf.saved_model.load(folder)
    function, specs = entry_point(model)
    assert {value.name for value in session.get_inputs()} == set(specs), "the inputs differ"
    rng = np.random.default_rng(0)
    feeds = {
        name: rng.normal(size=[size or 2 for size in spec.shape]).astype(spec.dtype.as_numpy_dtype)
        for name, spec in specs.items()
    }
    expected = tf.nest.flatten(function(**{name: tf.constant(x) for name, x in feeds.items()}))
    for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
        np.testing.assert_allclose(actual, wanted.numpy(), 1e-4, 1e-5, strict=True)
    print(f"{folder} agrees with TensorFlow")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        compare(argument)
