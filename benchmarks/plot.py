"""Draws conversion time against graph size, from {tool: {model: seconds}} on standard input.

python plot.py MODELS OUT.svg
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from tensorflow.core.framework.graph_pb2 import GraphDef


def main(models: str, out: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "canon"})
    figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
    for tool, seconds in json.load(sys.stdin).items():
        seconds.pop("bert_base", None)  # It differs in its weights, not in its nodes.
        graphs = (GraphDef.FromString(Path(models, f"{name}.pb").read_bytes()) for name in seconds)
        axes.loglog([len(graph.node) for graph in graphs], list(seconds.values()), "o-", label=tool)
    axes.set(xlabel="nodes in the BERT GraphDef", ylabel="CPU seconds, whole process")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
