"""The meanings of If, Loop and Scan. The reference evaluator cannot run canon's regions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...errors import require
from ...ir import Array, Facts
from ...ir.dtype import BOOL, INT64
from ...ir.interpret import run_graph
from ._base import OnnxOp, means


@means("If")
def _if(op: OnnxOp, cond: Array, *captures: Array) -> list[Array]:
    return run_graph(op.then_branch if cond.item() else op.else_branch, captures)


@means("Loop")
def _loop(op: OnnxOp, limit: Array | None, cond: Array | None, *operands: Array) -> list[Array]:
    """As in ONNX Runtime, the body's condition counts even where the loop has none of its own."""
    count = len(operands) - op.captures
    state, captures, steps = list(operands[:count]), operands[count:], list[list[Array]]()
    step_rank, cond_rank = (len(facts.shape or ()) for facts in op.declared()[0][:2])

    def run(step: int) -> list[Array]:
        counters = np.full((1,) * step_rank, step, INT64), np.ones((1,) * cond_rank, BOOL)
        return run_graph(op.body, [*counters, *state, *captures])

    while (limit is None or len(steps) < limit.item()) and (cond is None or cond.item()):
        cond, *outputs = run(len(steps))
        state = outputs[:count]
        steps.append(outputs[count:])
    return state + _stacked(op, steps, 1 + count, lambda: run(0))


@means("Scan")
def _scan(op: OnnxOp, *operands: Array) -> list[Array]:
    end = len(operands) - op.captures
    count = end - op.num_scan_inputs
    state, captures, steps = list(operands[:count]), operands[end:], list[list[Array]]()
    sources = [
        np.moveaxis(x, axis, 0)[:: -1 if backward else 1]
        for x, axis, backward in _each(
            operands[count:end], op.scan_input_axes, op.scan_input_directions
        )
    ]
    require(len({len(x) for x in sources}) == 1, "its inputs differ in length")

    def run(items: Sequence[Array]) -> list[Array]:
        return run_graph(op.body, [*state, *map(np.asarray, items), *captures])

    for items in zip(*sources, strict=True):
        outputs = run(items)
        state = outputs[:count]
        steps.append(outputs[count:])
    scans = _stacked(
        op, steps, count, lambda: run([np.zeros(x.shape[1:], x.dtype) for x in sources])
    )
    return state + [
        np.moveaxis(scan[:: -1 if backward else 1], 0, axis)
        for scan, axis, backward in _each(scans, op.scan_output_axes, op.scan_output_directions)
    ]


def _each(
    arrays: Sequence[Array], axes: Sequence[int] | None, directions: Sequence[int] | None
) -> list[tuple[Array, int, int]]:
    zeros = [0] * len(arrays)
    return list(zip(arrays, axes or zeros, directions or zeros, strict=True))


def _stacked(
    op: OnnxOp, steps: list[list[Array]], first: int, trial: Callable[[], list[Array]]
) -> list[Array]:
    """The scans of the body's outputs from `first` on.

    After no steps, their items have the declared shapes, or else those of a `trial` step.
    """
    if steps or first == len(op.body.outputs):
        return [np.stack(items) for items in zip(*steps, strict=True)]
    items = op.declared()[1][first:]
    if not all(item.static for item in items):
        items = [Facts(item.dtype, item.shape) for item in trial()[first:]]
    return [np.zeros((0, *item.dims), item.dtype) for item in items]
