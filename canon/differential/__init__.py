"""Runs a model before and after rewriting, and finds the rewrite that changed its results."""

from .blame import Culprit, blame
from .exported import NotRun, random_outputs, run_exported
from .feeds import generate
from .trial import Comparison, Trial, compare

__all__ = [
    "Comparison",
    "Culprit",
    "NotRun",
    "Trial",
    "blame",
    "compare",
    "generate",
    "random_outputs",
    "run_exported",
]
