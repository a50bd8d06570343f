"""TensorFlow's inverses and determinants, of the square matrices on the last two axes."""

from __future__ import annotations

import numpy as np

from ....ir import Array, Draw, Op
from ....ir.dtype import FLOAT32, FLOAT64
from .._base import TensorFlowOp


def _draw_matrices(draw: Draw) -> None:
    """Matrices that are far from singular, with their largest entries off the diagonal at times."""
    batch, size = draw.shape(0, 1), draw.size()
    entries = [draw.integer(-1, 1) for _ in range(int(np.prod(batch)) * size * size)]
    matrices = np.reshape(entries, (*batch, size, size)) + draw.choice([5, -8]) * np.eye(size)
    draw.parameter(matrices[..., draw.permutation(size), :], draw.choice((FLOAT32, FLOAT64)))


class MatrixInverse(TensorFlowOp):
    """The inverse of each matrix, or of its transpose. A singular one is an error."""

    adjoint: bool = False

    def evaluate(self, x: Array) -> Array:
        return np.linalg.inv((x.swapaxes(-1, -2) if self.adjoint else x).astype(FLOAT64)).astype(
            x.dtype
        )

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_matrices(draw)
        return cls(adjoint=draw.boolean())


class MatrixDeterminant(TensorFlowOp):
    """The determinant of each matrix."""

    def evaluate(self, x: Array) -> Array:
        return np.asarray(np.linalg.det(x.astype(FLOAT64)), x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_matrices(draw)
        return cls()
