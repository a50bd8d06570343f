"""Lowers a lookup in a static table."""

from __future__ import annotations

import numpy as np

from canon import Value, const, ops, rule
from canon.dialects.tensorflow.applications import tables

from ...lowering.segments import descending, take
from ...lowering.sizes import shape_of, wait_for


@rule(tables.Find)
def lower_table_find(keys: Value, values: Value, x: Value, default: Value) -> Value:
    """Find = a binary search of the sorted keys, with a step for each bit of their number."""
    wait_for(values, x, default)
    count, default = keys.static_size(0), ops.reshape(default, [])
    if not count:
        return ops.Broadcast(default, shape_of(x))
    keys, order = descending(keys)
    place = const(0, np.int64)
    for bit in reversed(range((count - 1).bit_length())):
        further = ops.Min(place + (1 << bit), count - 1)
        place = ops.Select(take(keys, further) < x, place, further)
    found = take(take(ops.with_rank(values, 1), order), place)
    return ops.Select(ops.Equal(take(keys, place), x), found, default)
