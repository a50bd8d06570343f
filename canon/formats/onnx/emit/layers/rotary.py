"""The emitter of RotaryEmbedding."""

from __future__ import annotations

from ..... import ops
from .....ir import Value, const
from .....ir.dtype import FLOAT16, FLOAT32, INT64
from .....symbolic import Dim
from ...program import Wire
from ..scope import Scope, emits
from .heads import AS_IS, split_result
from .parts import built, expanded, in_parts


@emits(ops.RotaryEmbedding)
def rotary_embedding(
    s: Scope, op: ops.RotaryEmbedding, x: Value, cos: Value, sin: Value
) -> Wire | list[Wire]:
    """The instruction takes an entry for each pair, and the same tables for each head."""
    shape, half = s.root.shape, op.width // 2
    fits = x.dtype in (FLOAT32, FLOAT16) or s.had("RotaryEmbedding")
    if not (s.has("RotaryEmbedding") and fits and x.rank == 4):
        return in_parts(s)
    shared = [k for k in (1, 2) if cos.shape[k] == sin.shape[k] == 1 and isinstance(shape[k], int)]
    by_pair = cos.shape[3] == sin.shape[3] == half
    if not (shared and by_pair and isinstance(shape[3], int) and shape[3] % 2 == 0):
        return in_parts(s)
    # Where either axis could be the heads, the one beside a single token needs no broadcast.
    heads = 2 if shared == [1, 2] and shape[1] == 1 != shape[2] else shared[0]
    rows = {0: shape[0], 1: shape[3 - heads]}
    flat = [_without(table, heads) for table in (cos, sin)]
    tables = _looked_up(s, flat, (*rows.values(), half)) or [
        expanded(s, built(s, table), table.shape, rows) for table in flat
    ]
    attributes = {"interleaved": 1} if op.interleaved else {}
    if op.width != shape[3]:
        attributes["rotary_embedding_dim"] = op.width
    if heads == 1 or x.shape != shape:
        wire = expanded(s, s.wire(x), x.shape, dict(enumerate(shape)))
        if heads == 1:
            return s.RotaryEmbedding(wire, *tables, **attributes)
        wire = s.Reshape(wire, [0, 0, shape[2] * shape[3]])
    elif isinstance(x.op, ops.Reshape) and x.operands[0].facts.shape == (
        *shape[:2],
        shape[2] * shape[3],
    ):
        wire = s.wire(x.operands[0])
    else:
        wire = s.Reshape(x, [0, 0, shape[2] * shape[3]])
    y = s.RotaryEmbedding(wire, *tables, num_heads=shape[2], **attributes)
    return split_result(s, y, AS_IS)


def _looked_up(s: Scope, tables: list[Value], shape: tuple[Dim, ...]) -> list[Wire]:
    """The whole tables and the positions, if `tables` are their rows at those, in `shape`."""
    if not s.had("RotaryEmbedding.position_ids"):
        return []
    for table in tables:
        gathered = isinstance(table.op, ops.Gather) and table.op == ops.Gather(axis=0)
        if not (gathered and table.shape == shape and table.operands[0].rank == 2):
            return []
    (cos, positions), (sin, others) = (table.operands for table in tables)
    if positions is not others or positions.dtype != INT64 or cos.shape != sin.shape:
        return []
    return [s.wire(cos), s.wire(sin), s.wire(positions)]


def _without(table: Value, axis: int) -> Value:
    """`table` without its unit `axis`, by no more moves than made it."""
    if table.constant:
        return const(table.array.squeeze(axis))
    if isinstance(table.op, ops.Transpose):
        gone = table.op.perm[axis]
        perm = [k - (k > gone) for k in table.op.perm if k != gone]
        return ops.transpose(_without(table.operands[0], gone), perm)
    sizes = [size for k, size in enumerate(ops.sizes(table)) if k != axis]
    return ops.reshape(table.operands[0] if isinstance(table.op, ops.Reshape) else table, sizes)
