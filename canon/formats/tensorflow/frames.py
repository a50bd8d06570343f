"""Turns TensorFlow 1's control flow into If and While, with functions of their own.

Only the outermost loops and conditionals of a function are outlined. Those within them move into
the new functions as they are, and have their turn when these are built.
"""

from __future__ import annotations

from ...errors import CanonError
from .frames_conditionals import outline_conditionals
from .frames_loops import outline_loops
from .frames_outline import data_needed
from .library import Library
from .source import Function

_OPERANDS = {"Switch": 2, "Enter": 1, "Exit": 1, "NextIteration": 1, "LoopCond": 1, "Merge": None}
_NAMES = {prefix + op: op for op in _OPERANDS for prefix in ("", "Ref")}
_ARRAY_WRITES = ("TensorArrayWriteV3", "TensorArrayScatterV3")


def structure(function: Function, library: Library) -> None:
    """Leave no Switch, Merge or loop frame among the nodes that the results depend on."""
    if not any(node.op in _NAMES or node.op in _ARRAY_WRITES for node in function.nodes.values()):
        return
    data = data_needed(function)
    for node in function.needed([name for name, _ in function.results]).values():
        if node.op in _NAMES:
            node.op = _NAMES[node.op]
            count = _OPERANDS[node.op] or max(len(node.inputs), 1)
            if len(node.inputs) != count:
                raise CanonError(f"{node} takes {count} operands, but has {len(node.inputs)}")
        elif node.op in _ARRAY_WRITES and node.name not in data:
            raise CanonError(
                f"only a control edge orders the write {node}; use the TensorArray that it returns"
            )
    outline_loops(function, library)
    outline_conditionals(function, library)
