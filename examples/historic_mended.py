"""The rewrites of historic_faults.py, each with the condition that it lacked. All of them pass."""

import numpy as np
from historic_ops import CopyingReshape, Sliced, Split, Summed, TransposedMatMul, merged_pads

from canon import RuleSet, const, constant, graph_pass, named, one_of, ops, rule, variables
from canon.ops import Add, Cast, Concat, Conv, Div, Max, Mul, Pad, Reshape, Sqrt, Transpose

x, a, b, c, p, q, s, t, w, xs, axis = variables("x a b c p q s t w xs axis")


@rule(x + constant(c))
def u01_drop_added_zero(x, c):
    """x + 0 = x, for a constant of one element that adds no axes."""
    if c.array.size == 1 and c.splat == 0 and (c.dtype.kind != "f" or np.signbit(c.splat)):
        return x if c.rank <= x.rank else None


@rule(constant(c) + x)
def u02_drop_added_zeros(root, x, c):
    """zeros + x = x, where the result is proved to have the type of x."""
    zeros = c.splat == 0 and (c.dtype.kind != "f" or np.signbit(c.splat))
    pairs = zip(root.shape, x.shape, strict=False)
    if zeros and root.rank == x.rank and all(m == n for m, n in pairs):
        return x


@rule(x * 0, approximate=True)
def u03_multiply_by_zero(x):
    """x * 0 = zeros, for integers."""
    if x.dtype.kind != "f":
        return ops.Broadcast(const(0, x.dtype), ops.Shape(x))


@rule(ops.ArgMin(Cast(x, to=t), axis=axis))
def u04_argmin_through_monotone(x, t, axis):
    """argmin(f(x)) = argmin(x), where f never decreases and makes no ties."""
    if x.dtype.kind == t.kind and x.dtype.itemsize <= t.itemsize:
        return ops.ArgMin(x, axis=axis)


@rule(ops.Log(ops.Exp(named(x, one_of(ops.Tanh, ops.Sin, ops.Sigmoid)(a)))), approximate=True)
def u05_cancel_log_exp(x):
    """log(exp(x)) = x, where x is too small for exp to overflow."""
    return x


@rule(Sqrt(ops.Abs(a)) * Sqrt(ops.Abs(a)), approximate=True)
def u06_multiply_roots(a):
    """sqrt(a) * sqrt(a) = a, for an a that is not negative."""
    return ops.Abs(a)


@rule(Max(x, x * constant(a)))
def u07_leaky_relu(x, a):
    """max(x, x * a) = x where x > 0, else x * a, for a gentle slope."""
    # With a slope of 0 or less, an infinite x would be another matter, as would integers that wrap.
    if a.array.size == 1 and x.dtype.kind == "f" and 0 < a.splat <= 1:
        return ops.Select(x > 0, x, x * a)


@rule(ops.Abs(x * x))
def u08_drop_abs_of_square(x):
    """|x * x| = x * x, for floats."""
    if x.dtype.kind == "f":
        return x * x


@rule(a // b)
def u09_truncate_floor_division(a, b):
    """a // b = a / b, for integers with no sign."""
    if a.dtype.kind == "u":
        return a / b


@rule(Cast(Cast(x, to=s), to=t))
def u10_cancel_casts(x, s, t):
    """A cast there and back = x, if nothing is lost on the way."""
    # numpy calls it safe to cast 64-bit integers to float64, which cannot hold them all.
    if x.dtype == t and np.can_cast(t, s) and (s == t or t.itemsize < s.itemsize):
        return x


@rule(
    ops.CumSum(Cast(ops.Broadcast(constant(c), s)), exclusive=False, reverse=False),
    approximate=True,
)
def u11_sum_fill(root, c, s):
    """cumsum(full(n, c)) = (1, ..., n) * c, in the dtype of the sum."""
    if c.rank == 0 and c.dtype.kind != "b" and root.rank == 1:
        return Cast(ops.Iota(s) + 1, to=root.dtype) * Cast(c, to=root.dtype)


def _bits(value):
    return value.shape, value.array.tobytes()


@graph_pass()
def u12_merge_constants(graph):
    """Constants with the same bits = one constant."""
    kept = []
    for value in [node.results[0] for node in graph.ordered() if isinstance(node.op, ops.Const)]:
        alike = [k for k in kept if k.dtype == value.dtype and _bits(k) == _bits(value)]
        if alike:
            graph.replace({value: alike[0]})
        else:
            kept.append(value)


@rule(Transpose(Transpose(x, perm=p), perm=q))
def u13_merge_transposes(x, p, q):
    """Two transposes = one."""
    return Transpose(x, perm=[p[i] for i in q])


@rule(Summed(Summed(x, axes=a, keep=p), axes=b, keep=p), approximate=True)
def u14_merge_sums(x, a, b, p):
    """sum(sum(x, a), b) = sum(x, a | b), where the inner sum keeps its axes."""
    if p:
        return Summed(x, axes=sorted({axis % x.rank for axis in a + b}), keep=p)


@rule(Reshape(Reshape(x, s), t))
def u15_merge_reshapes(root, x):
    """Two reshapes = one, to the inferred shape, if that has no 0."""
    if root.facts.static and 0 not in root.shape:
        return CopyingReshape(x, shape=root.shape)


@rule(Sliced(x))
def u16_drop_slice(op, root, x):
    """A forward slice that keeps the shape = x."""
    if root.shape == x.shape and op.step == 1:
        return x


@rule(Concat(*xs, axis=axis))
def u17_join_split(xs, axis):
    """The pieces of a split, joined in order = x."""
    split = xs[0].node
    if isinstance(split.op, Split) and split.op.axis == axis and len(xs) == split.op.pieces:
        return xs[0].operands[0] if tuple(xs) == split.results else None


@rule(ops.Gather(x, constant(c), axis=axis))
def u18_gather_as_slice(x, c, axis):
    """x[[i]] = x[i : i + 1]."""
    if c.shape == (1,):
        return ops.slice_axis(x, axis, c.ints[0], c.ints[0] + 1)


@rule(Transpose(a, perm=p) @ b)
def u19_fuse_transpose(a, b, p):
    """transpose(a) @ b = a product with a flag, if just the last two axes trade places."""
    if p == (*range(len(p) - 2), len(p) - 1, len(p) - 2):
        return TransposedMatMul(a, b)


@rule(
    Conv(x, constant(w), strides=s, pads=p, dilations=q, groups=t) * constant(c), approximate=True
)
def u20_scale_weights(x, w, c, s, p, q, t):
    """conv(x, w) * c = conv(x, w * c), where c varies along the output channels only."""
    sizes = (1,) * (w.rank - c.rank) + c.shape
    if c.rank <= w.rank and c.array.size == sizes[1] and sizes[1] in (1, w.shape[0]):
        scale = Transpose(ops.reshape(c, sizes), perm=[1, 0, *range(2, w.rank)])
        return Conv(x, w * scale, strides=s, pads=p, dilations=q, groups=t)


@rule(ops.MaxPool(Pad(x, constant(a), constant(b), -np.inf)))
def u21_pad_into_pool(op, x, a, b):
    """A max pool of x padded with -inf = a pool with padding."""
    pads = merged_pads(op.pads, a, b)
    if pads and all(max(pair) < size for pair, size in zip(pads, op.window, strict=True)):
        return ops.MaxPool(x, window=op.window, strides=op.strides, pads=pads)


_d = x - Summed(x, axes=[-1], keep=True, mean=True)


@rule(
    Div(_d, Sqrt(Add(Summed(Mul(_d, _d), axes=[-1], keep=True, mean=True), constant(c)))),
    approximate=True,
)
def u22_fuse_layer_norm(x, c):
    """d / sqrt(mean(d * d) + c) = a layer norm, where the means keep their axis."""
    if c.rank == 0:
        scale, bias = (ops.broadcast(const(n, x.dtype), [ops.size(x, -1)]) for n in (1, 0))
        return ops.LayerNorm(x, scale, bias, axis=x.rank - 1, epsilon=float(c.splat))


@graph_pass()
def u23_pad_into_conv(graph):
    """conv(pad(x)) = a conv with padding. The pad stays if it has other users."""
    for conv in [node for node in graph.ordered() if isinstance(node.op, Conv)]:
        padded, weights = conv.operands
        if isinstance(padded.op, Pad):
            x, before, after, fill = padded.operands
            zeros = fill.splat == 0 and before.constant and after.constant
            if zeros and (pads := merged_pads(conv.op.pads, before, after)):
                fused = Conv(x, weights, **{**conv.op.attributes, "pads": pads})
                graph.replace({conv.results[0]: fused})
                return


@rule(Cast(Concat(a, b, axis=axis), to=t))
def _cast_before_concat(a, b, axis, t):
    return Concat(Cast(a, to=t), Cast(b, to=t), axis=axis)


@rule(Cast(Reshape(a, s), to=t))
def _cast_before_reshape(a, s, t):
    return Reshape(Cast(a, to=t), s)


# Every rule moves a cast toward the inputs, so the set comes to an end.
u24_move_casts = RuleSet("u24_move_casts", [_cast_before_concat, _cast_before_reshape])
