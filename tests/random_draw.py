"""A `Draw` on numpy's generator, for tests that want an op's valid uses without the checker."""

import numpy as np

from canon import Draw
from canon.dialects.lists import TensorList

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0]


class RandomDraw(Draw):
    """Values lie on a small grid. If `special`, some are NaN, infinite or extreme instead."""

    def __init__(self, seed, special=False):
        self.random, self.special = np.random.default_rng(seed), special
        self._placed, self._others = {}, []

    @property
    def operands(self):
        others = iter(self._others)
        count = len(self._placed) + len(self._others)
        return [self._placed[k] if k in self._placed else next(others) for k in range(count)]

    def integer(self, low, high):
        return int(self.random.integers(low, high + 1))

    def _supply(self, need, at):
        array = need.values
        if array is None:
            array = self._values(need, self.choice(need.dtypes), self._shape(need))
        if at is None:
            self._others.append(array)
        else:
            self._placed[at] = array
        return array

    def _shape(self, need):
        rank = self.integer(need.min_rank, max(need.min_rank, min(need.max_rank, 4)))
        sizes = [None] * rank if need.shape is None else need.shape
        facing = (*[1] * len(sizes), *(need.broadcasts or ()))[::-1][: len(sizes)][::-1]

        def free(other):
            if other != 1:
                return self.choice([other, other, 1])
            return max(self.choice([0, *[1, 2, 3, 4] * 3]), need.min_size)

        return [free(other) if n is None else n for n, other in zip(sizes, facing, strict=True)]

    def _list(self):
        dtype, shape = np.dtype(self.choice(["float32", "int32"])), self.shape(0, 2)
        written = [self.integer(0, 3) > 0 for _ in range(self.size())]
        items = [
            np.asarray(self.random.integers(1, 9, shape), dtype) if w else None for w in written
        ]
        return TensorList(dtype, self.choice([shape, None]), tuple(items)).boxed()

    def _values(self, need, dtype, shape):
        if dtype.kind == "O":
            return self._list()
        if dtype.kind == "b":
            return np.asarray(self.random.random(shape) < 0.5)
        low, high = need.within or (-np.inf if dtype.kind != "u" else 0, np.inf)
        if dtype.kind == "f":
            pool, rare = [*np.arange(-32, 33) / 8, 0.1, -0.7, 7.3], SPECIAL
        else:
            pool, rare = list(range(-9, 10)), [np.iinfo(dtype).min, np.iinfo(dtype).max]
        pool += rare * (len(pool) // (5 * len(rare))) * self.special
        pool = [v for v in pool if low <= v <= high or (v != v and not need.within)]
        pool = [v for v in pool if v != 0 or not need.nonzero] or [low]
        return np.asarray(np.array(pool, dtype)[self.random.integers(len(pool), size=shape)])
