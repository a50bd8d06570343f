"""Twenty-four wrong rewrites that real compilers had, each with just the guard that it had.

    canon check examples/historic_faults.py      refutes them all
    canon check examples/historic_mended.py      passes them all, with the missing conditions added

Each docstring names the report in which the fault was found. The rules are restated in canon's
terms, so they give the fault and not that project's code.
"""

import numpy as np
from historic_ops import CopyingReshape, Sliced, Split, Summed, TransposedMatMul, merged_pads

from canon import RuleSet, const, constant, graph_pass, one_of, ops, rule, variables
from canon.ops import Add, Cast, Concat, Conv, Div, Max, Mul, Pad, Reshape, Sqrt, Transpose

x, a, b, c, p, q, s, t, w, xs, axis = variables("x a b c p q s t w xs axis")


@rule(x + constant(c))
def u01_drop_added_zero(x, c):
    """x + 0 = x, for a constant of one element (microsoft/onnxscript#2672)."""
    if c.array.size == 1 and c.splat == 0 and (c.dtype.kind != "f" or np.signbit(c.splat)):
        return x


@rule(constant(c) + x)
def u02_drop_added_zeros(root, x, c):
    """zeros + x = x, where the result may have the type of x (llvm/llvm-project#181114)."""
    zeros = c.splat == 0 and (c.dtype.kind != "f" or np.signbit(c.splat))
    pairs = zip(root.shape, x.shape, strict=False)
    if zeros and root.rank == x.rank and all(m == n or not isinstance(n, int) for m, n in pairs):
        return x


@rule(x * 0, approximate=True)
def u03_multiply_by_zero(x):
    """x * 0 = zeros (pytorch/pytorch#186281)."""
    return ops.Broadcast(const(0, x.dtype), ops.Shape(x))


@rule(ops.ArgMin(one_of(ops.Floor, ops.Ceil, ops.Sign)(x), axis=axis))
def u04_argmin_through_monotone(x, axis):
    """argmin(f(x)) = argmin(x), where f never decreases (tensorflow/tensorflow#116436)."""
    return ops.ArgMin(x, axis=axis)


@rule(ops.Log(ops.Exp(x)), approximate=True)
def u05_cancel_log_exp(x):
    """log(exp(x)) = x (openxla/xla#42732)."""
    return x


@rule(Sqrt(ops.Abs(a)) * Sqrt(ops.Abs(b)), approximate=True)
def u06_multiply_roots(a):
    """sqrt(a) * sqrt(a) = a, for an a that is not negative (openxla/xla#14074)."""
    return ops.Abs(a)


@rule(Max(x, x * constant(a)))
def u07_leaky_relu(x, a):
    """max(x, x * a) = x where x > 0, else x * a (openvinotoolkit/openvino#19446)."""
    if a.array.size == 1:
        return ops.Select(x > 0, x, x * a)


@rule(ops.Abs(x * x))
def u08_drop_abs_of_square(x):
    """|x * x| = x * x (openxla/xla#46628)."""
    return x * x


@rule(a // b)
def u09_truncate_floor_division(a, b):
    """a // b = a / b, for integers (onnx/tensorflow-onnx#2174)."""
    return a / b


@rule(Cast(Cast(x), to=t))
def u10_cancel_casts(x, t):
    """A cast there and back = x (microsoft/onnxruntime#4039)."""
    if x.dtype == t:
        return x


@rule(
    ops.CumSum(Cast(ops.Broadcast(constant(c), s)), exclusive=False, reverse=False),
    approximate=True,
)
def u11_sum_fill(root, c, s):
    """cumsum(full(n, c)) = (1, ..., n) * c (pytorch/pytorch#189533)."""
    if c.rank == 0 and c.dtype.kind != "b" and root.rank == 1:
        return Cast(ops.Iota(s) + 1, to=c.dtype) * c


@graph_pass()
def u12_merge_constants(graph):
    """Constants that compare equal = one constant (pytorch/pytorch#192607)."""
    kept = []
    for value in [node.results[0] for node in graph.ordered() if isinstance(node.op, ops.Const)]:
        alike = [k for k in kept if k.dtype == value.dtype and np.array_equal(k.array, value.array)]
        if alike:
            graph.replace({value: alike[0]})
        else:
            kept.append(value)


@rule(Transpose(Transpose(x, perm=p), perm=q))
def u13_merge_transposes(x, p, q):
    """Two transposes = one (onnx/onnx#2446)."""
    return Transpose(x, perm=[q[i] for i in p])


@rule(Summed(Summed(x, axes=a, keep=p), axes=b, keep=p), approximate=True)
def u14_merge_sums(x, a, b, p):
    """sum(sum(x, a), b) = sum(x, a | b) (openvinotoolkit/openvino#31841)."""
    return Summed(x, axes=sorted({axis % x.rank for axis in a + b}), keep=p)


@rule(Reshape(Reshape(x, s), t))
def u15_merge_reshapes(root, x):
    """Two reshapes = one, to the inferred shape (microsoft/onnxruntime#28348)."""
    if root.facts.static:
        return CopyingReshape(x, shape=root.shape)


@rule(Sliced(x))
def u16_drop_slice(root, x):
    """A slice that keeps the shape = x (microsoft/onnxscript#2478)."""
    if root.shape == x.shape:
        return x


@rule(Concat(*xs, axis=axis))
def u17_join_split(xs, axis):
    """The pieces of a split, joined = x (pytorch/pytorch#99686)."""
    split = xs[0].node
    if isinstance(split.op, Split) and split.op.axis == axis and len(xs) == split.op.pieces:
        return xs[0].operands[0] if set(xs) == set(split.results) else None


@rule(ops.Gather(x, constant(c), axis=axis))
def u18_gather_as_slice(x, c, axis):
    """x[i] = x[i : i + 1] (microsoft/onnxruntime#19600)."""
    if c.array.size == 1:
        return ops.slice_axis(x, axis, c.ints[0], c.ints[0] + 1)


@rule(Transpose(a) @ b)
def u19_fuse_transpose(a, b):
    """transpose(a) @ b = a product with a flag (microsoft/onnxruntime#32228)."""
    return TransposedMatMul(a, b)


@rule(
    Conv(x, constant(w), strides=s, pads=p, dilations=q, groups=t) * constant(c), approximate=True
)
def u20_scale_weights(x, w, c, s, p, q, t):
    """conv(x, w) * c = conv(x, w * c) (onnx/tensorflow-onnx#2152)."""
    if c.rank <= w.rank:
        sizes = (1,) * (w.rank - c.rank) + c.shape
        scale = Transpose(ops.reshape(c, sizes), perm=[1, 0, *range(2, w.rank)])
        return Conv(x, w * scale, strides=s, pads=p, dilations=q, groups=t)


@rule(ops.MaxPool(Pad(x, constant(a), constant(b), 0)))
def u21_pad_into_pool(op, x, a, b):
    """A max pool of x padded with zeros = a pool with padding (onnxsim/onnxsim#290)."""
    pads = merged_pads(op.pads, a, b)
    if pads and all(max(pair) < size for pair, size in zip(pads, op.window, strict=True)):
        return ops.MaxPool(x, window=op.window, strides=op.strides, pads=pads)


_d = x - Summed(x, axes=[-1], mean=True)


@rule(Div(_d, Sqrt(Add(Summed(Mul(_d, _d), axes=[-1], mean=True), constant(c)))), approximate=True)
def u22_fuse_layer_norm(x, c):
    """d / sqrt(mean(d * d) + c) = a layer norm (microsoft/onnxruntime#31144)."""
    if c.rank == 0:
        scale, bias = (ops.broadcast(const(n, x.dtype), [ops.size(x, -1)]) for n in (1, 0))
        return ops.LayerNorm(x, scale, bias, axis=x.rank - 1, epsilon=float(c.splat))


@graph_pass()
def u23_pad_into_conv(graph):
    """conv(pad(x)) = a conv with padding, and the pad goes (tsingmicro-toolchain/OnnxSlim#29)."""
    for conv in [node for node in graph.ordered() if isinstance(node.op, Conv)]:
        padded, weights = conv.operands
        if isinstance(padded.op, Pad):
            x, before, after, fill = padded.operands
            zeros = fill.splat == 0 and before.constant and after.constant
            if zeros and (pads := merged_pads(conv.op.pads, before, after)):
                fused = Conv(x, weights, **{**conv.op.attributes, "pads": pads})
                graph.replace({conv.results[0]: fused})
                if padded.node in graph:
                    graph.replace({padded: x})
                return


@rule(Cast(Concat(a, b, axis=axis), to=t))
def _cast_before_concat(a, b, axis, t):
    return Concat(Cast(a, to=t), Cast(b, to=t), axis=axis)


@rule(Cast(Reshape(a, s), to=t))
def _cast_before_reshape(a, s, t):
    return Reshape(Cast(a, to=t), s)


@rule(Concat(Reshape(Cast(a, to=t), p), Reshape(Cast(b, to=t), q), axis=axis))
def _cast_after_concat(a, b, p, q, axis, t):
    if a.dtype == b.dtype:
        return Cast(Concat(Reshape(a, p), Reshape(b, q), axis=axis), to=t)


# Each rule is right, but together they go round and round (EnzymeAD/Enzyme-JAX#2983).
u24_move_casts = RuleSet(
    "u24_move_casts", [_cast_before_concat, _cast_before_reshape, _cast_after_concat]
)
