"""Lowerings from TensorFlow's ops to the canonical ones, a module for each family.

They wait for their dialect, so that a model which does not need them does not pay for them.
"""

import pkgutil

from canon import rules_of

_DIALECT = "canon.dialects.tensorflow"
_FAMILIES = [m.name for m in pkgutil.iter_modules(__path__, f"{__name__}.") if not m.ispkg]

SOURCE = [
    rules_of(name, f"{__name__}.source.{name}", when_imported=_DIALECT)
    for name in ("dilation", "splits")
]
LOWER = rules_of("lower_tensorflow", *_FAMILIES, when_imported=_DIALECT)
LOWER_APPLICATIONS = rules_of(
    "lower_tensorflow_applications",
    f"{__name__}.applications",
    when_imported=f"{_DIALECT}.applications",
)
