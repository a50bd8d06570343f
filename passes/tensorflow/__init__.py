"""Lowerings from TensorFlow's ops to the canonical ones, a module for each family."""

import pkgutil

from canon import rules_of

_FAMILIES = [found.name for found in pkgutil.iter_modules(__path__) if not found.ispkg]
LOWER = rules_of("lower_tensorflow", *[f"{__name__}.{family}" for family in _FAMILIES])
LOWER_APPLICATIONS = rules_of(
    "lower_tensorflow_applications",
    f"{__name__}.applications",
    when_imported="canon.dialects.tensorflow.applications",
)
