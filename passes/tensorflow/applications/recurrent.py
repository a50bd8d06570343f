"""Lowers TensorFlow's fused LSTM to a loop."""

from __future__ import annotations

from typing import Any

from canon import Value, ops, rule
from canon.dialects import tensorflow as tf

from ...lowering.recurrences import recur
from ...lowering.sizes import single, wait_for, window
from ...lowering.windows import pad


@rule(tf.BlockLSTM, tf.BlockLSTMV2, approximate=True)
def lower_block_lstm(
    op: Any, steps: Value, x: Value, cs: Value, h: Value,
    w: Value, wci: Value, wcf: Value, wco: Value, b: Value,
) -> list[Value]:  # fmt: skip
    """BlockLSTM = one product for the inputs of all steps, then a While over the cell."""
    wait_for(steps, x, cs, h, w, wci, wcf, wco, b)
    x, cs, w = ops.with_rank(x, 3), ops.with_rank(cs, 2), ops.with_rank(w, 2)
    (time, _, features), state, count = ops.sizes(x), ops.sizes(cs), single(steps)
    inputs = x @ window(w, 0, 0, features) + ops.reshape(b, [1, 1, state[1] * 4])
    peepholes = [ops.reshape(v, [1, state[1]]) for v in (wci, wcf, wco) if op.use_peephole]

    def cell(t: Value, cs: Value, h: Value, inputs: Value, w: Value, *peepholes: Value) -> Any:
        shape = ops.sizes(cs)
        sums = ops.reshape(ops.Gather(inputs, t, axis=0) + h @ w, [shape[0], shape[1] * 4])
        i, c, f, o = (window(sums, 1, shape[1] * k, shape[1]) for k in range(4))
        c, f = (c, f + op.forget_bias) if isinstance(op, tf.BlockLSTM) else (f, c)
        if peepholes:
            i, f = i + cs * peepholes[0], f + cs * peepholes[1]
        i, f, ci = ops.Sigmoid(i), ops.Sigmoid(f), ops.Tanh(c)
        cs = ci * i + cs * f
        if op.cell_clip > 0:
            cs = ops.Min(ops.Max(cs, -op.cell_clip), op.cell_clip)
        o, co = ops.Sigmoid(o + cs * peepholes[2] if peepholes else o), ops.Tanh(cs)
        h = co * o
        return cs, h, i, cs, f, o, ci, co, h

    captures = [inputs, window(w, 0, features, state[1]), *peepholes]
    scans = recur(cell, count, [cs, ops.reshape(h, state)], captures)[2:]
    padded = (pad(ops.reshape(s, [count, *state]), [(0, time - count)], first=0) for s in scans)
    return [ops.reshape(result, [time, *state]) for result in padded]
