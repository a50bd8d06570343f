"""The emitter of NonMaxSuppression."""

from __future__ import annotations

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import INT64
from ..program import Wire
from .scope import Scope, emits


@emits(ops.NonMaxSuppression)
def suppress(s: Scope, op: Op, *operands: Value) -> Wire:
    return s.emit_many("NonMaxSuppression", operands, [INT64])[0]
