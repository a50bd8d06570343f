"""One conversion by a peer, as its documentation recommends. Runs in the peers' environment.

python peers.py TOOL MODEL.pb OUT
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

OUTPUTS = ["Identity:0", "Identity_1:0"]


def _read(model: str) -> Any:
    import tensorflow as tf

    return tf.compat.v1.GraphDef.FromString(Path(model).read_bytes())


def openvino(model: str, out: str) -> None:
    import openvino as ov

    ov.save_model(ov.convert_model(model), f"{out}.xml", compress_to_fp16=False)


def tf2onnx(model: str, out: str) -> None:
    from tf2onnx import convert

    inputs = [f"{node.name}:0" for node in _read(model).node if node.op == "Placeholder"]
    ends = ["--inputs", ",".join(inputs), "--outputs", ",".join(OUTPUTS)]
    sys.argv[1:] = ["--graphdef", model, "--output", f"{out}.onnx", "--opset", "18", *ends]
    convert.main()


def grappler(model: str, out: str) -> None:
    import tensorflow as tf
    from tensorflow.python.grappler import tf_optimizer

    meta = tf.compat.v1.MetaGraphDef(graph_def=_read(model))
    meta.collection_def["train_op"].node_list.value.extend(OUTPUTS)
    optimized = tf_optimizer.OptimizeGraph(tf.compat.v1.ConfigProto(), meta)
    Path(f"{out}.pb").write_bytes(optimized.SerializeToString())


if __name__ == "__main__":
    {tool.__name__: tool for tool in (openvino, tf2onnx, grappler)}[sys.argv[1]](*sys.argv[2:])
