"""Decides whether an op is better computed before a transpose of one of its operands.

To compute f(transpose(x, perm), z) as transpose(f(x, z'), perm), the other operand z must be
transposed by the inverse of `perm`, which is called `back` throughout. That may cost a transpose.
"""

from __future__ import annotations

from collections.abc import Sequence

from canon import Node, Value, made_by, ops
from canon.ops import Reshape, Transpose

from ..support.axes import Axes, inverse, keeps_order, wide_axes
from ..support.queries import HORIZON, reaches

_WINDOWS = (ops.Conv, ops.ConvTranspose, ops.MaxPool, ops.AvgPool, ops.Resize, ops.CubicResize)
_KEEP_LAYOUT = (ops.Elementwise, ops.Concat, ops.Pad, ops.Slice, ops.Reverse, ops.Broadcast)


def should_sink(transpose: Value, root: Value) -> bool:
    """Whether `root` is better computed in the layout that its operand `transpose` came from."""
    assert isinstance(transpose.op, Transpose)
    (source,), back = transpose.operands, inverse(transpose.op.perm)
    if not made_by(root, ops.Concat) and wide_axes(transpose.shape) != wide_axes(root.shape):
        return False  # It is broadcast, so the transpose would move to a larger tensor.
    costly = [operand for operand in root.operands if not _transposes_for_free(operand, back)]
    if not costly:
        return True
    # Convolutions want their layout all the way, even if another operand must follow them.
    rivals = (_merged(operand, back)[0] for operand in costly)
    if not _follows_window_op(source) or any(map(_follows_window_op, rivals)):
        return False
    return _transposes_added(root, back) <= 0


def transposed(x: Value, perm: Axes) -> Value:
    """`x` transposed. An elementwise result is computed anew in that layout, if that is free."""
    if not x.rank:
        return x
    as_it_is = x.constant or not made_by(x, ops.Elementwise) or keeps_order(x.shape, perm)
    if as_it_is or not _transposes_for_free(x, perm):
        return ops.transpose(*_merged(x, perm))
    return x.op(*[transposed(operand, perm) for operand in x.operands])


def _merged(x: Value, perm: Axes) -> tuple[Value, Axes]:
    """The operand and permutation of transpose(x, perm), merged with `x` if that is a transpose."""
    if isinstance(x.op, Transpose):
        return x.operands[0], tuple(x.op.perm[axis] for axis in perm)
    return x, perm


def _transposes_for_free(x: Value, perm: Axes, depth: int = 3) -> bool:
    """Whether transposing `x` moves no element when the model runs.

    So it is for a scalar, a constant, a transpose that `perm` undoes, a tensor of which only unit
    axes move, and for up to `depth` levels of elementwise ops on such values.
    """
    if x.rank and made_by(x, Transpose):
        source, perm = _merged(x, perm)
        return keeps_order(source.shape, perm)
    if not x.rank or x.constant or keeps_order(x.shape, perm):
        return True
    if not depth or not made_by(x, ops.Elementwise):
        return False
    return all(
        v.rank in (0, x.rank) and _transposes_for_free(v, perm, depth - 1) for v in x.operands
    )


def _follows_window_op(x: Value) -> bool:
    """Whether `x` has the channels-first layout of a convolution or pool shortly before it."""

    def operands_in_same_layout(value: Value) -> list[Value]:
        if made_by(value, Reshape):
            source = value.operands[0]
            return [source] if source.ranked and source.shape[:2] == value.shape[:2] else []
        if not made_by(value, *_KEEP_LAYOUT):
            return []
        return [v for v in value.operands if v.ranked and v.rank == value.rank and not v.constant]

    return reaches(x, operands_in_same_layout, lambda value: made_by(value, *_WINDOWS))


def _transposes_added(root: Value, back: Axes) -> int:
    """How many more transposes the graph has if `root` is computed transposed by `back`.

    The new layout spreads from `root` to the users that can take it for free, up to the horizon.
    The count is then that of the transposes gained, less those lost, at the edge of this region.
    """
    added, region = 0, [root]
    for value in region:  # Breadth first: the list grows meanwhile.
        needed_in_old_layout = False
        for user in value.users:
            if isinstance(user.op, Transpose):
                if user.op.perm == back:
                    added -= 1  # It wants the new layout, and so goes. Any other one merges.
            elif len(region) < HORIZON and _can_join(user, region, back):
                result = user.results[0]
                # Where only unit axes would move, the two layouts are one, and the region ends.
                if not keeps_order(result.shape, back) and result not in region:
                    region.append(result)
            else:
                needed_in_old_layout = True
        if needed_in_old_layout:
            added += 1

    inside = [value.node for value in region]
    for operand in dict.fromkeys(v for value in region for v in value.operands):
        if operand in region or not operand.ranked or operand.rank != root.rank:
            continue
        if made_by(operand, Transpose) and all(user in inside for user in operand.users):
            added -= 1  # Only the region used it.
        if not _transposes_for_free(operand, back) and not _has_transpose(operand, back):
            added += 1
    return added


def _can_join(user: Node, region: Sequence[Value], back: Axes) -> bool:
    """Whether `user` can take the layout of `region` with no transpose of another operand."""
    if not isinstance(user.op, (*_KEEP_LAYOUT, ops.Reduction)) or not user.results[0].ranked:
        return False
    tensors = user.operands if isinstance(user.op, ops.Elementwise | ops.Concat) else ()
    return user.results[0].rank == len(back) and all(
        x in region or (x.rank in (0, len(back)) and _transposes_for_free(x, back)) for x in tensors
    )


def _has_transpose(x: Value, perm: Axes) -> bool:
    """Whether the graph already has `x` transposed by `perm`."""
    return any(user.op is Transpose(perm=perm) for user in x.users)
