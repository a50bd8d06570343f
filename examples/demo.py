"""Takes an ONNX and a TensorFlow model to ONNX, and holds each stage against a recorded result."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import canon

MODELS = {"encoder.onnx": "PyTorch", "transformer.pb": "TensorFlow"}
TOLERANCE = 1e-4


def agrees(model: Path, framework: str) -> bool:
    feeds = dict(np.load(model.with_suffix(".npz")))
    expected = feeds.pop("hidden")

    graph = canon.load(model)
    print(f"{model.name}: {len(graph)} nodes")
    results = {"as loaded, in numpy": canon.evaluate(graph, feeds)}

    report = canon.canonicalize(graph)
    print(f"{report}: {len(graph)} nodes")
    results["canonical, in numpy"] = canon.evaluate(graph, feeds)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "optimized.onnx")
        canon.save(graph, path)
        results["exported, in ONNX Runtime"] = onnxruntime.InferenceSession(path).run(None, feeds)

    print(f"largest difference from {framework}'s result:")
    errors = {stage: np.abs(hidden - expected).max() for stage, (hidden,) in results.items()}
    for stage, error in errors.items():
        print(f"  {stage:26}{error:.1e}")
    return all(error < TOLERANCE for error in errors.values())


def main() -> int:
    verdicts = [agrees(Path(__file__).with_name(name), maker) for name, maker in MODELS.items()]
    agree = all(verdicts)
    print("the results agree" if agree else "the results DIFFER")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
