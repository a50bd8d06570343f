"""Runs a model before and after rewriting, and finds the rewrite that changed its results."""

from .blame import Culprit, blame
from .feeds import generate
from .trial import Comparison, Trial, compare

__all__ = ["Comparison", "Culprit", "Trial", "blame", "compare", "generate"]
