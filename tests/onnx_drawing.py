"""The random choices, inputs and constants from which onnx_motifs.py builds its graphs."""

import random

import numpy as np

import canon
from canon import ops


def region(operands, build):
    """The graph that `build` makes of one input for each of `operands`."""
    inputs = [
        canon.placeholder(str(k), x.dtype, [n if isinstance(n, int) else None for n in x.shape])
        for k, x in enumerate(operands)
    ]
    return canon.Graph(inputs, {"y": build(*inputs)})


class Draw:
    """The choices, inputs and outputs of one graph."""

    def __init__(self, seed):
        self.random, self.values = random.Random(seed), np.random.default_rng(seed)
        self.inputs, self.feeds, self.outputs = [], {}, []
        self.dynamic = self.pick(0, 0, 0.3, 1)
        self.noise = self.pick(0, 0.1, 0.3)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def mostly(self, usual, *others):
        return self.pick(*others) if self.chance(0.2) else usual

    def shape(self, *ranks):
        shape = [self.pick(1, 2, 2, 3, 4, 4) for _ in range(self.pick(*ranks))]
        if shape and self.chance(0.05):
            shape[self.random.randrange(len(shape))] = 0
        return shape

    def perm(self, rank):
        return self.random.sample(range(rank), rank)

    def array(self, shape, dtype):
        """Small numbers, whose sums and products are exact."""
        numbers = self.values.integers(-8, 9, shape)
        if dtype == "bool":
            return np.asarray(numbers > 0)
        return np.asarray(numbers / 4 if np.dtype(dtype).kind == "f" else numbers).astype(dtype)

    def feed(self, array, fixed=()):
        """An input that is fed `array`. Its sizes may be dynamic, except on the axes `fixed`."""
        shape = [
            self.pick(None, f"n{size}") if k not in fixed and self.chance(self.dynamic) else size
            for k, size in enumerate(array.shape)
        ]
        name = f"x{len(self.inputs)}"
        self.inputs.append(canon.placeholder(name, array.dtype, shape))
        self.feeds[name] = array
        return self.inputs[-1]

    def input(self, shape, dtype, fixed=()):
        return self.feed(self.array(shape, dtype), fixed)

    def constant(self, array):
        """`array`, perhaps as a computation that the runtime folds."""
        if array.dtype.kind in "if" and self.chance(self.noise):
            return -canon.const(-array)
        return canon.const(array)

    def weight(self, shape, dtype):
        array = self.array(shape, dtype)
        return self.constant(array) if self.chance(0.75) else self.feed(array, range(len(shape)))

    def number(self, value, dtype):
        """A single element: mostly a constant scalar."""
        array = np.full([1] * self.mostly(0, 1, 1, 2, 4), value).astype(dtype)
        return self.constant(array) if self.chance(0.9) else self.feed(array)

    def operand(self, shape, dtype):
        """A value that broadcasts with `shape`, or against which that does."""
        shape = self.pick(
            shape[-1:],
            shape[-1:],
            shape,
            [self.pick(1, size) for size in shape],
            [3 if size == 1 else size for size in shape],
            self.pick([], [1], [1, *shape], [2, *shape]),
        )
        return self.weight(shape, dtype) if self.chance(0.6) else self.input(shape, dtype)

    def either(self, kind, a, b):
        return self.then(kind(a, b) if self.chance(0.6) else kind(b, a))

    def then(self, x):
        """`x`, perhaps with a second use, or through ops that change nothing."""
        if not x.ranked or not self.chance(self.noise):
            return x
        kind = self.pick("output", "use", "transpose", "neutral", "reshape", "expand", "cast", "if")
        if kind in ("output", "use"):
            self.outputs.append(x if kind == "output" else ops.expand_dims(x, [0]))
        elif kind == "transpose":
            perm = self.perm(x.rank)
            return ops.transpose(ops.transpose(x, perm), np.argsort(perm).tolist())
        elif kind == "neutral" and x.dtype != bool:
            return self.pick(x * 1, x + 0, x - 0, ops.Div(x, 1))
        elif kind in ("reshape", "expand") and x.rank:
            return (ops.Reshape if kind == "reshape" else ops.Broadcast)(x, ops.Shape(x))
        elif kind == "cast" and x.dtype.name in ("float32", "int32"):
            return ops.cast(ops.cast(x, "float64"), x.dtype)
        elif kind == "if":
            same, flag = region([x], lambda x: x), self.pick(canon.const, self.feed)(np.array(True))
            return ops.If(flag, x, then_branch=same, else_branch=same.copy())
        return x

    def activation(self, x):
        return self.pick(
            x,
            ops.Max(x, 0),
            ops.Min(ops.Max(x, self.pick(0, -1, 1)), self.pick(1, 6)),
            ops.Max(x, x * 0.25),
            ops.Tanh(x),
            ops.Sigmoid(x),
            x * ops.Sigmoid(x),
            ops.Gelu(x, form=self.pick("erf", "tanh")),
            ops.Min(ops.Max(x * 0.25 + 0.5, 0), 1),
            x * (ops.Min(ops.Max(x + 3, 0), 6) / 6),
            ops.Softplus(x),
            ops.Select(x > 0, x, ops.Expm1(x) * 0.5),
        )


def random_graph(build, seed):
    """A graph of the motif `build`, its feeds, and an opset to write it in."""
    g = Draw(seed)
    g.outputs.append(build(g))
    graph = canon.Graph(g.inputs, {f"y{k}": value for k, value in enumerate(g.outputs)})
    if g.chance(0.3):
        canon.canonicalize(graph)
    return graph, g.feeds, g.pick(17, 18, 20, 20, 20, 23, 26)
