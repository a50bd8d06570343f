"""Property tests for rules, generated from their patterns. See docs/soundness.md."""

from ._check import check, check_on
from ._modules import cases
from ._strategies import graphs
from ._verdict import Verdict

__all__ = ["Verdict", "cases", "check", "check_on", "graphs"]
