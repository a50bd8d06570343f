"""Finds the loops that are an LSTM or a GRU."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from canon import FLOATS, Never, Value, made_by, never, ops, rule, symbolic, variables

from ..support.queries import Array
from ._cells import Cell, bare, gru_cell, lstm_cell
from ._examples import RECURRENT
from ._indices import Lost

limit, proceed, operands = variables("limit proceed operands")


@rule(ops.While(limit, proceed, *operands), approximate=True, examples=RECURRENT)
def find_recurrent_layer(
    op: ops.While, root: Value, limit: Value, proceed: Value, operands: tuple[Value, ...]
) -> list[Value | None] | Never:
    """A loop of the cell of an LSTM or a GRU over the steps of a sequence = that layer."""
    step, *inputs = op.body.inputs.values()
    again, *outputs = op.body.outputs.values()
    if not (proceed.splat and again.splat):
        return never("the loop may stop early")
    if not all(x.ranked for x in (*inputs, *outputs)):
        return never("a rank in its body is not known")
    updates = dict(zip(inputs[: op.carried], map(bare, outputs), strict=False))
    outside = dict(zip(inputs, operands, strict=True))
    try:
        cell = _cell(updates)
        h = cell.states[0]
        item, weights = _weights(cell)
        x = _sequence(item, step, {x: outside[x] for x in inputs[op.carried :]}, limit)
    except Lost as reason:
        return never(str(reason))
    first = [outside[state] for state in cell.states]
    if any(state.shape != h.shape for state in cell.states) or any(
        updates[state].shape[-2:] != h.shape for state in cell.states
    ):
        return never("a state changes its shape")
    batch = ops.size(first[0], 0)
    if x.shape[1] != first[0].shape[0]:
        x = ops.broadcast(x, [ops.size(x, 0), batch, ops.size(x, 2)])
    states = [None if _is_zero(state) else ops.expand_dims(state, [0]) for state in first]
    y, *last = cell.op(x, *weights, None, *states)
    made = {updates[state]: value for state, value in zip(cell.states, last, strict=True)}

    results: list[Value | None] = []
    for k, (result, output) in enumerate(zip(root.node.results, outputs, strict=True)):
        if not result.users:
            results.append(None)
        elif bare(output) not in (made if k < op.carried else [updates[h]]):
            return never("the loop has a result that the layer lacks")
        else:
            sizes = [n if isinstance(n, int) else batch for n in output.shape]
            if k >= op.carried:
                results.append(ops.reshape(y, [ops.size(x, 0), *sizes]))
                continue
            value = ops.reshape(made[bare(output)], sizes)
            # A copy of the latest output, which after no steps is what it started as.
            if inputs[k] not in cell.states and not all(map(_is_zero, [operands[k], *first])):
                value = ops.Select(ops.reshape(limit, []) > 0, value, operands[k])
            results.append(value)
    return results


def _cell(updates: dict[Value, Value]) -> Cell:
    for h in updates:
        if h.dtype in FLOATS and h.rank == 2 and isinstance(h.shape[1], int) and h.shape[1]:
            for read in (lstm_cell, gru_cell):
                with contextlib.suppress(Lost):
                    cell = read(h, updates)
                    if any(h in gate.terms for gate in cell.gates):
                        return cell
    raise Lost("its body is not the cell of an LSTM or a GRU with constant weights")


def _weights(cell: Cell) -> tuple[Value, list[Array]]:
    """The input of one step, and the operands w, r and bias."""
    h = cell.states[0]
    sources = list(
        {source: None for gate in cell.gates for source in gate.terms if source is not h}
    )
    hidden = h.static_size(1)
    if len(sources) != 1 or not all(
        gate.terms.keys() == {h, *sources} and len(gate.bias) == hidden for gate in cell.gates
    ):
        raise Lost("not each gate reads just the state and one input")
    w, r = (np.hstack([gate.terms[x] for gate in cell.gates]).T for x in (*sources, h))
    bias = np.zeros((2, len(cell.gates), hidden), h.dtype)
    bias[0] = [gate.bias for gate in cell.gates]
    if cell.inner_bias is not None:
        bias[1, -1] = cell.inner_bias
    return sources[0], [np.ascontiguousarray(each)[None] for each in (w, r, bias.ravel())]


def _sequence(item: Value, step: Value, captures: dict[Value, Value], limit: Value) -> Value:
    """[steps, batch, inputs], if `item` is the entry of a captured tensor at each `step`."""
    op: Any = item.op
    if not made_by(item, ops.Gather) or item.rank != 2 or op.axis > 1:
        raise Lost("the input of the cell is not one step of a sequence")
    source, index = item.operands
    if source not in captures or not _counts(index, step):
        raise Lost("the input of the cell is not the next step of a sequence")
    x = ops.transpose(ops.with_rank(captures[source], 3), (op.axis, 1 - op.axis, 2))
    (count,) = limit.facts.elements or [None]
    if count is not None and symbolic.maximum(count, 0) == x.shape[0]:
        return x
    return ops.slice_axis(x, 0, 0, ops.maximum(ops.entries(limit)[0], 0))


def _counts(index: Value, step: Value) -> bool:
    """Whether `index` is `step`, which is never negative and is below 2³¹."""
    if made_by(index, ops.Cast) and index.dtype in (np.int32, np.int64):
        return _counts(index.operands[0], step)
    if made_by(index, ops.Select) and made_by(index.operands[0], ops.Less):
        tested, zero = index.operands[0].operands
        return zero.splat == 0 and _counts(tested, step) and _counts(index.operands[2], step)
    return index is step


def _is_zero(x: Value) -> bool:
    return bool((x.operands[0] if made_by(x, ops.Broadcast) else x).splat == 0)
