"""Random graphs that lean toward the patterns which ONNX Runtime's optimizer rewrites.

A motif builds one such pattern, or a near miss of it: another axis, a constant that is slightly
off, an operand that broadcasts. Between its nodes go ops that the optimizer removes first.
"""

import math

import numpy as np
from onnx_drawing import region

import canon
from canon import ops

FLOATS = ["float32"] * 6 + ["float64", "float16"]
NUMBERS = [*FLOATS, "int32", "int64", "int32", "int64", "int8"]
DTYPES = ["bool", "int8", "uint8", "int16", "int32", "uint32", "int64", *FLOATS[-3:]]
MOTIFS = []


def motif(function):
    MOTIFS.append(function)
    return function


@motif
def quotient(g):
    dtype, shape = g.pick(*NUMBERS), g.shape(0, 1, 2)
    divisor = g.array(shape, dtype)
    divisor = g.feed(np.where(divisor == 0, 2, divisor).astype(dtype))
    kind = ops.Div if dtype.startswith("float") else g.pick(ops.Div, ops.FloorDiv)
    ratio = g.then(kind(g.number(g.mostly(1, 2, 0), dtype), divisor))
    return g.either(ops.Mul, ratio, g.operand(shape, dtype))


@motif
def neutral_operand(g):
    dtype = g.pick(*NUMBERS)
    x = g.then(ops.Abs(g.input(shape := g.shape(0, 1, 2), dtype)) + 1)
    kind, value = g.pick((ops.Add, 0), (ops.Sub, 0), (ops.Mul, 1), (ops.Div, 1))
    if dtype == "float64":
        value += g.pick(0, 1e-9, 1e-60)
    other = canon.const(np.full(g.mostly([], [1], [1, 1]), value, dtype))
    if all(size == 1 for size in shape) and g.chance(0.3):
        other = g.constant(np.ones([0], dtype))
    return ops.Abs(g.either(kind, x, other) - 1)


def window(g, rank, size):
    pads = [(g.mostly(0, size - 1), g.mostly(0, size - 1)) for _ in range(rank)]
    return {"strides": [g.pick(1, 1, 2)] * rank, "pads": pads}


def convolved(g, x, channels, count, dtype, rank=2):
    size, groups = g.pick(1, 1, 2, 3), g.mostly(1, math.gcd(channels, count))
    w = g.weight([count, channels // groups, *[size] * rank], dtype)
    sliding = window(g, rank, size) | {"strides": [1] * rank, "dilations": [1] * rank}
    sliding["pads"] = [((size - 1) // 2, size // 2)] * rank
    return g.then(ops.Conv(x, w, groups=groups, **sliding))


def pooled(g, x, rank):
    size = g.pick(1, 2, 3)
    kind = g.pick(ops.MaxPool, ops.AvgPool) if x.dtype.kind == "f" else ops.MaxPool
    return g.then(kind(x, window=[size] * rank, **window(g, rank, size)))


@motif
def padded_window(g):
    dtype, rank = g.mostly("float32", "float16", "int8", "uint8"), g.pick(1, 2, 2, 3)
    x = g.input([2, 2, *[g.pick(3, 4)] * rank], dtype, fixed=[1])
    for _ in range(g.mostly(1, 2)):
        sides = [np.array([0, 0, *[g.pick(0, 1, 1, 3) for _ in range(rank)]]) for _ in range(2)]
        fill = np.array(g.mostly(0, 1), dtype)
        x = g.then(ops.Pad(x, *map(g.constant, sides), g.constant(fill)))
    x = ops.cast(x, g.mostly(dtype, "float32", "float16"))
    if x.dtype.kind == "f" and g.chance(0.3):
        return convolved(g, x, 2, 2, x.dtype, rank)
    return pooled(g, x, rank)


@motif
def image_layers(g):
    channels, size = g.pick(1, 3, 4, 8, 16, 16, 20, 32), g.pick(3, 4)
    x = earlier = g.input([2, channels, size, size], "float32", fixed=[1])
    x = convolved(g, x, channels, channels := g.pick(channels, 4, 16, 24), "float32") / 8
    for _ in range(g.pick(1, 2, 3, 4)):
        step = g.pick("conv", "channel", "affine", "skip", "activation", "gate", "any", "scalar")
        per_channel = g.mostly([channels, 1, 1], [1, channels, 1, 1], [size], [2, channels, 1, 1])
        if step == "conv":
            earlier, x = x, convolved(g, x, channels, channels, "float32")
        elif step == "channel":
            x = g.either(g.pick(ops.Add, ops.Mul), x, g.weight(per_channel, "float32"))
        elif step == "affine":
            x = x * g.weight(per_channel, "float32") + g.weight(per_channel, "float32")
        elif step == "skip" and earlier.shape[1] in (1, channels):
            x = g.either(g.pick(ops.Add, ops.Mul), x, earlier)
        elif step == "gate":
            mean = ops.ReduceMean(x, axes=[2, 3])
            gate = convolved(g, mean, channels, g.mostly(channels, 1), "float32")
            x = g.either(g.pick(ops.Add, ops.Mul), x, gate)
        elif step == "any":
            shape = [g.pick(1, n) for n in (2, channels, size, size)]
            x = g.either(ops.Add, x, g.input(shape, "float32"))
        elif step == "scalar":
            x = g.either(g.pick(ops.Add, ops.Mul), x, g.number(2, "float32"))
        else:
            x = g.then(g.activation(x))
    end = g.pick("none", "pool", "concat", "transpose", "resize", "repeat")
    if end == "pool":
        return pooled(g, x, 2)
    if end == "concat":
        return ops.Concat(x, ops.Max(x, 0), axis=g.pick(0, 1, 1, 2))
    if end == "transpose":
        return ops.transpose(x, g.mostly([0, 2, 3, 1], g.perm(4)))
    if end == "resize":
        return resized(g, x)
    if end == "repeat":
        axis = g.pick(1, 2, 3)
        return ops.Gather(x, np.arange(channels if axis == 1 else size).repeat(2), axis=axis)
    return x


def resized(g, x):
    sizes = [g.pick(n, n * 2, n * 2, n + 1, 1, 3) for n in ops.sizes(x)[2:]]
    grid = g.pick("half_pixel", "asymmetric", "align_corners")
    return ops.Resize(x, ops.vector(sizes), grid=grid)


@motif
def between_transposes(g):
    dtype, rank = g.pick(*NUMBERS), g.pick(2, 3, 4, 4, 4)
    shape = [max(size, 1) for size in g.shape(rank)]
    perm = g.pick([0, 2, 3, 1], [0, 3, 1, 2], g.perm(4)) if rank == 4 else g.perm(rank)
    x = ops.transpose(g.input(shape, dtype), perm)
    for _ in range(g.pick(1, 2, 3)):
        axis, sizes = g.random.randrange(rank), ops.sizes(x)
        margins = [np.array([g.pick(0, 1) for _ in range(rank)]) for _ in range(2)]
        steps = [
            lambda x=x: ops.transpose(x, g.perm(rank)),
            lambda x=x: x + g.weight([n if isinstance(n, int) else 1 for n in x.shape[1:]], dtype),
            lambda x=x, axis=axis: g.pick(ops.ReduceSum, ops.ReduceMax)(x, axes=[axis]),
            lambda x=x, axis=axis: ops.cast(ops.ArgMax(x, axis=axis), dtype),
            lambda x=x, axis=axis: ops.Concat(x, x + 1, axis=axis),
            lambda x=x, axis=axis: ops.Reverse(x, axes=[axis]),
            lambda x=x, axis=axis: ops.slice_axis(x, axis, 0, 1),
            lambda x=x, axis=axis: ops.Gather(x, np.array([0, 0]), axis=axis),
            lambda x=x, axis=axis: ops.expand_dims(ops.Gather(x, np.array(0), axis=axis), [0]),
            lambda x=x, sizes=sizes: ops.reshape(x, [sizes[k] for k in g.perm(rank)]),
            lambda x=x, margins=margins: ops.Pad(x, *margins, x.dtype.type(1)),
            lambda x=x: g.activation(x) if x.dtype == "float32" else -x,
            lambda x=x, margins=margins: ops.Tile(x, margins[0] + 1),
        ]
        if x.dtype.kind == "f":
            steps.append(lambda x=x, axis=axis: ops.Softmax(x, axis=axis))
        if x.dtype == "float32" and rank > 2:
            steps += [lambda x=x: resized(g, x)] * 8
        if x.dtype.itemsize == 1 and rank > 2:
            sliding = {"strides": [1] * (rank - 2), "pads": [(1, 0)] * (rank - 2)}
            pool = ops.MaxPool(window=[2] * (rank - 2), **sliding)
            steps += [lambda x=x, pool=pool: pool(x)] * 6
        x = g.then(g.pick(*steps)())
    return ops.transpose(x, g.pick(np.argsort(perm).tolist(), perm, g.perm(rank)))


@motif
def product(g):
    dtype, (m, k, n) = g.pick(*FLOATS, "int32"), g.shape(3)
    batch = g.pick([], [], [2], [2, 3], [1, 2])

    def scaled(x):
        scale = g.number(g.mostly(2, 3, -1, 0.1 if x.dtype.kind == "f" else 1), dtype)
        return g.pick(x, x, g.either(ops.Mul, x, scale), ops.Div(x, scale))

    def factor(shape):
        rank = len(shape)
        swapped, rotated = [*range(rank - 2), rank - 1, rank - 2], [*range(1, rank), 0]
        perm = g.pick(list(range(rank)), swapped, rotated, g.perm(rank))
        source = [shape[axis] for axis in np.argsort(perm)]
        x = g.pick(g.input, g.input, g.weight)(source, g.mostly(dtype, "float16", "int32"))
        return scaled(g.then(ops.cast(ops.transpose(x, perm), dtype)))

    a, b = ops.align_ranks(factor([*batch, m, k]), factor([*g.pick([], batch), k, n]))
    y = scaled(g.then(a @ b))
    for _ in range(g.pick(0, 1, 1, 2)):
        y = g.either(ops.Add, y, g.operand([*batch, m, n], dtype))
    y = g.activation(y) if dtype == "float32" else y
    return ops.transpose(y, g.perm(y.rank)) if g.chance(0.3) else y


@motif
def normalization(g):
    dtype, shape = g.pick(*FLOATS[:-1]), g.shape(2, 3, 3)
    rank, x = len(shape), g.input(shape, dtype)
    axes = [g.mostly([rank - 1], [0], [rank - 2], [rank - 2, rank - 1]) for _ in range(2)]
    axes[1] = g.mostly(axes[0], axes[1])
    centred = x - ops.ReduceMean(x, axes=axes[0]) if g.chance(0.6) else x
    centred = g.then(g.mostly(centred, -centred, ops.ReduceMean(x, axes=axes[0]) - x))
    square = centred * centred
    if g.chance(0.5):
        square = ops.Pow(centred, g.number(g.mostly(2, 4), dtype))
    epsilon = g.number(g.pick(0.5, 0.1, 1e-3), dtype)
    variance = g.either(ops.Add, g.then(ops.ReduceMean(square, axes=axes[1])), epsilon)
    y = g.then(g.mostly(centred, x) / g.then(ops.Sqrt(variance)))
    y = g.either(ops.Mul, y, g.operand(shape, dtype))
    return g.either(ops.Add, y, g.operand(shape, dtype)) if g.chance(0.7) else y


@motif
def skip_connection(g):
    dtype, shape = g.pick(*FLOATS[:-1]), [max(size, 1) for size in g.shape(2, 3, 3, 3)]
    rank = len(shape)
    x = g.input(shape, dtype, fixed=g.pick([rank - 1], range(1, rank)))
    if g.chance(0.3):
        ids = [g.feed(g.values.integers(0, 4, shape[:-1]).astype("int32")) for _ in range(2)]
        ids[1] = g.pick(ids[1], canon.const(np.arange(shape[-2])[None]))
        x, other = (ops.Gather(g.weight([4, shape[-1]], dtype), k, axis=0) for k in ids)
    else:
        other = g.pick(g.input(shape, dtype, fixed=[rank - 1]), g.operand(shape, dtype))
    x = g.either(ops.Add, x, g.operand(shape, dtype)) if g.chance(0.5) else x
    x = g.either(ops.Add, x, other)
    axis = g.mostly(x.rank - 1, x.rank - 2, 0)
    sizes = x.shape[axis:]
    if not all(isinstance(size, int) for size in sizes):
        return x
    scale, bias = g.weight(sizes, dtype), g.pick(g.weight(sizes, dtype), np.zeros(sizes, dtype))
    return ops.LayerNorm(x, scale, bias, axis=axis, epsilon=g.pick(0.5, 1e-3))


@motif
def gelu(g):
    dtype, shape = g.pick(*FLOATS[:-2], "float32"), g.shape(0, 1, 2, 3)
    x = g.input(shape, dtype)
    x = g.either(ops.Add, x, g.operand(shape, dtype)) if g.chance(0.5) else x

    def near(value):
        return g.number(value * (g.pick(1.001, 2, -1) if g.chance(0.1) else 1), dtype)

    def same():
        return g.input(shape, dtype) if g.chance(0.1) else x

    form = g.pick("op", "erf", "tanh", "sigmoid", "softmax")
    if form == "op":
        return ops.Gelu(x, form=g.pick("erf", "tanh"))
    if form == "softmax":
        return ops.Softmax(x, axis=g.random.randrange(x.rank)) if x.rank else x
    if form == "sigmoid":
        gate = ops.Sigmoid(g.pick(x, g.either(ops.Mul, x, near(1.702))))
        y = g.either(ops.Mul, same(), g.then(gate))
        return g.pick(y, g.either(ops.Mul, y, g.operand(shape, dtype)))
    if form == "erf":
        root = near(math.sqrt(2))
        gate = ops.Erf(g.then(g.mostly(x / root, x * root, root / (x * x + 1))))
    elif g.chance(0.5):
        cube = g.either(ops.Mul, g.pick(ops.Pow(x, near(1) * 0 + 3), x**3), near(0.044715))
        inner = g.either(ops.Add, same(), cube)
        gate = ops.Tanh(g.either(ops.Mul, inner, near(math.sqrt(2 / math.pi))))
    else:
        square = g.either(ops.Mul, g.either(ops.Mul, x, near(0.044715)), same())
        slope = g.either(ops.Mul, same(), near(math.sqrt(2 / math.pi)))
        gate = ops.Tanh(g.either(ops.Mul, slope, g.either(ops.Add, square, near(1))))
    factors = [g.either(ops.Add, g.then(gate), near(1)), same(), near(0.5)]
    a, b, c = (factors[k] for k in g.perm(3))
    return g.either(ops.Mul, g.either(ops.Mul, a, b), c)


def captured(g, x):
    twice = region([x], lambda x: ops.Concat(x, x, axis=0))
    flag = g.feed(np.array(g.chance(0.5)))
    return ops.If(flag, x, then_branch=twice, else_branch=region([x], lambda x: x))


@motif
def casts(g):
    x = g.feed(np.abs(g.array(g.shape(1, 2), "float32") * 25.25).astype(g.pick(*DTYPES)))
    dtypes = [x.dtype.name] * 5  # A return to an earlier one is the pattern.
    for _ in range(g.pick(2, 3, 4)):
        x = g.then(ops.cast(x, g.pick(*DTYPES, *dtypes)))
        x = ops.Floor(x) if x.dtype.kind == "f" and g.chance(0.3) else x
        dtypes += [x.dtype.name] * 5
    return g.pick(x, ops.Concat(x, x, axis=0), ops.Shape(x), captured(g, x))


@motif
def clipped(g):
    dtype = g.pick(*NUMBERS)
    x = g.input(g.shape(1, 2), dtype)
    for _ in range(g.pick(2, 3)):
        low, high = sorted(g.pick(-2, -1, 0, 1, 2) for _ in range(2))
        x = g.then(g.pick(ops.Max(x, 0), ops.Min(ops.Max(x, low), high)))
    return x


@motif
def negated_condition(g):
    dtype, shape = g.pick(*DTYPES), g.shape(0, 1, 2)
    condition = g.then(~g.then(g.pick(g.input(shape, "bool"), ~g.input(shape, "bool"))))
    for _ in range(g.pick(1, 2)):
        sides = [condition if dtype == "bool" else g.operand(shape, dtype), g.operand(shape, dtype)]
        g.outputs.append(ops.Select(condition, *g.pick(sides, sides[::-1])))
    return g.outputs.pop()


@motif
def pieces(g):
    dtype, shape = g.pick(*DTYPES), [max(size, 1) for size in g.shape(1, 2, 3)]
    axis = g.random.randrange(len(shape))
    x, size = g.then(g.input(shape, dtype, fixed=[axis])), shape[axis]
    x = g.pick(x, ops.Reverse(x, axes=[0]))
    for k in g.mostly(range(size), range(1, size), [*range(size), 0]):
        g.outputs.append(
            g.pick(
                ops.Gather(x, g.constant(np.array(g.pick(k, [k], [[k]]))), axis=axis),
                ops.slice_axis(x, axis, k, g.mostly(k + 1, k, size), g.mostly(1, 2)),
            )
        )
    count = ops.Iota(g.feed(np.array([g.pick(0, 1, size)]), fixed=[0]))
    return g.pick(ops.Gather(x, count, axis=axis), ops.slice_axis(x, axis, 0, size, g.pick(1, 2)))


@motif
def space_to_depth(g):
    x = g.input([2, 2, g.pick(2, 4), g.pick(2, 4)], g.pick(*NUMBERS))
    phases = [(0, 0), (0, 1), (1, 0), (1, 1)]
    height, width = ops.sizes(x)[2:]
    parts = [
        ops.slice_axis(ops.slice_axis(x, 2, row, height, 2), 3, column, width, 2)
        for row, column in g.pick(phases, [phases[k] for k in g.perm(4)], phases[:2] * 2)
    ]
    return ops.Concat(*map(g.then, parts), axis=g.mostly(1, 0, 2))


@motif
def reshapes(g):
    dtype, shape = g.pick(*DTYPES), g.shape(1, 2, 3)
    if g.chance(0.3):
        shape[g.random.randrange(len(shape))] = 0
    x = g.input(shape, dtype)
    for _ in range(g.pick(1, 2, 3)):
        sizes = [ops.size(x, k) for k in g.pick(range(x.rank), g.perm(x.rank))]
        merged = [sizes[0] * sizes[1], *sizes[2:]] if x.rank > 1 else [1, *sizes]
        grown = [g.pick(0, 1, 2) if size == 1 else ops.size(x, k) for k, size in enumerate(x.shape)]
        step = g.pick(
            ops.reshape(x, sizes),
            ops.reshape(x, merged),
            ops.expand_dims(x, [g.random.randrange(x.rank + 1)]),
            ops.broadcast(x, [*g.pick([], [1], [2]), *grown]),
        )
        x = g.then(step)
    return g.mostly(x, ops.Shape(x))


@motif
def twins(g):
    """Nodes that differ only in a constant or an attribute, and must not be merged."""
    dtype = g.pick(*FLOATS)
    x = ops.Abs(g.input(g.shape(1, 2), dtype)) + 1
    values = g.pick((0.0, -0.0), (math.nan, 1), (math.inf, -math.inf), (1, 1 + 2**-10))
    kind = g.pick(ops.Div, ops.Mul, ops.Max)
    g.outputs += [ops.Div(1, kind(x, g.number(value, dtype))) for value in values[: g.pick(1, 2)]]
    return ops.Div(1, kind(x, g.number(values[1], dtype)))


@motif
def branches(g):
    dtype, shape = g.pick(*NUMBERS), g.shape(0, 1, 2)
    captures = [g.then(g.pick(g.input, g.weight)(shape, dtype)), g.number(1, dtype)]

    def flag():
        value = np.array(g.chance(0.5))
        return g.pick(g.constant, g.feed)(value)

    def arm(x, one, *flags):
        if flags and g.chance(0.6):
            operands = [x, one, *flags[1:]]
            then_branch, else_branch = (region(operands, arm) for _ in range(2))
            return ops.If(flags[0], *operands, then_branch=then_branch, else_branch=else_branch)
        return g.pick(x, one, x + one, ops.Div(one, ops.Abs(x) + 2) * x, canon.const(3, dtype))

    operands = [*captures, flag(), flag()]
    then_branch, else_branch = (region(operands, arm) for _ in range(2))
    y = ops.If(flag(), *operands, then_branch=then_branch, else_branch=else_branch)
    return g.pick(y, y * captures[0])
