"""Both presets allow a rounding and refuse a fault, in every float dtype."""

import numpy as np
import pytest

from canon import Graph, placeholder, rule, variables
from canon.differential.trial import Trial
from canon.ir.dtype import as_dtype
from canon.numerics.floats import is_short, precision
from canon.testing import check_on

DTYPES = ["bfloat16", "float16", "float32", "float64"]
x, y, z = variables("x y z")


@rule((x * y) * z, approximate=True)
def regroup(x, y, z):
    return x * (y * z)


@rule((x * y) * z, approximate=True)
def regroup_and_grow(x, y, z):
    return x * (y * z) * 1.5


def product(dtype, build):
    inputs = [placeholder(name, dtype, (64,)) for name in "xyz"]
    return Graph(inputs, {"out": build(*inputs)})


def feeds(dtype):
    random = np.random.default_rng(0)
    return {name: random.uniform(1, 2, 64).astype(as_dtype(dtype)) for name in "xyz"}


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_checker_allows_another_order_and_no_more(dtype):
    graph = product(dtype, lambda x, y, z: (x * y) * z)
    check_on(regroup, graph, feeds(dtype))
    with pytest.raises(AssertionError, match="before and"):
        check_on(regroup_and_grow, graph, feeds(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_verify_allows_another_order_and_no_more(dtype):
    trial = Trial(product(dtype, lambda x, y, z: (x * y) * z), feeds(dtype))
    regrouped = trial.judge(product(dtype, lambda x, y, z: x * (y * z)))
    assert regrouped.largest > 0 and not regrouped.differs
    assert trial.judge(product(dtype, lambda x, y, z: x * (y * z) * 1.5)).differs


def test_bfloat16_has_its_own_precision():
    dtype = as_dtype("bfloat16")
    assert precision(dtype).eps == 2**-7
    assert is_short(np.array([0.5, 1.0, 5.0625], dtype)).tolist() == [True, True, False]
