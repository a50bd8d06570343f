"""The base class of TensorFlow's ops."""

from __future__ import annotations

from ...ir import Op


class TensorFlowOp(Op, abstract=True):
    """A TensorFlow op. The reader finds a subclass by its class name.

    Fields have the names and defaults of TensorFlow's attributes. Attributes that have no field,
    such as `T`, are ignored. There is no `infer`: results are pending until the op is lowered.
    `evaluate` shares no logic with the lowering, so that checking one against the other is a test.
    """

    dialect = "tf"
