"""Transposes merge, trade places with reshapes, and sink through the ops that ignore layout."""

from __future__ import annotations

import math
import operator
from functools import reduce
from typing import Any

from canon import (
    Never,
    Op,
    Value,
    either,
    exclusive,
    made_by,
    named,
    never,
    one_of,
    ops,
    ranked,
    variables,
)
from canon.ops import Reshape, Transpose

from ..support.attributes import with_attributes
from ..support.axes import Axes, inverse, keeps_order
from ..support.examples import example
from ..support.queries import holds_sizes, is_float
from ..support.simplification import simplification
from ._layout import should_sink, transposed
from ._rearrangement import blocks_of, simplest_plan

x, y, s, p, q, xs, ys = variables("x y s p q xs ys")
TRANSPOSED = named(y, Transpose(ranked(x), perm=p))
# The rules that take a transpose away or respell it. Each rule that sinks one yields to them.
_TRANSPOSE_VANISHES = ("merge_transposes", "spell_rearrangement")


@simplification(Transpose(Transpose(x, perm=p), perm=q))
def merge_transposes(x: Value, p: Axes, q: Axes) -> Value:
    """transpose(transpose(x, p), q) = transpose(x, p[q])."""
    return ops.transpose(x, [p[axis] for axis in q])


@simplification(TRANSPOSED, Reshape(TRANSPOSED, s))
def spell_rearrangement(root: Value, x: Value, p: Axes, s: Any = None) -> Value | Never:
    """reshape(transpose(reshape(z))) = the same with the fewest reshapes, and if it can, none last.

    Either reshape may be missing; `s` is the shape operand of the outer one. A transpose that only
    moves unit axes is a reshape.
    """
    if keeps_order(x.shape, p):
        return ops.reshape(x, [ops.size(x, axis) for axis in p]) if s is None else Reshape(x, s)
    source = x.operands[0] if made_by(x, Reshape) and holds_sizes(x.operands[1]) else x
    if made_by(x, Transpose) or made_by(source, Reshape):
        return never("two transposes or two reshapes before it have not been merged")
    if not (source.ranked and root.ranked):
        return never("the rank before or after is not known")
    plan = simplest_plan(source.shape, x.shape, p, root.shape)
    if plan is None or plan == (x.shape, p):
        return never("there is no simpler spelling")
    if plan.shape != source.shape:
        # The plan has symbolic sizes, and a Reshape needs values. Each size of the plan is one of
        # the result's, or else that of a block of the axes of x.
        final_sizes = [ops.size(x, axis) for axis in p] if s is None else ops.entries(s)
        value_of = dict(zip(root.shape, final_sizes, strict=True))
        for block in blocks_of(x.shape, p):
            product = reduce(operator.mul, [ops.size(x, axis) for axis in block])
            value_of.setdefault(math.prod(x.shape[axis] for axis in block), product)
        source = ops.reshape(source, [value_of[size] for size in plan.shape])
    result = Transpose(source, perm=plan.perm)
    return result if result.shape == root.shape else Reshape(result, s)


_JOINED = exclusive(named(x, ops.Concat(*xs)))


@simplification(
    Transpose(named(y, either(_JOINED, exclusive(Reshape(_JOINED, s)))), perm=p),
    examples=[
        example(
            lambda a, b: Transpose(
                ops.reshape(ops.Concat(a, b, axis=1), [ops.size(a, 0), 2, 3]), perm=[1, 0, 2]
            ),
            ["n", 3],
            ["n", 3],
        )
    ],
)
def stack_in_place(x: Any, y: Value, p: Axes, xs: tuple[Value, ...]) -> Value | Never:
    """A stack that is transposed so that only its new axis moves = a stack along that axis.

    `x` joins the parts `xs`, and `y` is `x` or a reshape of it, in which one axis counts the parts.
    """
    if not y.ranked or len(xs) < 2 or keeps_order(y.shape, p):
        return never("it is unranked, has one part, or the transpose moves no element")
    along = x.op.axis
    if 0 in y.shape or any(part.shape[along] != xs[0].shape[along] for part in xs):
        return never("the parts are empty, or not proved to be of one size")
    for axis, size in enumerate(y.shape):
        counts_parts = size == len(xs) and math.prod(y.shape[:axis]) == math.prod(x.shape[:along])
        if counts_parts and keeps_order((*y.shape[:axis], 1, *y.shape[axis + 1 :]), p):
            # Each part keeps its own sizes where it can, as in a stack that was written so.
            shapes = (ops.sizes(part if y is x else y) for part in xs)
            parts = [
                ops.reshape(part, [1 if k == axis else shape[k] for k in p])
                for part, shape in zip(xs, shapes, strict=True)
            ]
            return ops.Concat(*parts, axis=p.index(axis))
    return never("no axis counts the parts, or the transpose reorders the elements of a part")


@simplification(
    ops.Elementwise(*xs, TRANSPOSED, *ys),
    ops.Concat(*xs, TRANSPOSED, *ys),
    yields_to=_TRANSPOSE_VANISHES,
)
def sink_transpose(op: Op, root: Value, xs: tuple[Value, ...]) -> Value | Never:
    """f(transpose(x), transpose(z)) = transpose(f(x, z)), for elementwise ops and Concat."""
    # There is a match for each transposed operand. The first decides for all, to stay linear.
    if any(made_by(v, Transpose) for v in reversed(xs)):
        return never("an earlier operand is a transpose too, and decides")
    operands = root.operands
    if not root.ranked or any(operand.rank not in (0, root.rank) for operand in operands):
        return never("the operands are not all scalars or of the result's rank")
    by_perm: dict[Axes, list[Value]] = {}
    for operand in operands:
        if isinstance(operand.op, Transpose) and operand.rank:
            by_perm.setdefault(operand.op.perm, []).append(operand)
    for perm in sorted(by_perm):
        # Of a Concat's many operands, too, one speaks for all.
        asked = by_perm[perm][-1:] if isinstance(op, ops.Concat) else by_perm[perm]
        if any(should_sink(operand, root) for operand in asked):
            moved = [transposed(operand, inverse(perm)) for operand in operands]
            inner = ops.Concat(axis=perm[op.axis]) if isinstance(op, ops.Concat) else op
            return Transpose(inner(*moved), perm=perm)
    return never("sinking it would add a transpose, or move it to a larger tensor")


_ALONG_AXES = one_of(
    ops.Reduction, ops.Reverse, ops.Softmax, ops.CumSum, ops.CumProd, ops.ArgMax, ops.ArgMin
)


@simplification(_ALONG_AXES(TRANSPOSED), ops.Slice(TRANSPOSED, *xs), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_along_axes(op: Any, root: Value, x: Value, p: Axes) -> Value | Never:
    """f(transpose(x, p), axis) = transpose(f(x, p[axis]), p)."""
    float_product = isinstance(op, ops.ReduceProd) and is_float(x)
    if float_product and not keeps_order(x.shape, [p[axis] for axis in op.axes]):
        return never("in another order, a partial product might underflow")
    if "axes" in op.attributes:
        op = with_attributes(op, axes=sorted(p[axis] for axis in op.axes))
    else:
        op = with_attributes(op, axis=p[op.axis])
    result: Value = op(x, *root.operands[1:])
    return Transpose(result, perm=p)


@simplification(ops.Pad(TRANSPOSED, *xs), ops.Tile(TRANSPOSED, *xs), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_through_counts(op: Op, root: Value, x: Value, p: Axes) -> Value | None:
    """pad(transpose(x), counts) = transpose(pad(x, counts in the order of x)), and so for tiles."""

    def reordered(counts: Value) -> Value:
        entries = ops.entries(ops.reshape(counts, [x.rank]))
        return ops.vector(entries[axis] for axis in inverse(p))

    _, *others = root.operands
    fill = [others.pop()] if isinstance(op, ops.Pad) else []
    return Transpose(op(x, *map(reordered, others), *fill), perm=p)


@simplification(ops.Gather(TRANSPOSED, s), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_through_gather(op: ops.Gather, x: Value, p: Axes, s: Value) -> Value | Never:
    """gather(transpose(x), indices) = transpose(gather(x, indices))."""
    if not s.ranked:
        return never("the rank of the indices is not known")
    taken = p[op.axis]
    perm: list[int] = []
    for axis in p:
        if axis == taken:  # The axes of the indices stand in its place, and shift the later ones.
            perm += range(taken, taken + s.rank)
        else:
            perm.append(axis if axis < taken else axis + s.rank - 1)
    return ops.transpose(ops.Gather(x, s, axis=taken), perm)


@simplification(ops.LayerNorm(TRANSPOSED, *xs), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_through_norm(op: ops.LayerNorm, root: Value, x: Value, p: Axes) -> Value | Never:
    """layer_norm(transpose(x)) = transpose(layer_norm(x)), if only the leading axes move."""
    if p[op.axis :] != tuple(range(op.axis, len(p))):
        return never("the transpose moves an axis that is normalised")
    return Transpose(op(x, *root.operands[1:]), perm=p)


@simplification(ops.Broadcast(TRANSPOSED, s), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_through_broadcast(root: Value, x: Value, p: Axes, s: Value) -> Value | Never:
    """broadcast(transpose(x)) = transpose(broadcast(x))."""
    if not holds_sizes(s) or made_by(x, ops.Broadcast):
        return never("the shape is not known as sizes, or the transpose follows a broadcast")
    if root.used_once and isinstance(root.users[0].op, ops.Broadcast):
        return never("its one user is a broadcast, with which it can merge")
    added, sizes = root.rank - x.rank, ops.entries(s)
    perm = [*range(added), *[axis + added for axis in p]]
    return Transpose(ops.broadcast(x, [sizes[axis] for axis in inverse(perm)]), perm=perm)
