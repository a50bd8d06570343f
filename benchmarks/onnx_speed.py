"""Optimizes four published ONNX models with canon and each peer in turn.

It reports the nodes that each leaves, and the CPU seconds and peak memory of its whole process.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
from onnx_peers import PEERS
from speed import HERE, Command, measure, ratio

# The repository on the Hugging Face hub, and the file in it.
MODELS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}
DOWNLOAD = """
import shutil, sys
from huggingface_hub import hf_hub_download
shutil.copy(hf_hub_download(*sys.argv[1:3]), sys.argv[3])
"""


def nodes_in(graph: onnx.GraphProto) -> int:
    """Those of its subgraphs too, but no Constant."""
    nested = [
        attribute.g for node in graph.node for attribute in node.attribute if attribute.g.node
    ]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(nodes_in, nested))


def count(path: Path) -> int:
    """In a process of its own, since a child starts with the peak memory of its parent."""
    return int(subprocess.check_output([sys.executable, __file__, "--count", path]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder to download the models into")
    parser.add_argument("peers", help="the Python that has the peers installed")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Model | Tool | Nodes | CPU s | Times canon's | Peak MB |\n|---|---|---|---|---|---|")
    for name, place in MODELS.items():
        model = arguments.models / f"{name}.onnx"
        if not model.exists():
            subprocess.run([arguments.peers, "-c", DOWNLOAD, *place, model], check=True)
        with tempfile.TemporaryDirectory() as scratch:
            outs = {tool: Path(scratch, f"{tool}.onnx") for tool in ("canon", *PEERS)}
            commands: dict[str, Command] = {
                "canon": [sys.executable, "-m", "canon", "opt", model, "-o", outs["canon"]],
                **{t: [arguments.peers, HERE / "onnx_peers.py", t, model, outs[t]] for t in PEERS},
            }
            rounds = [{t: measure(c) for t, c in commands.items()} for _ in range(arguments.rounds)]
            nodes = {tool: count(out) for tool, out in outs.items()}
        print(f"| {name} | as published | {count(model):,} | | | |")
        seconds = {tool: [run[tool][0] for run in rounds] for tool in commands}
        for tool in commands:
            times = "" if tool == "canon" else ratio(seconds[tool], seconds["canon"])
            peak, median = max(run[tool][1] for run in rounds), statistics.median(seconds[tool])
            cells = f"{nodes[tool]:,} | {median:.2f} | {times} | {peak:.0f}"
            print(f"| {name} | {tool} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--count"]:
        print(nodes_in(onnx.load(sys.argv[2], load_external_data=False).graph))
    else:
        main()
