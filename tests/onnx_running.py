"""Exports graphs, checks the files, and runs them in ONNX Runtime."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import canon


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


def session(model, optimize=False, threads=1):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run(model, feeds, **options):
    """The outputs of `model`, whose declared shapes are checked against them."""
    feeds = {name: np.array(feed, order="C") for name, feed in feeds.items()}
    results = session(model, **options).run(None, feeds)
    sizes = {}
    ends = [(info, feeds[info.name]) for info in model.graph.input]
    for info, array in ends + list(zip(model.graph.output, results, strict=True)):
        if info.type.tensor_type.HasField("shape"):
            for dim, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=True):
                declared = sizes.setdefault(dim.dim_param, size) if dim.dim_param else dim.dim_value
                assert declared == size, f"{info.name} has shape {array.shape}"
    return results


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
