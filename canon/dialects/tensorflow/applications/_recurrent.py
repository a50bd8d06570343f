"""TensorFlow's fused LSTM, over [time, batch, features]."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ....errors import require
from ....ir import Array, Draw, Op
from ....ir.dtype import FLOAT32, FLOAT64
from .._base import TensorFlowOp


def _sigmoid(x: Array) -> Any:
    return 0.5 + 0.5 * np.tanh(x / 2)


class _BlockLSTM(TensorFlowOp):
    use_peephole: bool = False
    cell_clip: float = 0.0
    _gates: ClassVar[str]

    @property
    def result_count(self) -> int:
        return 7

    def evaluate(
        self, steps: Array, x: Array, cs: Array, h: Array,
        w: Array, wci: Array, wcf: Array, wco: Array, b: Array,
    ) -> list[Array]:  # fmt: skip
        require(0 <= steps <= len(x), f"there are not {steps} steps")
        results = np.zeros((7, len(x), *h.shape), x.dtype)
        wci, wcf, wco = (weights if self.use_peephole else 0 * b[:1] for weights in (wci, wcf, wco))
        for t in range(steps):
            sums = np.hstack([x[t], h]).astype(FLOAT64) @ w + b
            gate = dict(zip(self._gates, np.split(sums, 4, 1), strict=True))
            i, ci = _sigmoid(gate["i"] + cs * wci), np.tanh(gate["c"])
            f = _sigmoid(gate["f"] + self.attributes.get("forget_bias", 0) + cs * wcf)
            cs = ci * i + cs * f
            cs = cs.clip(-self.cell_clip, self.cell_clip) if self.cell_clip > 0 else cs
            o, co = _sigmoid(gate["o"] + cs * wco), np.tanh(cs)
            h = co * o
            results[:, t] = i, cs, f, o, ci, co, h
        return list(results)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        time, batch, features, cells = (draw.size(1, 3) for _ in range(4))
        draw.parameter(time - draw.choice([0, 0, 1]))
        state, weights = (batch, cells), (features + cells, 4 * cells)
        for shape in [(time, batch, features), state, state, weights, *[[cells]] * 3, [4 * cells]]:
            draw.operand(FLOAT32, shape, within=(-1, 1))
        bias = {"forget_bias": draw.choice([1, 0])} if "forget_bias" in cls._fields else {}
        return cls(use_peephole=draw.boolean(), cell_clip=draw.choice([0, 0.5, -1]), **bias)


class BlockLSTM(_BlockLSTM):
    """i, cs, f, o, ci, co and h at each of `steps`, then zeros. The gates are i, c, f, o in w."""

    forget_bias: float = 1.0
    cell_clip: float = 3.0
    _gates = "icfo"


class BlockLSTMV2(_BlockLSTM):
    """BlockLSTM with the gates in the order i, f, c, o."""

    _gates = "ifco"
