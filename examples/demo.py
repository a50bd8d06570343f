"""Converts transformer.pb to ONNX, and holds each stage against TensorFlow's recorded result."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import canon

MODEL = Path(__file__).with_name("transformer.pb")
TOLERANCE = 1e-4


def main() -> int:
    feeds = dict(np.load(MODEL.with_suffix(".npz")))
    expected = feeds.pop("hidden")

    graph = canon.load(MODEL)
    print(f"{MODEL.name}: {len(graph)} nodes")
    results = {"as loaded, in numpy": canon.evaluate(graph, feeds)}

    report = canon.canonicalize(graph)
    print(f"{report}: {len(graph)} nodes")
    results["canonical, in numpy"] = canon.evaluate(graph, feeds)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "transformer.onnx")
        canon.save(graph, path)
        results["exported, in ONNX Runtime"] = onnxruntime.InferenceSession(path).run(None, feeds)

    print("largest difference from TensorFlow's result:")
    errors = {stage: np.abs(hidden - expected).max() for stage, (hidden,) in results.items()}
    for stage, error in errors.items():
        print(f"  {stage:26}{error:.1e}")
    agree = all(error < TOLERANCE for error in errors.values())
    print("the results agree" if agree else "the results DIFFER")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
