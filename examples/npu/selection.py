"""Rules that choose the NPU's instructions for canonical ops."""

from itertools import accumulate, pairwise

import numpy as np

from canon import FLOATS, exclusive, literal, maybe, named, never, ops, rule, together, variables

from .ops import Attention, Conv, Linear

x, w, b, product, conv, relu = variables("x w b product conv relu")
q, k, v, mask, bias = variables("q k v mask bias")
wq, wk, wv, bq, bk, bv = variables("wq wk wv bq bk bv")
WEIGHT_MEMORY = 8 << 20  # In bytes.


def channel_bias(b, y, axis):
    """The constant `b` as a vector along that axis of `y`, or None if it varies along another."""
    array = np.zeros((), y.dtype) if b is None else b.array
    if array.ndim == 0 or (array.ndim == y.rank and array.size == array.shape[axis]):
        return np.array(np.broadcast_to(array.ravel(), y.static_size(axis)))


@rule(maybe(exclusive(named(product, x @ literal(w))) + literal(b)), approximate=True)
def select_linear(x, w, b, product, root):
    """x @ w, with a bias or without = Linear."""
    if w.rank == 2 and w.dtype in FLOATS and root.shape == product.shape:
        vector = channel_bias(b, product, -1)
        return never("it adds no mere bias") if vector is None else Linear(x, w, vector)


biased = maybe(exclusive(named(conv, ops.Conv(x, literal(w)))) + literal(b))


@rule(maybe(named(relu, ops.Max(exclusive(biased), 0))), approximate=True)
def select_conv(x, w, b, conv, relu, root):
    """A convolution of up to 7 by 7, with any bias and Relu after it = Conv."""
    if w.rank != 4 or max(w.shape[2:]) > 7:
        return never("the NPU has windows of up to 7 by 7")
    if root.shape == conv.shape and (vector := channel_bias(b, conv, 1)) is not None:
        return Conv(
            x, w, vector, **conv.op.attributes, activation="none" if relu is None else "relu"
        )


@rule(ops.Attention(q, k, v, mask, bias, softcap=0.0))
def select_attention(op, q, k, v, mask, bias):
    """The phase `layers` has found it, however the model spelled it."""
    return Attention(q, k, v, mask, bias, scale=op.scale, fill=op.fill, zero_masked=op.zero_masked)


def cycles(*weights):
    """The cost model: a launch takes 500 cycles, and weights that spill are read twice."""
    size = sum(w.array.nbytes for w in weights)
    return 500 + size // 64 * (1 if size <= WEIGHT_MEMORY else 2)


@rule(
    together(Linear(x, literal(wq), bq), Linear(x, literal(wk), bk), Linear(x, literal(wv), bv)),
    approximate=True,
)
def merge_qkv(x, wq, wk, wv, bq, bk, bv):
    """Three Linears of one input = slices of a wider one."""
    if cycles(wq, wk, wv) >= cycles(wq) + cycles(wk) + cycles(wv):
        return never("the merged weights would not fit")
    y = Linear(x, ops.Concat(wq, wk, wv, axis=1), ops.Concat(bq, bk, bv, axis=0))
    cuts = accumulate([w.static_size(1) for w in (wq, wk, wv)], initial=0)
    return [ops.slice_axis(y, -1, start, stop) for start, stop in pairwise(cuts)]
