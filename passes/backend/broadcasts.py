"""Broadcasts made explicit: only the op Broadcast repeats anything."""

from __future__ import annotations

from canon import Op, Value, made_by, ops, rule, variables

from ..simplify.broadcasts import common_size

x, y, p = variables("x y p")


@rule(ops.Binary(x, y), ops.Select(p, x, y), ops.MatMul(x, y), on_sizes=False)
def spell_out_broadcast(op: Op, root: Value) -> Value | None:
    """f(x, y) = f(broadcast(x), broadcast(y)), to the result's shape or a product's batch axes."""
    if not root.ranked:
        return None
    operands, own = root.operands, 2 * isinstance(op, ops.MatMul)
    common = root.shape[: root.rank - own]
    if all(v.shape[: v.rank - own] == common for v in operands):
        return None
    # Sizes too intricate to track are not proved equal even after this rule has made them so.
    if all(made_by(v, ops.Broadcast) and not v.facts.static for v in operands):
        shapes = [v.operands[1] for v in operands]
        if None in (shapes[0].facts.elements or [None]) and (own or len({*shapes}) == 1):
            return None
    sizes = [common_size(root, axis) for axis in range(-root.rank, -own)]
    return op(
        *[
            v
            if v.shape[: v.rank - own] == common
            else ops.broadcast(v, sizes + ops.sizes(v)[v.rank - own :])
            for v in operands
        ]
    )
