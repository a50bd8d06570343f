"""Emitters of reductions and scans."""

from __future__ import annotations

import numpy as np

from ... import ops
from ...ir import Facts, Value
from .emitters import Scope, emits
from .program import Wire


@emits(ops.ReduceSum, ops.ReduceProd, ops.ReduceMean, ops.ReduceMax, ops.ReduceMin)
def reduce(s: Scope, op: ops.Reduction, x: Value) -> Wire:
    if s.opset >= 18 or op.name == "ReduceSum":
        return s.emit(op.name, x, op.axes)
    return s.emit(op.name, x, axes=op.axes)


@emits(ops.ArgMax, ops.ArgMin)
def arg_extreme(s: Scope, op: ops.ArgMax, x: Value) -> Wire:
    return s.emit(op.name, x, axis=op.axis)


@emits(ops.CumSum)
def cumulative_sum(s: Scope, op: ops.CumSum, x: Value) -> Wire:
    return s.CumSum(x, np.int64(op.axis), exclusive=op.exclusive, reverse=op.reverse)


@emits(ops.CumProd)
def cumulative_product(s: Scope, op: ops.CumProd, x: Value) -> Wire:
    # A leading 1 is the first exclusive product, and keeps the Scan from being empty.
    pads = [0] * 2 * x.rank
    pads[op.axis + x.rank * op.reverse] = 1
    padded = s.Pad(x, pads, 1)
    body, facts = s.nested(), Facts(x.dtype)
    product = body.Mul(body.input(facts), body.input(facts))
    body.output(product)
    body.output(product)
    ways = {"axes": [op.axis], "directions": [int(op.reverse)]}
    attributes = {f"scan_{end}_{key}": ways[key] for end in ("input", "output") for key in ways}
    operands = [s.Gather(padded, np.int64(-op.reverse), axis=op.axis), padded]
    _, products = s.emit_many(
        "Scan", operands, [None] * 2, body=body, num_scan_inputs=1, **attributes
    )
    start, stop = (1, 2**63 - 1) if op.exclusive == op.reverse else (0, -1)
    return s.Slice(products, [start], [stop], [op.axis])
