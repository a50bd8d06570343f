"""Lowers a graph of a few TensorFlow ops, for tests of what a lowering gives."""

import numpy as np

import canon
from canon import ops


def ints(values):
    return canon.const(values, np.int32)


def lower(result):
    """The canonical graph whose output "y" is `result`."""
    inputs, stack = {}, [result]
    while stack:
        value = stack.pop()
        stack += value.operands
        if isinstance(value.op, ops.Input):
            inputs[value] = None
    graph = canon.Graph(inputs, {"y": result})
    report = canon.canonicalize(graph)
    assert report.complete, report
    return graph


def facts(graph):
    return repr(graph.outputs["y"].facts)


def kinds(graph):
    """The names of the ops that compute something, in alphabetical order."""
    return sorted({node.kind for node in graph} - {"Input", "Output", "Const"})


def run(graph, **feeds):
    typed = {name: np.asarray(feeds[name], value.dtype) for name, value in graph.inputs.items()}
    return canon.evaluate(graph, typed)[0]
