"""Random ONNX graphs give the runtime the same results after canon as before."""

from collections import Counter

import pytest
from onnx_fuzzing import trial
from onnx_models import assert_same_results, floats, model, optimized


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_graphs_keep_their_results(first, tmp_path):
    outcomes = Counter(trial(seed, tmp_path) for seed in range(first, first + 50))
    assert outcomes["lowered"] > outcomes["carried"] + outcomes["invalid"], outcomes


def test_a_scalar_bound_of_a_minimum_is_not_given_to_a_slice(tmp_path):
    constants = " ".join(f"c{k} = Constant <value_ints = [{n}]> ()" for k, n in enumerate([-1, 4]))
    before = model(f"g (float[n] x) => (float[m] y) {{ {constants} y = Slice(x, c0, c1) }}")
    after, _ = optimized(before, tmp_path)
    for size in (2, 6):
        assert_same_results(before, after, x=floats(size))
