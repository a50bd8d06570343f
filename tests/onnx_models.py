"""ONNX models from their text form, and what canon makes of them."""

import numpy as np
import onnx
import onnxruntime

import canon

IR_VERSIONS = {7: 3, 8: 3, 9: 4, 10: 5, 11: 6, 12: 7, 13: 7}


def model(text, opset=18, **domains):
    """`domains` has the opset of each other domain, with _ for each dot in its name."""
    opsets = {"": opset} | {name.replace("_", "."): number for name, number in domains.items()}
    imports = ", ".join(f'"{name}": {number}' for name, number in opsets.items())
    header = f"<ir_version: {IR_VERSIONS.get(opset, 10)}, opset_import: [{imports}]>"
    return onnx.parser.parse_model(f"{header}\n{text}")


def saved(proto, folder, name="m.onnx"):
    (folder / name).write_bytes(proto.SerializeToString())
    return folder / name


def optimized(proto, folder, opset=None, **options):
    """The model that canon writes for `proto`, and its report."""
    graph = canon.load(saved(proto, folder), **options)
    report = canon.canonicalize(graph)
    canon.save(graph, folder / "out.onnx", opset=opset)
    return onnx.load(folder / "out.onnx"), report


def run(proto, **feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feeds)


def assert_same_results(before, after, **feeds):
    for got, want in zip(run(after, **feeds), run(before, **feeds), strict=True):
        if isinstance(want, np.ndarray) and want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, 1e-5, 1e-6, strict=True)
        else:
            np.testing.assert_equal(got, want)


def kinds(proto):
    return [node.op_type for node in proto.graph.node]


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)
