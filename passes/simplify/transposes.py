"""Transposes merge, trade places with reshapes, and sink through the ops that ignore layout."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

from canon import Node, Op, Value, either, exclusive, made_by, named, one_of, ops, variables
from canon.ops import Reshape, Transpose

from ..support.attributes import with_attributes
from ..support.axes import Axes, Shape, inverse, keeps_order, subdivision, wide_axes
from ..support.examples import example
from ..support.queries import HORIZON, holds_sizes, is_float, reaches
from ..support.simplification import simplification

x, y, s, p, q, xs, ys = variables("x y s p q xs ys")
TRANSPOSED = named(y, Transpose(x, perm=p))
# The rules that take a transpose away or respell it. Each rule that sinks one yields to them.
_TRANSPOSE_VANISHES = ("merge_transposes", "spell_rearrangement")

_WINDOWS = (ops.Conv, ops.ConvTranspose, ops.MaxPool, ops.AvgPool, ops.Resize)
_IN_PLACE = (ops.Elementwise, ops.Concat, ops.Pad, ops.Slice, ops.Reverse, ops.Broadcast)


@simplification(Transpose(Transpose(x, perm=p), perm=q))
def merge_transposes(x: Value, p: Axes, q: Axes) -> Value:
    """transpose(transpose(x, p), q) = transpose(x, p[q])."""
    return ops.transpose(x, [p[axis] for axis in q])


def _blocks(shape: Shape, perm: Axes) -> list[list[int]]:
    """The runs of wide axes that stay together, in the order of the result."""
    wide = wide_axes(shape)
    blocks: list[list[int]] = []
    for axis in perm:
        if axis in wide:
            if blocks and wide.index(axis) == wide.index(blocks[-1][-1]) + 1:
                blocks[-1].append(axis)
            else:
                blocks.append([axis])
    return blocks


def _around_units(shape: Shape, wide: Sequence[int]) -> Axes:
    """The permutation that puts the wide axes in the order `wide` and leaves the units in place."""
    following = iter(wide)
    return tuple(axis if size == 1 else next(following) for axis, size in enumerate(shape))


def _with_units(shape: Shape, wide: Sequence[int]) -> Axes:
    """The permutation that puts the wide axes in the order `wide`, each with the units after it."""
    ends = [*wide_axes(shape), len(shape)]
    runs = {start: range(start, stop) for start, stop in itertools.pairwise(ends)}
    return (*range(ends[0]), *[axis for start in wide for axis in runs[start]])


def _plan(source: Shape, shape: Shape, perm: Axes, target: Shape) -> tuple[Shape, Axes] | None:
    """The simplest way from `source` to `target` that moves elements as `perm` does in `shape`.

    It is a shape to take first, and a permutation. A reshape to `target` follows if need be.
    """
    blocks = _blocks(shape, perm)
    order = inverse(inverse([block[0] for block in blocks]))
    after = tuple(math.prod(shape[axis] for axis in block) for block in blocks)
    before = tuple(after[k] for k in inverse(order))
    inner, outer = subdivision(before, source), subdivision(after, target)
    if outer:
        arriving = [axis for k in inverse(order) for axis in outer[k]]
        wide = wide_axes(source)
        if len(source) == len(target) and [source[k] for k in wide] == [
            target[k] for k in arriving
        ]:
            origin = dict(zip(arriving, wide, strict=True))
            units = (axis for axis, size in enumerate(source) if size == 1)
            return source, tuple(
                origin[k] if k in origin else next(units) for k in range(len(target))
            )
        back = _with_units(target, arriving)
        return tuple(target[axis] for axis in back), inverse(back)
    if inner:
        return source, _around_units(source, [axis for k in order for axis in inner[k]])
    return None if 0 in shape else (before, order)


@simplification(TRANSPOSED, Reshape(TRANSPOSED, s))
def spell_rearrangement(root: Value, x: Value, p: Axes, s: Any = None) -> Value | None:
    """A transpose between reshapes = the same with the fewest of them, and if it can, last.

    A transpose that only moves unit axes is a reshape.
    """
    if keeps_order(x.shape, p):
        return ops.reshape(x, [ops.size(x, axis) for axis in p]) if s is None else Reshape(x, s)
    source = x.operands[0] if made_by(x, Reshape) and holds_sizes(x.operands[1]) else x
    if made_by(x, Transpose) or made_by(source, Reshape) or not (source.ranked and root.ranked):
        return None
    plan = _plan(source.shape, x.shape, p, root.shape)
    if plan is None or plan == (x.shape, p):
        return None
    shape, perm = plan
    if shape != source.shape:
        target = [ops.size(x, axis) for axis in p] if s is None else ops.entries(s)
        known = dict(zip(root.shape, target, strict=True))
        for block in _blocks(x.shape, p):
            product = reduce(operator.mul, [ops.size(x, axis) for axis in block])
            known.setdefault(math.prod(x.shape[axis] for axis in block), product)
        source = ops.reshape(source, [known[size] for size in shape])
    result = Transpose(source, perm=perm)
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
def stack_in_place(x: Any, y: Value, p: Axes, xs: tuple[Value, ...]) -> Value | None:
    """A stack that is transposed so that only its new axis moves = a stack along that axis."""
    if not y.ranked or len(xs) < 2 or keeps_order(y.shape, p):
        return None
    along = x.op.axis
    if 0 in y.shape or any(part.shape[along] != xs[0].shape[along] for part in xs):
        return None
    for axis, size in enumerate(y.shape):
        if size != len(xs) or math.prod(y.shape[:axis]) != math.prod(x.shape[:along]):
            continue
        if keeps_order((*y.shape[:axis], 1, *y.shape[axis + 1 :]), p):
            # Each part keeps its own sizes where it can, as in a stack that was written so.
            shapes = (ops.sizes(part if y is x else y) for part in xs)
            parts = [
                ops.reshape(part, [1 if k == axis else shape[k] for k in p])
                for part, shape in zip(xs, shapes, strict=True)
            ]
            return ops.Concat(*parts, axis=p.index(axis))
    return None


def _channels_first(x: Value) -> bool:
    """Whether `x` has the layout of a convolution or pool shortly before it."""

    def operands(value: Value) -> list[Value]:
        if made_by(value, Reshape):
            source = value.operands[0]
            return [source] if source.ranked and source.shape[:2] == value.shape[:2] else []
        if not made_by(value, *_IN_PLACE):
            return []
        return [v for v in value.operands if v.ranked and v.rank == value.rank and not v.constant]

    return reaches(x, operands, lambda value: made_by(value, *_WINDOWS))


def _untransposed(operand: Value, back: Axes) -> tuple[Value, Axes]:
    """A value and a permutation that give `operand` transposed by `back`."""
    if isinstance(operand.op, Transpose):
        return operand.operands[0], tuple(operand.op.perm[axis] for axis in back)
    return operand, back


def _absorbs(x: Value, perm: Axes, depth: int = 3) -> bool:
    """Whether `x` is made, element by element, of values that `perm` would only reshape."""
    if x.rank and made_by(x, Transpose):
        source, perm = _untransposed(x, perm)
        return keeps_order(source.shape, perm)
    if not x.rank or x.constant or keeps_order(x.shape, perm):
        return True
    if not depth or not made_by(x, ops.Elementwise):
        return False
    return all(v.rank in (0, x.rank) and _absorbs(v, perm, depth - 1) for v in x.operands)


def _transposed(x: Value, perm: Axes) -> Value:
    """`x` transposed; if it `_absorbs` that, made again in the new layout."""
    if not x.rank:
        return x
    whole = x.constant or not made_by(x, ops.Elementwise) or keeps_order(x.shape, perm)
    if whole or not _absorbs(x, perm):
        return ops.transpose(*_untransposed(x, perm))
    return x.op(*[_transposed(operand, perm) for operand in x.operands])


def _leads(y: Value, root: Value) -> bool:
    """Whether the layout of the source of `y` is the one to compute `root` in."""
    if not isinstance(y.op, Transpose):
        return False
    (x,), back = y.operands, inverse(y.op.perm)
    if not made_by(root, ops.Concat) and wide_axes(y.shape) != wide_axes(root.shape):
        return False
    costly = [operand for operand in root.operands if not _absorbs(operand, back)]
    if not costly:
        return True
    # Convolutions want their layout all the way, even if another operand must follow them.
    rivals = (_untransposed(operand, back)[0] for operand in costly)
    if not _channels_first(x) or any(map(_channels_first, rivals)):
        return False
    return _transposes_added(root, back) <= 0


def _transposes_added(root: Value, back: Axes) -> int:
    """How many more transposes there are if `root` is computed transposed by `back`.

    The new layout spreads to the users that can take it for nothing, up to the horizon. A value
    that others still need in the old layout costs a transpose, and one that they undo saves one.
    """
    added, stretch = 0, [root]
    for value in stretch:  # It grows meanwhile.
        needed_as_it_was = False
        for user in value.users:
            if isinstance(user.op, Transpose):
                undoes = user.op.perm == back
                added -= undoes
            elif len(stretch) < HORIZON and _follows(user, stretch, back):
                if not keeps_order(user.results[0].shape, back) and user.results[0] not in stretch:
                    stretch.append(user.results[0])
            else:
                needed_as_it_was = True
        added += needed_as_it_was
    inside = [value.node for value in stretch]
    for operand in dict.fromkeys(v for value in stretch for v in value.operands):
        if operand in stretch or not operand.ranked or operand.rank != root.rank:
            continue
        if made_by(operand, Transpose) and all(user in inside for user in operand.users):
            added -= 1
        if not _absorbs(operand, back) and not _has_transpose(operand, back):
            added += 1
    return added


def _follows(user: Node, stretch: Sequence[Value], back: Axes) -> bool:
    """Whether `user` can take the layout of `stretch` with no transpose of another operand."""
    if not isinstance(user.op, (*_IN_PLACE, ops.Reduction)) or not user.results[0].ranked:
        return False
    tensors = user.operands if isinstance(user.op, ops.Elementwise | ops.Concat) else ()
    return user.results[0].rank == len(back) and all(
        x in stretch or (x.rank in (0, len(back)) and _absorbs(x, back)) for x in tensors
    )


def _has_transpose(x: Value, perm: Axes) -> bool:
    """Whether the graph already has `x` transposed by `perm`."""
    return any(user.op is Transpose(perm=perm) for user in x.users)


@simplification(
    ops.Elementwise(*xs, TRANSPOSED, *ys),
    ops.Concat(*xs, TRANSPOSED, *ys),
    yields_to=_TRANSPOSE_VANISHES,
)
def sink_transpose(op: Op, root: Value, xs: tuple[Value, ...]) -> Value | None:
    """f(transpose(x), transpose(z)) = transpose(f(x, z)), for elementwise ops and Concat."""
    if any(made_by(v, Transpose) for v in reversed(xs)) or not root.ranked:
        return None
    operands = root.operands
    if any(operand.rank not in (0, root.rank) for operand in operands):
        return None
    choices: dict[Axes, list[Value]] = {}
    for operand in operands:
        if isinstance(operand.op, Transpose) and operand.rank:
            choices.setdefault(operand.op.perm, []).append(operand)
    # Of a Concat's many operands one speaks for all, so that this stays linear.
    asked = slice(-1, None) if isinstance(op, ops.Concat) else slice(None)
    perm = next(
        (p for p in sorted(choices) if any(_leads(v, root) for v in choices[p][asked])), None
    )
    if perm is None:
        return None
    moved = [_transposed(operand, inverse(perm)) for operand in operands]
    if isinstance(op, ops.Concat):
        op = ops.Concat(axis=perm[op.axis])
    return Transpose(op(*moved), perm=perm)


_ALONG_AXES = one_of(
    ops.Reduction, ops.Reverse, ops.Softmax, ops.CumSum, ops.CumProd, ops.ArgMax, ops.ArgMin
)


@simplification(_ALONG_AXES(TRANSPOSED), ops.Slice(TRANSPOSED, *xs), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_along_axes(op: Any, root: Value, x: Value, p: Axes) -> Value | None:
    """f(transpose(x, p), axis) = transpose(f(x, p[axis]), p)."""
    fragile = isinstance(op, ops.ReduceProd) and is_float(x)
    if fragile and not keeps_order(x.shape, [p[axis] for axis in op.axes]):
        return None  # In another order a partial product might underflow.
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
def sink_transpose_through_gather(op: ops.Gather, x: Value, p: Axes, s: Value) -> Value | None:
    """gather(transpose(x), indices) = transpose(gather(x, indices))."""
    if not s.ranked:
        return None
    taken = p[op.axis]
    perm: list[int] = []
    for axis in p:
        first = axis + (s.rank - 1) * (axis > taken)
        perm += range(first, first + (s.rank if axis == taken else 1))
    return ops.transpose(ops.Gather(x, s, axis=taken), perm)


@simplification(ops.LayerNorm(TRANSPOSED, *xs), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_through_norm(op: ops.LayerNorm, root: Value, x: Value, p: Axes) -> Value | None:
    """layer_norm(transpose(x)) = transpose(layer_norm(x)), if only the leading axes move."""
    if p[op.axis :] != tuple(range(op.axis, len(p))):
        return None
    return Transpose(op(x, *root.operands[1:]), perm=p)


@simplification(ops.Broadcast(TRANSPOSED, s), yields_to=_TRANSPOSE_VANISHES)
def sink_transpose_through_broadcast(root: Value, x: Value, p: Axes, s: Value) -> Value | None:
    """broadcast(transpose(x)) = transpose(broadcast(x))."""
    if not holds_sizes(s) or not x.ranked or made_by(x, ops.Broadcast):
        return None
    if root.used_once and isinstance(root.users[0].op, ops.Broadcast):
        return None  # The two broadcasts merge first.
    added, sizes = root.rank - x.rank, ops.entries(s)
    perm = [*range(added), *[axis + added for axis in p]]
    return Transpose(ops.broadcast(x, [sizes[axis] for axis in inverse(perm)]), perm=perm)
