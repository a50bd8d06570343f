"""An emitter for each canonical op: the instructions that have its meaning in any case."""

from . import (  # noqa: F401
    control,
    detection,
    elementwise,
    functions,
    indexing,
    integers,
    linear,
    moves,
    quantization,
    reductions,
    windows,
)
