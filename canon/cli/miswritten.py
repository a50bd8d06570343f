"""Finds the op of a user's that an ONNX file holds wrongly, by exporting each one alone."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from ..differential import NotRun, run_exported
from ..differential.trial import Execution, Trial
from ..errors import CanonError
from ..formats import save
from ..formats.onnx.contract import opsets_of
from ..formats.onnx.own_ops import is_own
from ..formats.onnx.schema import pb
from ..ir import Graph, Node, all_nodes, const, placeholder
from ..ir.facts import ABSENT


def own_ops(graph: Graph) -> list[str]:
    """The names of the users' ops in `graph`."""
    return list({node.kind: None for node in all_nodes(graph) if is_own(type(node.op))})


def first_miswritten(file: Path, graph: Graph, trial: Trial) -> str | None:
    """What is wrong with the first op of a user's whose written form differs from its `evaluate`.

    `file` is the export of `graph`. Each op gets the arrays that reach it in `trial`.
    """
    opset = opsets_of(pb.ModelProto.FromString(file.read_bytes()))[""]
    recording = _Recording()
    with suppress(CanonError):
        recording.run(graph, trial.feeds)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for node, arrays in recording.uses.values():
            with suppress(CanonError, NotRun):  # Then this op tells nothing.
                alone = _alone(node, arrays)
                save(alone.graph, path := Path(folder, "op.onnx"), opset=opset)
                comparison, failed = run_exported(path, alone.graph, [alone], optimized=False)
                if failed is not None:
                    return f"{node}, written alone, differs from its evaluate: {comparison.message}"
    return None


@attrs.define
class _Recording(Execution):
    """Keeps the first node, with its arrays, for each op of a user's and its operands' facts."""

    uses: dict[object, tuple[Node, list[Any]]] = attrs.field(factory=dict)

    def _step(self, node: Node, operands: list[Any]) -> Sequence[Any]:
        if is_own(type(node.op)):
            self.uses.setdefault((node.op, *[x.facts for x in node.operands]), (node, operands))
        return super()._step(node, operands)


def _alone(node: Node, arrays: Sequence[Any]) -> Trial:
    """A trial of a graph that has just the op of `node`. Constants stay so, for an emitter."""
    inputs, feeds, operands = [], {}, []
    for k, (x, array) in enumerate(zip(node.operands, arrays, strict=True)):
        if x.facts is ABSENT or x.constant:
            operands.append(None if x.facts is ABSENT else const(array))
        else:
            feeds[f"in{k}"] = array
            inputs.append(placeholder(f"in{k}", array.dtype, array.shape))
            operands.append(inputs[-1])
    results = [y for y in Node(node.op, operands).results if y.facts is not ABSENT]
    return Trial(Graph(inputs, {f"out{y.index}": y for y in results}), feeds)
