"""Lowers If, Loop and Scan.

A loop is first spelled as `lower_loop` takes it: with a counter, and a list for each scan.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from canon import (
    CanonError,
    Facts,
    Graph,
    Never,
    Node,
    Value,
    Wait,
    const,
    never,
    ops,
    rule,
    variables,
)
from canon.dialects import onnx

from ...lowering import lists
from ...lowering.branches import lower_branches
from ...lowering.front_end import Write
from ...lowering.loops import ENDLESS, lower_loop
from ...support.regions import replacing, used
from ..guard import declining
from ..regions import ONNX, appended, origin, passed_on

cond, limit, operands = variables("cond limit operands")
_Answer = list[Value] | Wait | Never
_Step = Callable[..., Sequence[Value]]


@rule(onnx.If(cond, *operands))
@declining
def lower_onnx_if(op: onnx.OnnxOp, root: Value, cond: Value, *operands: Value) -> _Answer:
    """The branch that a constant condition takes, whatever it holds, or else an If of both."""
    branches = op.then_branch, op.else_branch
    for branch in branches:
        _require_fit(branch, len(operands), op.results)
    answer = lower_branches(ONNX, root.node, ops.reshape(cond, []), branches, operands)
    if not isinstance(answer, list):
        return answer
    return replacing(root.node, {k: answer[k] for k in used(root.node)})


@rule(onnx.Loop(limit, cond, *operands))
@declining
def lower_onnx_loop(
    op: onnx.OnnxOp, root: Value, limit: Value | None, cond: Value | None, *operands: Value
) -> _Answer:
    """A While. A sequence that starts empty and is only appended to becomes a scan, split up."""
    count = len(operands) - op.captures
    _require_fit(op.body, 2 + len(operands), 1 + max(count, op.results))
    again = origin(next(iter(op.body.outputs.values())))
    if cond is None and passed_on(op.body, 0) != 1 and not (again.constant and again.splat):
        return never("the standard ignores its body's condition, and ONNX Runtime does not")
    step_shape, cond_shape = ([1] * len(facts.shape or ()) for facts in op.declared()[0][:2])

    def step(index: Value, *values: Value) -> list[Value]:
        # Whenever the body runs, the condition holds.
        own = ops.Reshape(index, ops.vector(step_shape)), const(np.ones(cond_shape, bool))
        return list(op.body.inline([*own, *values]))

    starts = list(operands)
    sequences = [k for k in range(count) if _only_appended(op.body, k, operands[k])]
    for k in sequences:
        starts[k] = _blank()
    limit = const(ENDLESS, np.int64) if limit is None else ops.reshape(limit, [])
    cond = const(np.True_) if cond is None else ops.reshape(cond, [])
    results = _repeat(root.node, step, limit, cond, starts[:count], starts[count:])
    if not isinstance(results, dict):
        return results
    for k in results.keys() & sequences:
        results[k] = onnx.SplitToSequence(results[k], keepdims=0)
    return replacing(root.node, results)


@rule(onnx.Scan(*operands))
@declining
def lower_onnx_scan(op: onnx.OnnxOp, root: Value, *operands: Value) -> _Answer:
    """A While that gathers an item of each input at each step."""
    end = len(operands) - op.captures
    count, body = end - op.num_scan_inputs, op.body
    if not 0 <= count < end:
        raise CanonError(f"it cannot scan {op.num_scan_inputs} of {end} inputs")
    _require_fit(body, len(operands), max(count, op.results))
    sources, axes = list(operands[count:end]), []
    for k, x in enumerate(sources):
        axes.append(ops.positive_axis(_entry(op.scan_input_axes, k), x.rank))
        if _entry(op.scan_input_directions, k):
            sources[k] = ops.Reverse(x, axes=[axes[k]])

    def step(index: Value, *values: Value) -> list[Value]:
        items = [ops.Gather(x, index, axis=k) for x, k in zip(values[count:], axes, strict=False)]
        return [const(np.True_), *body.inline([*values[:count], *items, *values[end:]])]

    limit = ops.reshape(ops.vector([ops.size(sources[0], axes[0])]), [])
    captures = [*sources, *operands[end:]]
    results = _repeat(root.node, step, limit, const(np.True_), operands[:count], captures)
    if not isinstance(results, dict):
        return results
    for k, scan in results.items():
        if k >= count:
            if _entry(op.scan_output_directions, k - count):
                scan = ops.Reverse(scan, axes=[0])
            perm = list(range(1, scan.rank))
            perm.insert(ops.positive_axis(_entry(op.scan_output_axes, k - count), scan.rank), 0)
            results[k] = ops.transpose(scan, perm)
    return replacing(root.node, results)


def _repeat(
    owner: Node,
    step: _Step,
    limit: Value,
    proceed: Value,
    starts: Sequence[Value],
    captures: Sequence[Value],
) -> dict[int, Value] | Wait | Never:
    """The used results of `owner`, which repeats `step` while `proceed` holds, up to `limit` times.

    step       index, *carried, *captures -> proceed, *carried, *items
    results    *carried, *scans
    """
    count, total = len(starts), len(owner.results)
    scans = [_blank() for _ in range(count, total)]
    first = [*starts, *scans, *captures, const(0, np.int64), limit, proceed]

    *values, index, most, _ = inputs = _inputs(len(first))
    again, *outputs = step(index, *values[:count], *values[count + len(scans) :])
    stacks = [onnx.SequenceInsert(values[k], outputs[k]) for k in range(count, total)]
    again = ops.Reshape(again, ops.vector([]))
    following = [*outputs[:count], *stacks, *values[count + len(scans) :]]
    body = _region(inputs, [*following, index + const(1, np.int64), most, again])
    *_, index, most, going = inputs = _inputs(len(first))
    test = _region(inputs, [(index < most) & going])

    def list_write(value: Value, outside: Mapping[Value, Value]) -> Write | None:
        write = appended(value)
        return write and attrs.evolve(write, ragged=value not in stacks)

    front_end = attrs.evolve(ONNX, list_write=list_write)
    results = lower_loop(front_end, test, body, first, used(owner), *owner.op.regions)
    if not isinstance(results, dict):
        return results
    for k, value in results.items():
        tensor = lists.stacked(value) if lists.is_list(value) else value
        if isinstance(tensor, Never):
            return never("it takes no step, so nothing tells the shape of its items")
        results[k] = tensor
    return results


def _only_appended(body: Graph, k: int, start: Value) -> bool:
    """Whether the carried value `k` is an empty sequence that `body` appends to and never reads."""
    before, after = list(body.inputs.values())[2 + k], list(body.outputs.values())[1 + k]
    write = appended(after)
    if not isinstance(start.op, onnx.SequenceEmpty) or write is None:
        return False
    return write.before is before and before.used_once and after.used_once


def _blank() -> Value:
    """A list of no items. Their dtype is never read, since the first that is appended sets it."""
    return lists.blank(np.float32, 0)


def _inputs(count: int) -> list[Value]:
    return [Node(ops.Input(facts=Facts(None)), name=str(k)).results[0] for k in range(count)]


def _region(inputs: Sequence[Value], outputs: Sequence[Value]) -> Graph:
    return Graph(inputs, {str(k): value for k, value in enumerate(outputs)})


def _entry(numbers: Sequence[int] | None, k: int) -> int:
    if numbers and k >= len(numbers):
        raise CanonError(f"the attribute {list(numbers)} is too short")
    return numbers[k] if numbers else 0


def _require_fit(region: Graph, inputs: int, outputs: int) -> None:
    if len(region.inputs) != inputs or len(region.outputs) < outputs:
        raise CanonError("its subgraph does not fit its operands and results")
