"""ONNX's ops, by ONNX's names: `onnx.Conv`. Each class is made from its schema when first used."""

from __future__ import annotations

import importlib
import pkgutil

from ...errors import unknown_name
from ._base import OnnxOp
from ._foreign import Foreign, Stored
from ._schemas import op_class, standard_ops
from ._types import element_type

__all__ = ["Foreign", "OnnxOp", "Stored", "element_type"]

for _family in pkgutil.iter_modules(__path__):  # They hold the generators, and some meanings.
    importlib.import_module(f"{__name__}.{_family.name}")


def __dir__() -> list[str]:
    return [*__all__, *standard_ops()]


def __getattr__(name: str) -> type[OnnxOp]:
    if name not in standard_ops():
        raise AttributeError(str(unknown_name("ONNX op", name, __dir__())))
    return op_class(name)
