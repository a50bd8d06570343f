"""Broadcasts made explicit: only the op Broadcast repeats anything."""

from __future__ import annotations

from canon import Never, Op, Value, made_by, never, ops, rule, variables

from ..simplify.broadcasts import common_size
from ..support.queries import holds_sizes

x, y, p = variables("x y p")


@rule(ops.Binary(x, y), ops.Select(p, x, y), ops.MatMul(x, y), on_sizes=False)
def spell_out_broadcast(op: Op, root: Value) -> Value | Never:
    """f(x, y) = f(broadcast(x), broadcast(y)), to the result's shape or a product's batch axes."""
    if not root.ranked:
        return never("the rank of the result is not known")
    operands = root.operands
    own = 2 if isinstance(op, ops.MatMul) else 0  # The last axes, which are not broadcast.
    common = root.shape[: root.rank - own]
    if all(v.shape[: v.rank - own] == common for v in operands):
        return never("no operand is broadcast")
    # Sizes too intricate to track are not proved equal even after this rule has made them so.
    if all(made_by(v, ops.Broadcast) and not v.facts.static for v in operands):
        shapes = [v.operands[1] for v in operands]
        if not holds_sizes(shapes[0]) and (own or len({*shapes}) == 1):
            return never("each operand is a Broadcast already")
    sizes = [common_size(root, axis) for axis in range(-root.rank, -own)]

    def in_full(v: Value) -> Value:
        if v.shape[: v.rank - own] == common:
            return v
        return ops.broadcast(v, sizes + ops.sizes(v)[v.rank - own :])

    return op(*map(in_full, operands))
