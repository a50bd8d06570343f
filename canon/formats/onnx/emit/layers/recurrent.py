"""The emitter of LSTM and GRU."""

from __future__ import annotations

from typing import Any

from ..... import ops
from .....ir import Absent, Value
from .....ir.dtype import FLOAT16, FLOAT32
from ...program import Wire
from ..scope import Scope, emits
from .parts import in_parts


@emits(ops.LSTM, ops.GRU)
def recurrent(s: Scope, op: ops.LSTM | ops.GRU, x: Value, *others: Value) -> list[Wire]:
    kind, hidden = op.name, others[1].shape[2]
    if not isinstance(hidden, int) or not (x.dtype in (FLOAT32, FLOAT16) or s.had(kind)):
        return in_parts(s)
    operands = [None if isinstance(each.op, Absent) else each for each in (x, *others)]
    lengths, *first = operands[4:]
    while operands[-1] is None:
        operands.pop()
    attributes: dict[str, Any] = {"hidden_size": hidden, "direction": op.direction}
    if isinstance(op, ops.GRU) and op.reset_after:
        attributes["linear_before_reset"] = 1
    y, *last = s.emit_many(kind, operands, [x.dtype] * op.result_count, **attributes)
    if lengths is None and not s.filled(x, [0]) and not s.had(kind):
        # After no steps ONNX Runtime gives zeros, and not the first state.
        idle = s.Equal(s.Shape(x, start=0, end=1), [0])
        pairs = zip(first, last, strict=True)
        last = [end if start is None else s.Where(idle, start, end) for start, end in pairs]
    return [y, *last]
