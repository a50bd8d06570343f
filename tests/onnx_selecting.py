"""Finds graphs on which a selection of the exporter fires, with the checker's guided search.

Each selection is wrapped as a rule that declines where it does, and else changes nothing.
"""

import contextlib
import itertools
from unittest import mock

import numpy as np

from canon import Rule, const, ops
from canon.formats.onnx import select
from canon.formats.onnx.emit.builder import Builder
from canon.formats.onnx.emit.scope import SELECTIONS, Scope
from canon.formats.onnx.program import Wire
from canon.formats.onnx.select.activations import half_log_softmax
from canon.testing.generate import vocabulary
from canon.testing.generate.choices import Choices
from canon.testing.search import guided
from canon_passes.lowering.normalization import log_softmax
from canon_passes.support.examples import example

OPSET = 24
PATTERNS = {}
for _matcher, _selection in itertools.chain(*SELECTIONS.values()):
    PATTERNS.setdefault(_selection, {})[_matcher.pattern] = None


def _weights(*shape):
    return const(np.random.default_rng(0).normal(size=shape), "float32")


def _band(x):
    steps = ops.Iota(const([3]))
    return ops.reshape(steps, [3, 1]) < ops.reshape(steps, [1, 3])


def _signed(x, shape):
    indices = ops.reshape(ops.ArgMax(x, axis=0), shape) - 3
    return ops.Select(indices < 0, indices + 3, indices)


def _pixels(x):
    cells = ops.Transpose(ops.reshape(x, [2, 3, 2, 2, 3, 2]), perm=[0, 3, 5, 1, 2, 4])
    return ops.reshape(cells, [2, 12, 2, 3])


def _padded_average(x):
    padded = ops.Pad(x, const([0, 0, 1, 0]), const([0, 0, 1, 1]), const(0, "float32"))
    return ops.AvgPool(padded, window=[3, 2], strides=[1, 2], pads=[(0, 0), (0, 0)])


def _halves(x):
    return ops.slice_axis(x, 0, 0, 2) + ops.slice_axis(x, 0, 2, 4)


def _loss(x):
    picked = ops.GatherNd(x, const([[0, 1], [1, 0], [2, 3]]))
    return ops.ReduceSum(picked * _weights(3), axes=[0])


def _half_log_softmax(x):
    half = ops.cast(x, "float16")
    return ops.cast(log_softmax(ops.cast(half, "float32")), "float16")


def _rows(cells):
    """Rows that take `cells` along the second axis."""
    return np.stack(np.broadcast_arrays(np.arange(len(cells))[:, None], cells), -1)


def _dilated_pool(x):
    cells = ops.Gather(x, np.array([0, 2, 4, 2, 4]), axis=3)
    return ops.AvgPool(cells, window=[2, 3], strides=[1, 3], pads=[(1, 0), (0, 1)])


def _cropped_and_padded(x):
    return ops.Pad(ops.slice_axis(x, 0, 1, 4), const([0, 1]), const([2, 0]), const(3, "float32"))


IMAGE = [2, 3, 4, 6]
# A function and the shapes of its inputs, for those that look far beyond their patterns.
EXAMPLES = {
    "batch_norm": (lambda x: x * _weights(1, 3, 1, 1) + _weights(1, 3, 1, 1), IMAGE),
    "transposed_gemm": (lambda x, w: x @ ops.Transpose(w, perm=[1, 0]), [2, 3], [4, 3]),
    "average_with_padding": (_padded_average, IMAGE),
    "likelihood_loss": (_loss, [3, 4]),
    "half_log_softmax": (_half_log_softmax, [3, 4]),
    "split": (_halves, [4, 3]),
    "upsample": (lambda x: ops.Gather(x, np.arange(6).repeat(2), axis=3), IMAGE),
    "mirror": (lambda x: ops.Gather(x, np.array([1, 0, 1, 2, 3, 2]), axis=2), IMAGE),
    "resize_nearest": (lambda x: ops.Gather(x, np.array([0, 0, 1, 2, 2, 3]), axis=2), IMAGE),
    "pad_with_cells": (lambda x: ops.Gather(x, np.array([3, 0, 1, 2, 3, 0]), axis=2), IMAGE),
    "slice_backwards": (lambda x: ops.slice_axis(ops.Reverse(x, axes=[3]), 3, 1, 6, 2), IMAGE),
    "crop_and_pad": (_cropped_and_padded, [4, 3]),
    "dilated_pool": (_dilated_pool, IMAGE),
    "reverse_sequences": (lambda x: ops.GatherNd(x, _rows([[1, 0, 2], [2, 1, 0]])), [2, 3, 2]),
    "gather_elements": (lambda x: ops.GatherNd(x, _rows([[1, 1], [2, 0]])), [2, 3]),
    "scatter_elements": (lambda x, y: ops.ScatterNd(x, _rows([[1], [2]]), y), [2, 3], [2, 1]),
    "shuffle_pixels": (_pixels, IMAGE),
    "triangle": (lambda x: ops.Select(_band(x), x, 0), [3, 3]),
    "other_triangle": (lambda x: ops.Select(_band(x), 0, x), [3, 3]),
    "last_extreme": (lambda x: 2 - ops.ArgMax(ops.Reverse(x, axes=[0]), axis=0), [3, 4]),
    "gather_signed": (lambda x: ops.Gather(x, _signed(x, [2]), axis=0), [3, 2]),
    "gather_signed_rows": (lambda x: ops.GatherNd(x, _signed(x, [2, 1])), [3, 2]),
    "scatter_signed_rows": (lambda x, y: ops.ScatterNd(x, _signed(x, [1, 1]), y), [3], [1]),
    "celu": (lambda x: ops.Select(x > 0, x, ops.Expm1(x * 0.5) * 2), [3, 4]),
    "shrink": (lambda x: ops.Select(x < -0.5, x + 1, ops.Select(x > 0.5, x + -1, 0)), [3, 4]),
    "mean_of_operands": (lambda x, y, z: (x + y + z) / 3, [3], [3], [3]),
    "slice_unclamped": (
        lambda x, y: ops.Slice(x, const([0]), ops.Min(ops.size(y, 0), ops.size(x, 0)), axis=0),
        ["n", 2],
        ["m"],
    ),
}


def as_rule(selection, examples):
    names = selection.__code__.co_varnames[1 : selection.__code__.co_argcount]

    def attempt(root, *arguments):
        graph = root.node.graph
        values = [value for node in graph.ordered() for value in node.results] if graph else []
        if not values or any(value.pending for value in values):
            return None
        scope = Scope(OPSET)
        scope.node = root.node
        scope.wires = {x: Wire(x.dtype) for x in values if not isinstance(x.op, ops.Const)}
        if selection(scope, *arguments) is None:
            return None
        same = root.op(*root.operands)
        return ops.Select(const(True), same, same)

    # A rule takes its variables by name.
    parameters = "".join(f", {name}=None" for name in names if name != "root")
    scope = {"attempt": attempt, "__name__": __name__}
    exec(f"def wrapper(root{parameters}): return attempt(root, {', '.join(names)})", scope)
    return Rule(selection.__name__, tuple(PATTERNS[selection]), scope["wrapper"], True, examples)


def restoring(selection):
    """A context in which a selection that only restores what the source file had, does so."""
    restores = selection.__module__.endswith(("formulas", "cells", "elements", "losses"))
    if "had" in selection.__code__.co_names and (restores or selection is half_log_softmax):
        # A file with a GlobalLpPool does not run at this opset, and that would take the sums.
        return mock.patch.object(Builder, "had", lambda _, *kinds: "GlobalLpPool" not in kinds)
    return contextlib.nullcontext()


def firing_cases(selection, count):
    """Cases on which `selection` fires, from a search for `count` that could show a fault."""
    usual, examples = vocabulary.is_library, ()
    if selection.__name__ in EXAMPLES:
        examples = (example(*EXAMPLES[selection.__name__]),)

    def is_library(module):
        return usual(module) and not (module or "").startswith(select.__name__)

    with mock.patch.object(vocabulary, "is_library", is_library):
        search = guided.Search(as_rule(selection, examples), count, 0)
    with mock.patch.object(guided, "_REFILLS", 0):  # The corpus keeps whole cases only.
        search.run()
    assert search.failure is None, search.failure[0].message
    assert search.coverage.counted >= count, search.reasons.most_common(3)
    return [search.plan(Choices(None, entry.tape)) for entry in search.corpus.fired]
