"""The meaning of every ONNX op that has a generator, held against ONNX Runtime.

The checker holds the lowerings against these meanings, so a fault here would pass a wrong rule.
"""

import os

import numpy as np
import pytest
from onnx_node import assert_same, in_runtime
from random_draw import RandomDraw

from canon.dialects import onnx as dialect
from canon.dialects.onnx._base import _GENERATORS
from canon.ir.dtype import as_carried
from canon.ir.facts import NOTHING
from canon.ir.interpret import as_seen_by, run_op

EXAMPLES = int(os.environ.get("CANON_EXAMPLES", 30))


class SequenceDraw(RandomDraw):
    def _list(self):
        shape = self.shape(0, 2)
        return as_carried([self.random.random(shape, np.float32) for _ in range(self.size(1))])


@pytest.mark.parametrize("name", sorted(_GENERATORS))
def test_the_meaning_is_that_of_onnx_runtime(name):
    compared = 0
    for seed in range(EXAMPLES):
        draw = SequenceDraw(seed)
        op = getattr(dialect, name).generate(draw)
        given = [*draw.operands, *[NOTHING] * (len(op.operand_names) - len(draw.operands))]
        operands = as_seen_by(op, given)
        case = f"seed {seed}: {op} on {operands}"
        try:
            ours = [result for result in run_op(op, given) if result is not NOTHING]
            theirs = in_runtime(op, operands)
        except Exception as error:
            error.add_note(case)
            raise
        if theirs is None:
            continue
        compared += 1
        if isinstance(theirs[0], list):  # A sequence.
            ours, (theirs,) = ours[0].item(), theirs
        for got, want in zip(ours, theirs, strict=True):
            assert_same(got, want, case)
    if not compared:
        pytest.skip(f"ONNX Runtime runs no version of {name}")


@pytest.mark.parametrize("name", ["ReduceSum", "ReduceL1", "ReduceSumSquare"])
def test_a_long_sum_in_float16_does_not_stall(name):
    kind = getattr(dialect, name)
    op, axes = kind(version=max(kind._versions), keepdims=0), np.array([0])
    assert run_op(op, [np.ones((5000, 2), np.float16), axes])[0].tolist() == [5000, 5000]
