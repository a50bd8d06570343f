"""The facts that canon gives ONNX Runtime's own ops, held against what that runtime computes."""

import numpy as np
import pytest
from onnx_models import floats, kinds, model, optimized, run, saved

import canon

B, S, H = 2, 3, 16
X, ROW, IDS = floats(B, S, H), floats(H), np.ones((B, S), np.int32)
BYTES, SCALE = np.ones((H, 3 * H), np.uint8), np.array(0.5, np.float32)
# The outputs, the op with its attributes, and the operands, of which None is absent.
CASES = [
    ("y", "Gelu", [X]),
    ("y", "FastGelu", [X, ROW]),
    ("y", "BiasGelu", [X, ROW]),
    ("y", "QuickGelu", [X]),
    ("y", "RotaryEmbedding", [X, np.int64([0]), floats(4, 4), floats(4, 4)]),
    ('y, "", "", z', "SkipLayerNormalization", [X, X, ROW, ROW]),
    ('y, "", "", z', "SkipSimplifiedLayerNormalization", [X, X, ROW]),
    ("y, m, z", "EmbedLayerNormalization", [IDS, None, X[0], X[1], None, ROW, ROW, IDS]),
    ("y, z", "Attention<num_heads = 2>", [X, floats(H, 24), floats(24)]),
    ("y", "Attention<num_heads = 2, qkv_hidden_sizes = [4, 4, 6]>", [X, floats(H, 14), floats(14)]),
    ("y", "QAttention<num_heads = 2>", [X.astype(np.uint8), BYTES, floats(3 * H), SCALE, SCALE]),
    ("y, k, v", "MultiHeadAttention<num_heads = 2>", [X, floats(B, 5, H), floats(B, 5, 8)]),
    ("y", "MatMulNBits<K = 16, N = 5, block_size = 16>", [X, BYTES[:5, None, :8], ROW[:5]]),
    ("y", "DynamicQuantizeMatMul", [X, BYTES, SCALE]),
    ("y", "MatMulIntegerToFloat", [X.astype(np.uint8), BYTES, SCALE, SCALE]),
]  # fmt: skip
TYPES = {"float32": "float", "int32": "int32", "int64": "int64", "uint8": "uint8"}


def declared(name, x):
    return f"{TYPES[x.dtype.name]}{list(x.shape) if x.ndim else ''} {name}"


@pytest.mark.parametrize(("outputs", "op", "operands"), CASES, ids=[case[1] for case in CASES])
def test_the_facts_are_those_of_the_runtimes_results(tmp_path, outputs, op, operands):
    feeds = {f"x{k}": np.array(x) for k, x in enumerate(operands) if x is not None}
    names = ", ".join('""' if x is None else f"x{k}" for k, x in enumerate(operands))
    inputs = ", ".join(declared(*feed) for feed in feeds.items())
    results = outputs.replace('"", ', "")
    text = f"g ({inputs}) => ({results}) {{ {outputs} = com.microsoft.{op}({names}) }}"
    proto = model(text, com_microsoft=1)
    values = canon.load(saved(proto, tmp_path)).outputs.values()
    for value, array in zip(values, run(proto, **feeds), strict=True):
        assert value.ranked
        assert not value.facts.contradicts(canon.Facts(array.dtype, array.shape))
    assert next(iter(values)).facts.static


def test_what_follows_is_simplified_without_value_info(tmp_path):
    before = model("""g (float[b, s, 8] x, float[8] c) => (float[b, s, 8] y) {
        z = com.microsoft.BiasGelu(x, c)
        negated = Neg(z)
        y = Neg(negated)
    }""", com_microsoft=1)  # fmt: skip
    assert kinds(optimized(before, tmp_path)[0]) == ["BiasGelu"]
