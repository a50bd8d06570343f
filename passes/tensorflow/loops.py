"""Lowers TensorFlow's loops."""

from __future__ import annotations

from typing import Any

from canon import CanonError, Never, Value, Wait, one_of, rule, variables
from canon.dialects import tensorflow as tf

from ..lowering.loops import lower_loop
from ..support.regions import replacing, used
from ._regions import TENSORFLOW

operands = variables("operands")


@rule(one_of(tf.While, tf.StatelessWhile)(*operands))
def lower_while(op: Any, root: Value, *operands: Value) -> list[Value] | Wait | Never:
    """A While with a limit from its counters, and a scan for each list that it only writes."""
    counts = {len(operands), len(op.cond.inputs), len(op.body.inputs), len(op.body.outputs)}
    if len(counts) > 1 or len(op.cond.outputs) != 1:
        raise CanonError(f"its condition and body do not fit {len(operands)} operands")
    results = lower_loop(TENSORFLOW, op.cond, op.body, operands, used(root.node))
    return replacing(root.node, results) if isinstance(results, dict) else results
