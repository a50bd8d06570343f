"""Sets canon's export beside tf2onnx's after onnxslim: nodes, and latency in ONNX Runtime.

MODELS is a suite: a folder with an index.json, models, and the arrays recorded for them. A model
is left out if it has a loop, or if the peers give no file that runs and agrees with the record.
Latency is CPU time on one thread, with ONNX Runtime's own optimizations on, the two files run in
turn, on the largest recorded feed.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import canon

Arrays = dict[str, np.ndarray]


def recorded(folder: Path, case: dict[str, Any]) -> tuple[Arrays, list[np.ndarray]]:
    """The largest feed of a case, and TensorFlow's outputs for it."""
    runs = []
    with np.load(folder / case["data"]) as data:
        for run in range(case["runs"]):
            prefix = f"{run}/in/"
            feeds = {key.removeprefix(prefix): data[key] for key in data if key.startswith(prefix)}
            runs.append((feeds, [data[f"{run}/out/{k}"] for k in range(len(case["outputs"]))]))
    return max(runs, key=lambda run: sum(feed.size for feed in run[0].values()))


def by_peers(python: Path, model: Path, inputs: Arrays, outputs: list[str], cache: Path) -> Path:
    """The peers' file, which is missing if they fail. Either outcome is kept in `cache`."""
    source = model / "saved_model.pb" if model.is_dir() else model
    stem = cache / f"{model.stem}-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}"
    plain, slim, log = (Path(f"{stem}{end}") for end in (".plain.onnx", ".onnx", ".log"))
    if not log.exists():
        ends = ["--inputs", ",".join(f"{n}:0" for n in inputs), "--outputs", ",".join(outputs)]
        given = ["--saved-model", model] if model.is_dir() else ["--graphdef", model, *ends]
        text = b""
        for command in (
            ["tf2onnx.convert", *given, "--opset", "18", "--output", plain],
            ["onnxslim", plain, slim],
        ):
            done = subprocess.run([python, "-m", *command], capture_output=True, check=False)
            text += done.stdout + done.stderr
        log.write_bytes(text)
    return slim


def kinds(graph: onnx.GraphProto) -> Iterator[str]:
    """The kind of each node, nested ones included and constants left out."""
    for node in graph.node:
        if node.op_type != "Constant":
            yield node.op_type
        for attribute in node.attribute:
            yield from kinds(attribute.g)


def runner(path: Path, feeds: Arrays, names: list[str]) -> Callable[[], list[np.ndarray]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options)
    named = {i.name: feeds[i.name.removesuffix(":0")] for i in session.get_inputs()}
    return lambda: session.run(names, named)


def agrees(run: Callable[[], list[np.ndarray]], want: list[np.ndarray], case: Any) -> bool:
    return all(
        a.shape == b.shape and np.allclose(a, b, case["rtol"], case["atol"])
        for a, b in zip(run(), want, strict=True)
    )


def latencies(runs: list[Callable[[], Any]], seconds: float) -> list[list[float]]:
    """For each round, the milliseconds of each run: the least of a few, so with warm caches."""
    rounds: list[list[float]] = []
    end = time.thread_time() + seconds
    while len(rounds) < 5 or time.thread_time() < end:
        rounds.append([min(_milliseconds(run) for _ in range(4)) for run in runs])
    return rounds


def _milliseconds(run: Callable[[], Any]) -> float:
    start = time.thread_time()
    run()
    return (time.thread_time() - start) * 1e3


def compare(arguments: argparse.Namespace, case: dict[str, Any], ours: Path) -> Any:
    """A row of the table and its two ratios, or the reason why the case is left out."""
    model, names = arguments.models / case["model"], case["outputs"]
    feeds, want = recorded(arguments.models, case)
    graph = canon.load(model, outputs=names)
    canon.canonicalize(graph)
    canon.save(graph, ours)
    if "Loop" in kinds(onnx.load(ours).graph):
        return "it is recurrent"
    runs = [runner(ours, feeds, list(graph.outputs))]
    if not agrees(runs[0], want, case):
        sys.exit(f"{case['name']}: canon's export disagrees with the record")
    theirs = by_peers(arguments.peers, model, feeds, names, arguments.cache)
    if not theirs.exists():
        return "the peers write no file"
    try:
        runs.append(runner(theirs, feeds, names))
        if not agrees(runs[1], want, case):
            return "the peers' file disagrees with the record"
    except Exception:  # ONNX Runtime's errors have no narrower base.
        return "the peers' file does not run"
    nodes = [len(list(kinds(onnx.load(path).graph))) for path in (ours, theirs)]
    rounds = latencies(runs, arguments.seconds)
    low, ratio, high = statistics.quantiles([a / b for a, b in rounds], n=4)
    times = [f"{statistics.median(column):.3f}" for column in zip(*rounds, strict=True)]
    spread = f"{ratio:.2f} ({low:.2f} to {high:.2f})"
    row = [case["name"], *nodes, f"{nodes[0] / nodes[1]:.2f}", *times, spread]
    return row, nodes[0] / nodes[1], ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="a Python with tf2onnx and onnxslim")
    parser.add_argument("models", type=Path, help="the suite's folder")
    parser.add_argument("--cache", type=Path, default=Path("build/peer-exports"))
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seconds", type=float, default=2, help="of timing, for each model")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    print(
        "| Model | Nodes | Peers' | Ratio | ms | Peers' | Ratio (quartiles) |\n" + "|---" * 7 + "|"
    )
    ratios, left_out = [], []
    for case in json.loads((arguments.models / "index.json").read_text()):
        if not arguments.only or case["name"] in arguments.only:
            with tempfile.TemporaryDirectory() as scratch:
                outcome = compare(arguments, case, Path(scratch, "model.onnx"))
            if isinstance(outcome, str):
                left_out.append(f"{case['name']} is left out: {outcome}.")
            else:
                print("|", " | ".join(map(str, outcome[0])), "|", flush=True)
                ratios.append(outcome[1:])
    if ratios:
        nodes, latency = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"| Geometric mean | | | {nodes:.2f} | | | {latency:.2f} |")
    print("", *left_out, sep="\n")


if __name__ == "__main__":
    main()
