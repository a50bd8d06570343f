"""The ops that the historic faults need and canon lacks, defined as any user would define them."""

import math

import numpy as np

from canon import FLOATS, CanonError, Facts, Op, ops


class Summed(Op):
    """The sum or the mean over `axes`, which may be negative. They stay only with `keep`."""

    axes: tuple[int, ...]
    keep: bool
    mean: bool = False

    def infer(self, x):
        axes = [ops.positive_axis(axis, x.rank) for axis in self.axes]
        sizes = [
            (1 if k in axes else n) for k, n in enumerate(x.dims) if self.keep or k not in axes
        ]
        return Facts(x.dtype, sizes)

    def evaluate(self, x):
        total = x.astype(np.float64).sum(self.axes, keepdims=self.keep)
        count = math.prod(x.shape[axis] for axis in self.axes) if self.mean else 1
        return np.asarray(total / count, x.dtype)

    @classmethod
    def generate(cls, draw):
        x = draw.operand(FLOATS)
        return cls(axes=draw.axes(x.ndim, negative=True), keep=draw.boolean())


class CopyingReshape(Op):
    """ONNX's default Reshape, in which a size of 0 copies the operand's."""

    shape: tuple[int, ...]

    def evaluate(self, x):
        return x.reshape([size or x.shape[axis] for axis, size in enumerate(self.shape)])


class Sliced(Op):
    """x[start:stop:step] along the first axis, as in Python."""

    start: int | None
    stop: int | None
    step: int

    def infer(self, x):
        size, taken = x.dims[0], slice(self.start, self.stop, self.step)
        length = len(range(size)[taken]) if isinstance(size, int) else None
        return Facts(x.dtype, [length, *x.dims[1:]])

    def evaluate(self, x):
        return x[self.start : self.stop : self.step]

    @classmethod
    def generate(cls, draw):
        size = len(draw.operand(min_rank=1))
        start, stop = (draw.choice([None, *range(-size, size + 1)]) for _ in range(2))
        return cls(start=start, stop=stop, step=draw.choice([1, 2, -1, -2]))


class Split(Op):
    """x cut into equal pieces along `axis`."""

    axis: int
    pieces: int

    @property
    def result_count(self):
        return self.pieces

    def infer(self, x):
        sizes = [n // self.pieces if k == self.axis else n for k, n in enumerate(x.dims)]
        return (Facts(x.dtype, sizes),) * self.pieces

    def evaluate(self, x):
        return np.split(x, self.pieces, self.axis)

    @classmethod
    def generate(cls, draw):
        x = draw.operand(min_rank=1)
        axis = draw.axis(x.ndim)
        return cls(axis=axis, pieces=draw.choice([n for n in (1, 2, 3) if x.shape[axis] % n == 0]))


class TransposedMatMul(Op):
    """A matrix product that swaps the last two axes of its first operand."""

    def evaluate(self, a, b):
        if min(a.ndim, b.ndim) < 2:
            raise CanonError("it needs matrices")
        return np.swapaxes(a, -1, -2) @ b


def merged_pads(pads, before, after):
    """A window op's `pads` with a Pad's added, or None if that pads the batch or the channels."""
    added = list(zip(before.ints, after.ints, strict=True))
    if added[:2] == [(0, 0), (0, 0)]:
        return [(a + c, b + d) for (a, b), (c, d) in zip(pads, added[2:], strict=True)]
