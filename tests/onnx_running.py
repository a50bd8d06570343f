"""Exports graphs, checks the files, and runs them in ONNX Runtime.

Every run is made twice: with the runtime's optimizer off, and in a default session.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import canon

# How far a fused kernel may be from the plain ones, relative to the largest element.
FUSION_ERROR = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-11}


def exported(graph, opset=None):
    """The model that `graph` is written as, checked in full, and the warnings given."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        canon.save(graph, path := Path(folder, "model.onnx"), opset=opset)
        model = onnx.load(path)
    # The checker wants a rank on every input and output.
    if all(value.ranked for value in (*graph.inputs.values(), *graph.outputs.values())):
        onnx.checker.check_model(model, full_check=True)
    return model, [str(warning.message) for warning in caught]


def session(model, optimize, threads=1):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run_both(model, feeds, threads=1):
    """The outputs of `model` with the optimizer off, and those in a default session."""
    feeds = {name: np.array(feed, order="C") for name, feed in feeds.items()}
    both = [session(model, optimize, threads).run(None, feeds) for optimize in (False, True)]
    for results in both:
        assert_declared_shapes(model, feeds, results)
    return both


def run(model, feeds, threads=1):
    """The outputs of `model` in a default session, which must not differ with the optimizer off."""
    plain, default = run_both(model, feeds, threads)
    for got, want in zip(default, plain, strict=True):
        if (error := FUSION_ERROR.get(want.dtype.name)) is None:
            np.testing.assert_array_equal(got, want, strict=True)
        else:
            largest = float(np.abs(want[np.isfinite(want)]).max(initial=1))
            np.testing.assert_allclose(got, want, 0, error * largest, strict=True)
    return default


def assert_declared_shapes(model, feeds, results):
    sizes = {}
    ends = [(info, feeds[info.name]) for info in model.graph.input]
    for info, array in ends + list(zip(model.graph.output, results, strict=True)):
        if info.type.tensor_type.HasField("shape"):
            for dim, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=True):
                declared = sizes.setdefault(dim.dim_param, size) if dim.dim_param else dim.dim_value
                assert declared == size, f"{info.name} has shape {array.shape}"


def kinds(model):
    return [node.op_type for node in model.graph.node]


def graph_of(function, *arrays, dynamic=False):
    """The graph that `function` builds on an input for each array, and its feeds."""
    feeds = {f"x{k}": np.asarray(array) for k, array in enumerate(arrays)}
    inputs = [
        canon.placeholder(name, array.dtype, [None] * array.ndim if dynamic else array.shape)
        for name, array in feeds.items()
    ]
    results = function(*inputs)
    results = results if isinstance(results, tuple | list) else [results]
    return canon.Graph(inputs, {f"y{k}": result for k, result in enumerate(results)}), feeds
