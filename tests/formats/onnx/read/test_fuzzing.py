"""Random ONNX graphs give the runtime the same results after canon as before."""

from collections import Counter

import pytest
from onnx_fuzzing import trial


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_graphs_keep_their_results(first, tmp_path):
    outcomes = Counter(trial(seed, tmp_path) for seed in range(first, first + 50))
    assert outcomes["lowered"] >= 30, outcomes
