"""Facts and values in few words, for drawings and explanations."""

from __future__ import annotations

import zlib
from functools import lru_cache

from .facts import Facts
from .node import Value
from .op import Const

_LONGEST_SIZE = 18


@lru_cache(4096)
def brief(facts: Facts) -> str:
    """`facts`, with a tag such as ~3fa0 for each long size. Equal sizes have equal tags."""
    if not facts.shape:
        return str(facts)
    sizes = [
        text if len(text) <= _LONGEST_SIZE else f"~{zlib.crc32(ascii(text).encode()) >> 16:04x}"
        for text in map(str, facts.shape)
    ]
    return f"{facts.dtype.name}[{', '.join(sizes)}]"


def describe(bound: object) -> str:
    """A value, a run of operands or an attribute."""
    if isinstance(bound, Value):
        if isinstance(bound.op, Const) and bound.op.value.array.size <= 8:
            array = bound.op.value.array
            numbers = ", ".join(map(str, array.reshape(-1)))
            return f"{bound.facts} {f'[{numbers}]' if array.ndim else numbers}"
        index = f":{bound.index}" if bound.index else ""
        return f"{bound.node}{index} {brief(bound.facts)}"
    if type(bound) is tuple and bound and isinstance(bound[0], Value):
        more = ", ..." if len(bound) > 3 else ""
        return f"({', '.join(map(describe, bound[:3]))}{more})"
    return str(bound)
