"""Selections: one instruction for a pattern of canonical ops, where that means the same."""

# These come first, since other selections would take their last node alone.
from . import cells, elements, joint_formulas  # noqa: F401

# isort: split
from . import elementwise_formulas, norm_formulas  # noqa: F401

# isort: split
from . import activations, channels, formulas, images, indices, layers, losses, masks, moves, scans  # noqa: F401

# isort: split
# These come last, since a constant operand is leaner still.
from . import conventions  # noqa: F401
