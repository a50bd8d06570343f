"""Facts for what ONNX Runtime has beyond the standard, of which `onnx` infers nothing.

The ops are still carried. With these facts, what follows them can be lowered and simplified.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import onnx

from ...ir import PENDING, Facts, Unknown
from ...ir.dtype import INT32

if TYPE_CHECKING:
    from ._base import OnnxOp

_Attributes = dict[str, Any]


def _elementwise(attributes: _Attributes, x: Facts, *_: Any) -> list[Facts]:
    return [Facts(x.dtype, x.shape)]


def _normalized(attributes: _Attributes, x: Facts, scale: Facts, *_: Any) -> list[Facts]:
    return [Facts(scale.dtype, x.shape)]


def _skip_normalized(attributes: _Attributes, x: Facts, *_: Any) -> list[Facts]:
    """The result, two statistics for training, and the sum before it is normalized."""
    like = Facts(x.dtype, x.shape)
    return [like, PENDING, PENDING, like]


def _embedded(attributes: _Attributes, ids: Facts, _: Any, words: Facts, *__: Any) -> list[Facts]:
    """The result, the length of each sequence, and the sum before it is normalized."""
    like = Facts(words.dtype, [*ids.dims, words.dims[1]])
    return [like, Facts(INT32, ids.dims[:1]), like]


def _attention(
    attributes: _Attributes, x: Facts, weights: Facts, bias: Facts | None = None, *_: Any
) -> list[Facts]:
    """The weights hold those of queries, keys and values. The cache stacks keys and values."""
    hidden = (attributes.get("qkv_hidden_sizes") or [weights.dims[1] // 3])[-1]
    dtype = (bias or x).dtype  # In QAttention, x is quantized.
    return [Facts(dtype, [*x.dims[:2], hidden]), Facts(dtype, [2, x.dims[0], None, None, None])]


def _heads(query: Facts, hidden: Any) -> list[Facts]:
    """The result, and the caches of keys and of values."""
    caches = [Facts(query.dtype, [None] * 4)] * 2
    return [Facts(query.dtype, [*query.dims[:2], hidden]), *caches]


def _multi_head(
    attributes: _Attributes, query: Facts, _: Any = None, value: Facts | None = None, *__: Any
) -> list[Facts]:
    return _heads(query, value.dims[2] if value and len(value.shape or ()) == 3 else None)


def _group_query(
    attributes: _Attributes, query: Facts, key: Facts | None = None, *_: Any
) -> list[Facts]:
    """Without `key`, `query` holds keys and values too. The caches may be quantized."""
    return _heads(query, query.dims[2] if key else None)[:1]


def _packed_product(attributes: _Attributes, x: Facts, *_: Any) -> list[Facts]:
    return [Facts(x.dtype, [*x.dims[:-1], attributes["N"]])]


def _quantized_product(
    attributes: _Attributes, x: Facts, weights: Facts, scale: Facts, *_: Any
) -> list[Facts]:
    return [Facts(scale.dtype, [*x.dims[:-1], weights.dims[1]] if weights.rank == 2 else None)]


def _spectrogram(
    attributes: _Attributes, signal: Facts, _: Any, window: Facts | None, length: Facts | None
) -> list[Facts]:
    """The runtime also takes a real signal without its last axis, and PyTorch exports it so."""
    if signal.rank != 2:
        return []
    (bins,) = window.dims if window else (length and length.elements) or (None,)
    if bins is not None and attributes.get("onesided", 1):
        bins = bins // 2 + 1
    return [Facts(signal.dtype, [signal.dims[0], None, bins, 2])]


_MICROSOFT: dict[str, Callable[..., list[Facts]]] = {
    "Gelu FastGelu BiasGelu QuickGelu BiasAdd BiasSoftmax": _elementwise,
    "GroupNorm RotaryEmbedding MoE QMoE": _elementwise,
    "SkipLayerNormalization SkipSimplifiedLayerNormalization": _skip_normalized,
    "EmbedLayerNormalization": _embedded,
    "Attention QAttention": _attention,
    "MultiHeadAttention": _multi_head,
    "GroupQueryAttention": _group_query,
    "MatMulNBits MatMulBnb4": _packed_product,
    "DynamicQuantizeMatMul MatMulIntegerToFloat": _quantized_product,
}
_FACTS: dict[tuple[str, str], Callable[..., list[Facts]]] = {
    **{("com.microsoft", kind): f for kinds, f in _MICROSOFT.items() for kind in kinds.split()},
    ("", "STFT"): _spectrogram,
    # The runtime has these in the standard's domain, at opsets where the standard does not.
    ("", "LayerNormalization"): _normalized,
    ("", "SimplifiedLayerNormalization"): _normalized,
}


def runtime_facts(op: OnnxOp, operands: Sequence[Facts | None]) -> list[Facts]:
    """The facts of as many of the first results of `op` as are known here."""
    if (infer := _FACTS.get(op._place)) is None:
        return []
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in op._attribute_protos()}
    try:
        return infer(attributes, *operands)
    except (Unknown, AttributeError, LookupError, TypeError, ValueError):
        return []  # An operand is unranked, or the node is invalid, which its runtime will say.
