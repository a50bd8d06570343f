"""One optimization of an ONNX model by a peer, with its defaults. Runs in the peers' environment.

python onnx_peers.py TOOL MODEL.onnx OUT.onnx
"""

from __future__ import annotations

import sys


def onnxslim(model: str, out: str) -> None:
    import onnx
    import onnxslim

    onnx.save(onnxslim.slim(model), out)


def onnxsim(model: str, out: str) -> None:
    import onnx
    import onnxsim

    onnx.save(onnxsim.simplify(model)[0], out)


def onnxscript(model: str, out: str) -> None:
    from onnxscript import ir, optimizer

    ir.save(optimizer.optimize(ir.external_data.load_to_model(ir.load(model))), out)


def onnxruntime(model: str, out: str) -> None:
    """At the basic level, the only one whose result is standard ONNX."""
    import onnxruntime as runtime

    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = out
    runtime.InferenceSession(model, options, ["CPUExecutionProvider"])


PEERS = {tool.__name__: tool for tool in (onnxslim, onnxsim, onnxscript, onnxruntime)}

if __name__ == "__main__":
    PEERS[sys.argv[1]](*sys.argv[2:])
