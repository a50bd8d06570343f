"""The standard pipeline."""

from canon import Phase, Pipeline, rules_of

from .simplify import sizes
from .tensorflow import LOWER

SIZES = rules_of("sizes", sizes)

STANDARD = Pipeline(
    [
        # Rules over several source ops must run before lowering takes their patterns apart.
        Phase("source", []),
        Phase("lower", [LOWER, SIZES]),
    ]
)
