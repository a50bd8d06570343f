"""TensorFlow's ops, by TensorFlow's names: `tf.Conv2D`. Subclass `TensorFlowOp` to add one."""

from __future__ import annotations

import importlib
import pkgutil
import typing  # Not `from typing import Any`: that would hide the op `tf.Any`.

from ...errors import unknown_name
from ...ir import OPS
from ._base import TensorFlowOp

__all__ = ["TensorFlowOp"]

for _family in pkgutil.iter_modules(__path__):
    if not _family.ispkg:
        importlib.import_module(f"{__name__}.{_family.name}")


def __dir__() -> list[str]:
    importlib.import_module(f"{__name__}.applications")
    return [*__all__, *(name[3:] for name in OPS if name.startswith("tf."))]


def __getattr__(name: str) -> typing.Any:
    # Python itself asks for private names, and those are no reason to import more ops.
    if name.startswith("_"):
        raise AttributeError(name)
    if f"tf.{name}" not in OPS and name not in __dir__():
        raise AttributeError(str(unknown_name("TensorFlow op", name, __dir__())))
    return OPS[f"tf.{name}"]
