"""The standard pipeline.

No phase undoes an earlier one, and each keeps the simplifications running, so the result is a
fixed point of them all.
"""

from types import ModuleType

from canon import Phase, Pipeline, RuleSet, rules_of

from .backend import broadcasts as explicit
from .backend import composites
from .fuse import batch_norm, gelu, hard_swish, layer_norm, rows, scales, softmax
from .simplify import (
    activations,
    arithmetic,
    broadcasts,
    control,
    logic,
    padding,
    products,
    ranges,
    reductions,
    reshapes,
    slices,
    transposes,
    windows,
)
from .simplify.order import order_operands
from .tensorflow import LOWER, LOWER_APPLICATIONS, SOURCE


def _passes(*modules: ModuleType) -> list[RuleSet]:
    """A pass for each module, under its name."""
    return [rules_of(module.__name__.rpartition(".")[2], module) for module in modules]


_SIMPLIFY = [
    *_passes(arithmetic, logic, activations, reductions, windows, padding, products, slices),
    *_passes(ranges, broadcasts, control, reshapes, transposes),
]
_FUSE = [*_SIMPLIFY, *_passes(softmax, layer_norm, gelu, hard_swish, rows, batch_norm)]
_PREPARE = [
    broadcasts.align_ranks,
    broadcasts.move_before_broadcast,
    products.cancel_transposes_round_product,
    products.multiply_outer_product,
    reshapes.merge_reshapes,
    transposes.merge_transposes,
]

# Importing onnx takes longer than converting a TensorFlow model, so these wait for their dialect.
_ONNX = "canon.dialects.onnx"
_LOWER_ONNX = rules_of("lower_onnx", f"{__package__}.onnx.lowerings", when_imported=_ONNX)
_CARRY_ONNX = rules_of("carry_onnx", f"{__package__}.onnx.carrying", when_imported=_ONNX)

# An optional phase is not looked at until it is enabled, so no other run imports these.
_LAYERS = [
    rules_of("adopt_onnx_layers", f"{__package__}.onnx.layers", when_imported=_ONNX),
    rules_of("find_layers", f"{__package__}.layers", when_imported="canon"),
    RuleSet(
        "merge_moves",
        [reshapes.merge_reshapes, transposes.merge_transposes, transposes.spell_rearrangement],
    ),
]

STANDARD = Pipeline(
    [
        # Rules over several source ops must run before lowering takes their patterns apart.
        Phase("source", SOURCE),
        Phase("lower", [LOWER, LOWER_APPLICATIONS, _LOWER_ONNX, _CARRY_ONNX]),
        # These go first, or a reshape or transpose could sink away before they see it.
        Phase("prepare", [RuleSet("prepare", _PREPARE)]),
        Phase("simplify", _SIMPLIFY),
        # Fusions ask who else uses a value, which is known once the duplicates have met.
        Phase("fuse", _FUSE),
        # Folding merges the constants by which the fusions know their patterns.
        Phase("fold", [*_FUSE, *_passes(scales)]),
        Phase("order", [order_operands]),
    ],
    optional=[
        Phase("layers", _LAYERS),
        Phase("decompose", _passes(composites)),
        Phase("explicit_broadcasts", [rules_of("explicit_broadcasts", explicit)]),
    ],
)
