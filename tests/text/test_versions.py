"""Files that a release wrote must open in every later one. Never write the samples again."""

from pathlib import Path

import numpy as np
import pytest

import canon
from canon.text._syntax import VERSION

HERE = Path(__file__).parent
FOLDERS = [HERE / f"version_{number}" for number in range(1, VERSION + 1)]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_saved_model_still_gives_tensorflows_result(folder):
    recorded = np.load(HERE.parents[1] / "examples" / "transformer.npz")
    feeds = {name: recorded[name] for name in ("ids", "mask")}
    (hidden,) = canon.evaluate(canon.load(folder / "transformer.canon"), feeds)
    np.testing.assert_allclose(hidden, recorded["hidden"], atol=1e-4)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("sample", ["ops", "lists"])
def test_saved_ops_keep_their_names_attributes_and_meanings(folder, sample):
    graph, recorded = canon.load(folder / f"{sample}.canon"), np.load(folder / f"{sample}.npz")
    assert list(graph.outputs) == list(recorded)
    for name, result in zip(graph.outputs, canon.evaluate(graph, {}), strict=True):
        np.testing.assert_allclose(result, recorded[name], 1e-5, 1e-6, err_msg=name, strict=True)
