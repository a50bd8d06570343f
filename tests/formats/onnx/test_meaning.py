"""ONNX Runtime gives what numpy gives, on generated uses of each op and of each selection.

CANON_EXAMPLES multiplies the number of cases, for a longer campaign.
"""

import os
import random
import re

import numpy as np
import onnx_selecting
import pytest
from onnx_running import exported, run_both
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

from canon import ops
from canon.formats.onnx import select  # noqa: F401  Importing it registers the selections.
from canon.formats.onnx.emit.scope import SELECTIONS
from canon.ops._layer import LAYERS
from canon.testing._program import Program, undefined
from canon.testing.generate.choices import Choices, Rejected
from canon.testing.generate.plans import graph_plan
from canon.testing.generate.vocabulary import Vocabulary, canonical_kinds
from canon.testing.judge.comparison import Comparison
from canon.text import dumps

SCALE = int(os.environ.get("CANON_EXAMPLES", 1))
OPSETS = [11, 20, 13, 17, 12, 28, 14, 21, 11, 18, 15, 27, 16, 19]
KINDS = [kind for kind in canonical_kinds() if kind is not ops.Random]
PATTERNS = {}
for selections in SELECTIONS.values():
    for matcher, function in selections:
        PATTERNS.setdefault(function.__name__, {})[matcher.pattern] = None


def outside_the_promise(node, arrays):
    """The corners that docs/onnx.md lists, and those where the op itself promises nothing."""
    operands = [arrays[operand] for operand in node.operands]
    if isinstance(node.op, ops.MaxPool) and operands[0].dtype.name in ("float32", "float16"):
        return not (operands[0] > -np.inf).all() or not arrays[node.results[0]].size
    if isinstance(node.op, ops.Resize | ops.CubicResize):
        return not np.isfinite(operands[0]).all()
    if isinstance(node.op, ops.Layer):  # See docs/layers.md.
        return not all(x.size and np.isfinite(x).all() for x in operands[:3])
    return undefined(node.op, operands)


def runs(plan, count, opsets):
    """For `count` cases: the program, its feeds, numpy's values and each session's outputs."""
    ran = 0
    for seed in range(20 * count * SCALE):
        try:
            case = plan(Choices(random.Random(seed).randrange, {}))
        except Rejected:
            continue
        program, feeds = Program(case.graph), case.feeds[0]
        arrays = program.run(feeds)
        if any(value.pending for value in arrays):
            continue
        if any(outside_the_promise(node, arrays) for node in program.nodes):
            continue
        model, warned = exported(case.graph, opsets[seed % len(opsets)])
        try:
            both = run_both(model, feeds)
        except NoKernel:
            kernels = [warning for warning in warned if "onnx.checker" not in warning]
            assert kernels and all(re.search("no float64 kernel|past opset", w) for w in kernels)
            continue
        for results in both:
            yield program, feeds, arrays, dict(zip(program.outputs.values(), results, strict=True))
        if (ran := ran + 1) == count * SCALE:
            return
    raise AssertionError(f"only {ran} cases ran")


def check(plan, count, opsets=OPSETS):
    for program, feeds, arrays, results in runs(plan, count, opsets):
        # ONNX Runtime's Sigmoid, Gelu and Elu have a small absolute error, not a relative one.
        scale = any(isinstance(n.op, ops.Sigmoid | ops.Gelu | ops.Select) for n in program.nodes)
        comparison = Comparison(program, program, approximate=True)
        fault = comparison.difference(feeds, (arrays, arrays | results), float(scale))
        assert fault is None, f"{fault}\n{dumps(program.graph)}\n{feeds}\n{results}"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_each_op_keeps_its_meaning(kind):
    check(graph_plan([kind], lengths=[1]), 6 if issubclass(kind, ops.Unary) else 15)


@pytest.mark.parametrize("name", PATTERNS)
def test_each_selection_keeps_the_meaning_of_its_patterns(name):
    numbers = Vocabulary((0.0, 1.0, 0.2, 0.5, 6.0, -1.0))
    check(graph_plan([ops.Neg], list(PATTERNS[name]), numbers, lengths=[1, 1]), 12)


# The search does not reach these, and they have no examples yet.
UNREACHED = [
    "function_near_zero",
    "gather_at_scalar",
    "group_norm",
    "instance_norm",
    "normalize",
    "scan",
]
# These need another opset than the search's, or nodes beside their patterns, or numbers that are
# not NaN. tests/passes/onnx/test_formulas.py runs them.
UNREACHED += ["floored_remainder", "gated_gelu", "gated_swish", "gemm_of_rows", "hardmax"]
UNREACHED += ["mean_variance_norm", "norm_with_statistics", "mean_of_norm", "deviation_of_norm"]
UNREACHED += ["global_lp_pool"]
REACHED = [one for one in onnx_selecting.PATTERNS if one.__name__ not in UNREACHED]


@pytest.mark.parametrize("selection", REACHED, ids=lambda selection: selection.__name__)
def test_each_selection_keeps_the_meaning_where_it_fires(selection):
    with onnx_selecting.restoring(selection):
        cases = iter(onnx_selecting.firing_cases(selection, 12 * SCALE))

        def plan(_):
            if (case := next(cases, None)) is None:
                raise Rejected
            return case

        check(plan, 3, [onnx_selecting.OPSET])


def test_random_graphs_keep_their_meaning():
    check(graph_plan(KINDS, lengths=[1] * 6), 120)


@pytest.mark.parametrize("name", LAYERS)
def test_each_layer_keeps_its_meaning(name):
    check(graph_plan([getattr(ops, name)], lengths=[1]), 28)
