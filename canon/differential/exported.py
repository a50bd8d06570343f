"""Runs an exported ONNX file as its users will, and compares it with the source model."""

from __future__ import annotations

import importlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..ir import Array, Graph, Node, Value, all_nodes
from ..ir.dtype import Carried
from .trial import Comparison, Trial, worst

# What ONNX Runtime says of a valid file that asks for more than it has: a kernel, or an opset.
_BEYOND_THE_RUNTIME = re.compile(
    r"NOT_IMPLEMENTED|Unsupported model IR version|official support for domain"
)
# It refuses an image that is smaller than a convolution's window, where the result is empty.
_IMAGE_TOO_SMALL = re.compile(r"Conv node.*Invalid input shape")
_FATAL_ONLY = 4


class NotRun(Exception):
    """The file could not be tried, through no fault of its own. The message says why."""


def run_exported(
    file: Path, graph: Graph, trials: Sequence[Trial], *, optimized: bool = True
) -> tuple[Comparison, Trial | None]:
    """Run `file`, the export of `graph`, in ONNX Runtime: a default session, if `optimized`.

    Gives the worst comparison and, if the file differs, the first trial that shows it.
    """
    try:
        session = _session(file, optimized)
    except NotRun:
        raise
    except Exception as error:  # The runtime's errors have no common base but this.
        return _failure("cannot load it", error), trials[0]
    comparisons, drawn = [], random_outputs(graph)
    for trial in trials:
        with np.errstate(all="ignore"):
            feeds = {name: _fed(feed, graph.inputs[name]) for name, feed in trial.feeds.items()}
        try:
            results: list[Array] = session.run(None, feeds)
        except Exception as error:
            if _IMAGE_TOO_SMALL.search(str(error)):
                continue
            return _failure("fails to run it", error), trial
        # The runtime draws other samples than numpy, so such an output is only run.
        each = zip(graph.outputs, results, trial.expected, strict=True)
        results = [expected if name in drawn else result for name, result, expected in each]
        comparisons.append(trial.judge(graph, results))
        if comparisons[-1].differs:
            return comparisons[-1], trial
    if not comparisons:
        raise NotRun("the images are smaller than a convolution's window; give some with --feed")
    return worst(comparisons), None


def _fed(feed: Any, value: Value) -> Any:
    """The runtime takes neither numpy's scalars nor another dtype."""
    return feed if isinstance(value.dtype, Carried) else np.array(feed, value.dtype)


def random_outputs(graph: Graph) -> list[str]:
    """The outputs that depend on a random op."""
    drawn: set[Value] = set()
    for node in graph.ordered():
        draws = any(inner.op._draws for inner in _with_nested(node))
        if draws or not drawn.isdisjoint(node.operands):
            drawn.update(node.results)
    return [name for name, value in graph.outputs.items() if value in drawn]


def _with_nested(node: Node) -> list[Node]:
    return [node, *(inner for region in node.op.regions for inner in all_nodes(region))]


def _session(file: Path, optimized: bool) -> Any:
    try:
        runtime = importlib.import_module("onnxruntime")
    except ImportError:
        raise NotRun("onnxruntime is not installed; `pip install onnxruntime` adds it") from None
    options = runtime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    if not optimized:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL

    def opened() -> Any:
        return runtime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])

    try:
        return opened()
    except Exception as error:
        if not _BEYOND_THE_RUNTIME.search(str(error)):
            raise
        # The optimizer can move an op to where it has no kernel, and that the export must avoid.
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            opened()
        except Exception as plain:
            lacking = f"ONNX Runtime {runtime.__version__} lacks what it needs"
            raise NotRun(f"{lacking}: {_one_line(plain)}") from None
        raise


def _failure(what: str, error: Exception) -> Comparison:
    return Comparison(np.inf, np.inf, f"the runtime {what}: {_one_line(error)}")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
