"""The text form of graphs, which docs/text-format.md describes."""

from ._files import read as read
from ._files import write as write
from ._parser import loads
from ._printer import dumps

__all__ = ["dumps", "loads"]
