"""The checker knows how large a result would be before it allocates one."""

import numpy as np

from canon import Facts, Op, placeholder
from canon.testing._program import foreseen_size


class Outer(Op):
    def evaluate(self, x):
        return np.outer(x, x)

    def infer(self, x):
        return Facts(x.dtype, x.dims * 2)


def test_it_asks_a_users_op_with_the_real_sizes():
    node = Outer(placeholder("x", "float32", ["n"])).node
    assert foreseen_size(node, [np.zeros(1000, np.float32)]) == 1_000_000
