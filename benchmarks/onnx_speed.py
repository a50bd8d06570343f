"""Optimizes four published ONNX models with canon and each peer in turn.

It reports the nodes that each leaves, and the CPU seconds and peak memory of its whole process.
Then canon alone converts a model with 2.5 GB of external data.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx_peers import PEERS
from speed import HERE, Command, cells, in_turn, measure

# The repository on the Hugging Face hub, and the file in it.
MODELS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}
FLOAT = onnx.TensorProto.FLOAT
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


def write_large(path: Path, layers: int = 38, width: int = 4096) -> None:
    """Dense layers whose weights are external data. Each is a Gemm, as PyTorch exports it."""
    nodes, weights, random = [], [], np.random.default_rng(0)
    with (beside := path.with_suffix(".data")).open("wb") as data:
        for k in range(layers):
            array = random.random((width, width), np.float32)
            weight = onnx.TensorProto(name=f"w{k}", dims=array.shape, data_type=FLOAT)
            weight.data_location = weight.EXTERNAL
            place = {"location": beside.name, "offset": data.tell(), "length": array.nbytes}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            data.write(array.data)
            weights.append(weight)
            nodes.append(onnx.helper.make_node("Gemm", [f"x{k}", f"w{k}"], [f"y{k}"], transB=1))
            nodes.append(onnx.helper.make_node("Tanh", [f"y{k}"], [f"x{k + 1}"]))
    first, last = (
        [onnx.helper.make_tensor_value_info(f"x{k}", FLOAT, ["batch", width])] for k in (0, layers)
    )
    graph = onnx.helper.make_graph(nodes, "large", first, last, weights)
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 20)]), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder to download the models into")
    parser.add_argument("peers", help="the Python that has the peers installed")
    parser.add_argument("--rounds", type=int, default=5)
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
            runs = in_turn(commands, arguments.rounds)
            nodes = {tool: count(out) for tool, out in outs.items()}
        print(f"| {name} | as published | {count(model):,} | | | |")
        for tool in commands:
            print(f"| {name} | {tool} | {nodes[tool]:,} | {cells(runs, tool)} |", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "large.onnx"), Path(scratch, "out.onnx")
        subprocess.run([sys.executable, __file__, "--large", model], check=True)
        seconds, peak = measure([sys.executable, "-m", "canon", "opt", model, "-o", out])
        size = model.with_suffix(".data").stat().st_size / 1e6
        print(f"\n{size:,.0f} MB of external data: {seconds:.1f} CPU s, {peak:,.0f} MB at the peak")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--count"]:
        print(nodes_in(onnx.load(sys.argv[2], load_external_data=False).graph))
    elif sys.argv[1:2] == ["--large"]:
        write_large(Path(sys.argv[2]))
    else:
        main()
