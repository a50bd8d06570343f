"""A TensorFlow op that canon does not know, and its lowering.

canon show examples/custom_op.pbtxt
canon check examples/custom_op.py
canon opt examples/custom_op.pbtxt --load examples/custom_op.py --verify -o gate.onnx
"""

import numpy as np

from canon import FLOATS, rule
from canon.dialects.tensorflow import TensorFlowOp
from canon.ops import Sigmoid, size, slice_axis


class GatedUnit(TensorFlowOp):
    """The first half of the last axis, gated by the second: a * sigmoid(sharpness * b)."""

    # The class has the op's name, and its fields have the names and defaults of the attributes.
    sharpness: float = 1.0

    def evaluate(self, x):
        """The meaning that the lowering is checked against. The parameters name the operands."""
        a, b = np.split(x, 2, axis=-1)
        return a / (1 + np.exp(-self.sharpness * b))

    @classmethod
    def generate(cls, draw):
        """Valid operands and attributes, for the checker."""
        draw.operand(FLOATS, (*draw.shape(), 2 * draw.size()))
        return cls(sharpness=draw.choice([1.0, 0.5, 2.0]))


@rule(GatedUnit, approximate=True)
def lower_gated_unit(op, x):
    """Two slices, a sigmoid and a product."""
    width = size(x, -1)  # A number or a value, as the shape allows. It waits for the rank of x.
    a, b = slice_axis(x, -1, 0, width // 2), slice_axis(x, -1, width // 2, width)
    return a * Sigmoid(b * op.sharpness)
