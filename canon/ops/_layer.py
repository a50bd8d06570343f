"""The family of whole layers. Most runs never meet one, so each is imported when it is needed."""

from __future__ import annotations

import importlib
from typing import Any

from ..ir import CanonicalOp
from ..ir.op import LAZY_OPS

LAYERS = {
    "Attention": "_attention",
    "GRU": "_recurrent",
    "GroupNorm": "_norms",
    "LSTM": "_recurrent",
    "RMSNorm": "_norms",
    "RotaryEmbedding": "_rotary",
}
"""The module of each layer."""
LAZY_OPS.update({name: f"{__package__}.{module}" for name, module in LAYERS.items()})


class Layer(CanonicalOp, abstract=True):
    """The family of whole layers, which the optional phase `layers` finds in their parts.

    An ONNX file's own Attention, RotaryEmbedding, LSTM and GRU become these ops by default.
    """

    exact = False
    _sums = True


def layer_named(name: str) -> Any:
    if name not in LAYERS:
        raise AttributeError(f"module {__package__!r} has no attribute {name!r}", name=name)
    return getattr(importlib.import_module(LAZY_OPS[name]), name)
