"""Times canon and each peer in turn, and reports ratios with their spread, and peak memory.

Every figure is for a whole process, in CPU seconds, start-up included.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).parent
# A peer is left out where one run takes it many minutes, or more memory than a laptop has.
PEERS = {
    "bert_tiny": ["openvino", "tf2onnx", "grappler"],
    "bert_8k": ["openvino", "tf2onnx", "grappler"],
    "bert_24k": ["grappler"],
    "bert_80k": ["grappler"],
    "bert_base": ["openvino"],
}
CHAINS = (1_000, 10_000, 50_000)
SLOW_SECONDS = 20
"""A peer that takes longer is run once only."""
Command = Sequence[str | Path]


def measure(command: Command) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one process."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-2000:].decode(errors='replace')}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def in_turn(commands: Mapping[str, Command], rounds: int) -> dict[str, list[tuple[float, float]]]:
    """What `measure` gives for each tool in each round."""
    runs = {tool: [measure(command)] for tool, command in commands.items()}
    for _ in range(rounds - 1):
        for tool, command in commands.items():
            if tool == "canon" or runs[tool][0][0] < SLOW_SECONDS:
                runs[tool].append(measure(command))
    return runs


def ratio(theirs: Sequence[float], ours: Sequence[float]) -> str:
    """The median of the rounds' ratios, and their range."""
    if len(theirs) == 1:
        return f"{theirs[0] / statistics.median(ours):.1f} (one run)"
    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    return f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def cells(runs: Mapping[str, Sequence[tuple[float, float]]], tool: str) -> str:
    """A tool's CPU seconds, their ratio to canon's, and its peak memory."""
    seconds, peaks = zip(*runs[tool], strict=True)
    times = "" if tool == "canon" else ratio(seconds, [each for each, _ in runs["canon"]])
    return f"{statistics.median(seconds):.2f} | {times} | {max(peaks):.0f}"


def conversions(arguments: argparse.Namespace) -> dict[str, dict[str, float]]:
    print("| Model | Tool | CPU s | Times canon's | Peak MB |\n|---|---|---|---|---|")
    medians: dict[str, dict[str, float]] = {}
    for name in arguments.only or PEERS:
        model = arguments.models / f"{name}.pb"
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "out")
            commands: dict[str, Command] = {
                "canon": [sys.executable, "-m", "canon", "opt", model, "-o", f"{out}.onnx"],
                **{t: [arguments.peers, HERE / "peers.py", t, model, out] for t in PEERS[name]},
            }
            runs = in_turn(commands, arguments.rounds)
        for tool in commands:
            medians.setdefault(tool, {})[name] = statistics.median(each for each, _ in runs[tool])
            print(f"| {name} | {tool} | {cells(runs, tool)} |", flush=True)
    return medians


def rewrites(arguments: argparse.Namespace) -> None:
    print("\n| Nodes | canon, µs | xDSL, times that | onnxscript, times that |\n|---|---|---|---|")
    pythons = {"canon": sys.executable, "xdsl": arguments.peers, "onnxscript": arguments.peers}
    for nodes in CHAINS:
        costs: dict[str, list[float]] = {tool: [] for tool in pythons}
        for _ in range(min(arguments.rounds, 3)):
            for tool, python in pythons.items():
                printed = subprocess.check_output([python, HERE / "chain.py", tool, str(nodes)])
                costs[tool].append(float(printed))
        ours = costs.pop("canon")
        row = [f"{statistics.median(ours):.0f}", *(ratio(c, ours) for c in costs.values())]
        print(f"| {nodes:,} | {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder that make_models.py filled")
    parser.add_argument("peers", help="the Python that has the peers installed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=PEERS, help="convert just these models")
    parser.add_argument("--plot", help="draw time against size to this file")
    arguments = parser.parse_args()
    medians = conversions(arguments)
    if arguments.plot:
        drawing = [arguments.peers, HERE / "plot.py", arguments.models, arguments.plot]
        subprocess.run(drawing, input=json.dumps(medians), text=True, check=True)
    if not arguments.only:
        rewrites(arguments)


if __name__ == "__main__":
    main()
