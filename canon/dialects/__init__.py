"""The ops of the front ends. A dialect is imported when a model or a program first needs it."""

import importlib
from types import ModuleType

from ..ir.op import LAZY_DIALECTS

LAZY_DIALECTS["onnx"] = f"{__name__}.onnx"
LAZY_DIALECTS["tf"] = f"{__name__}.tensorflow"
LAZY_DIALECTS["complex"] = LAZY_DIALECTS["table"] = f"{__name__}.tensorflow.applications"


def __getattr__(name: str) -> ModuleType:
    """So that `import canon` is enough to write `canon.dialects.tensorflow`."""
    if f"{__name__}.{name}" not in LAZY_DIALECTS.values():
        raise AttributeError(f"there is no dialect {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
