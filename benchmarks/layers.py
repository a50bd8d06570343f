"""Latency in ONNX Runtime of the export with whole layers, the export in parts, and tf2onnx's.

The method and the arguments are those of export.py.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx
from export import agrees, by_peers, kinds, latencies, recorded, runner

import canon

MODELS = ["lstm", "gru", "bert_tiny", "t5_tiny"]


def row(arguments: argparse.Namespace, case: dict[str, Any], scratch: Path) -> list[str]:
    model, names = arguments.models / case["model"], case["outputs"]
    feeds, want = recorded(arguments.models, case)
    standard, runs, paths = canon.standard_pipeline(), [], []
    for pipeline in (standard.enable("layers"), standard):
        graph = canon.load(model, outputs=names)
        canon.canonicalize(graph, pipeline)
        paths.append(scratch / f"{len(paths)}.onnx")
        canon.save(graph, paths[-1])
        runs.append(runner(paths[-1], feeds, list(graph.outputs)))
        if not agrees(runs[-1], want, case):
            sys.exit(f"{case['name']}: canon's export disagrees with the record")
    theirs = by_peers(arguments.peers, model, feeds, names, arguments.cache)
    with contextlib.suppress(Exception):  # ONNX Runtime's errors have no narrower base.
        if agrees(run := runner(theirs, feeds, names), want, case):
            runs.append(run)
            paths.append(theirs)
    times = map(statistics.median, zip(*latencies(runs, arguments.seconds), strict=True))
    counts = [len(list(kinds(onnx.load(path).graph))) for path in paths]
    cells = [f"{ms:.3f} ({count})" for ms, count in zip(times, counts, strict=True)]
    return [case["name"], *cells, "no file that runs and agrees"][:4]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="a Python with tf2onnx and onnxslim")
    parser.add_argument("models", type=Path, help="the suite's folder")
    parser.add_argument("--cache", type=Path, default=Path("build/peer-exports"))
    parser.add_argument("--only", nargs="+", metavar="NAME", default=MODELS)
    parser.add_argument("--seconds", type=float, default=1, help="of timing, for each model")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    print("| Model | With layers, ms (nodes) | In parts | tf2onnx |\n" + "|---" * 4 + "|")
    for case in json.loads((arguments.models / "index.json").read_text()):
        if case["name"] in arguments.only:
            with tempfile.TemporaryDirectory() as scratch:
                print("|", " | ".join(row(arguments, case, Path(scratch))), "|", flush=True)


if __name__ == "__main__":
    main()
