"""Random ONNX graphs through canon, against ONNX Runtime: `python tests/onnx_fuzzing.py 0 5000`.

The graphs are built from raw nodes, as exporters write them, and share nothing with the dialect's
generators. A step that the reference evaluator refuses is dropped, and so is a run that the
runtime refuses on the original.
"""

import random
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_models import optimized
from onnx_running import session

OPSETS = [11, 12, 13, 14, 17, 18, 20, 23]
END = 2**63 - 1
STEPS = []


def step(function):
    STEPS.append(function)
    return function


class Program:
    """A graph under construction, with the array that each value holds on the first feeds."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.pick(*OPSETS)
        self.nodes, self.weights, self.arrays, self.shapes, self.tensors = [], [], {}, {}, []
        self.sizes = {name: self.pick(1, 2, 3, 4) for name in "abc"}
        for name in ("x", "z")[: self.pick(1, 2)]:
            sizes = [
                self.pick("a", "b", "c", 1, 2, 3, 4, 6) for _ in range(self.pick(1, 2, 3, 4, 4))
            ]
            self.shapes[name] = self.shapes.get("x") if self.pick(0, 1) and self.shapes else sizes
            self.tensors.append(name)
        self.arrays |= self.feeds(self.sizes)

    def pick(self, *options):
        return self.random.choice(options)

    def values(self, shape):
        """Quarters, on which most arithmetic is exact, so that no rounding decides a comparison."""
        return np.asarray(self.numbers.integers(-8, 9, shape) / 4, np.float32)

    def feeds(self, sizes):
        return {
            x: self.values([sizes.get(n, n) for n in shape]) for x, shape in self.shapes.items()
        }

    def tensor(self):
        return self.pick(*self.tensors, *self.tensors[-1:] * 6)

    def axis(self, x):
        rank = self.arrays[x].ndim
        return self.random.randrange(-rank, rank)

    def axes(self, x):
        rank = self.arrays[x].ndim
        chosen = self.random.sample(range(rank), self.random.randint(1, rank))
        return [axis - rank * self.pick(0, 1) for axis in chosen]

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        name, array = f"c{len(self.arrays)}", np.asarray(operand)
        self.arrays[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        self.weights.append(numpy_helper.from_array(self.arrays[name], name))
        return name

    def node(self, kind, *operands, results=1, **attributes):
        inputs = [self.name(operand) for operand in operands]
        outputs = [f"v{len(self.arrays)}_{k}" for k in range(results)]
        node = helper.make_node(kind, inputs, outputs, **attributes)
        evaluator = ReferenceEvaluator(node, opsets={"": self.opset})
        arrays = evaluator.run(None, {name: self.arrays[name] for name in inputs if name})
        assert all(np.size(array) < 5000 and np.ndim(array) < 6 for array in arrays)
        self.arrays |= zip(outputs, map(np.asarray, arrays), strict=True)
        self.nodes.append(node)
        return outputs[0] if results == 1 else outputs

    def along(self, kind, x, axes, since, **attributes):
        """An op whose axes were an attribute before opset `since`."""
        if self.opset < since:
            return self.node(kind, x, axes=axes, **attributes)
        return self.node(kind, x, axes, **attributes)

    def size(self, x, axis):
        """A size as a vector of one element, in one of the ways that exporters read it."""
        shape = self.node("Shape", x)
        if self.pick(0, 1):
            return self.along("Unsqueeze", self.node("Gather", shape, axis), [0], 13)
        return self.node("Slice", shape, [axis], [axis + 1 or END])

    def shape(self, sizes):
        return self.node("Concat", *[n if isinstance(n, str) else [n] for n in sizes], axis=0)

    def grow(self):
        before = len(self.nodes)
        try:
            made = self.pick(*STEPS)(self, self.tensor())
        except Exception:  # The step does not suit its operand.
            del self.nodes[before:]
        else:
            self.tensors += made if isinstance(made, list) else [made]

    def model(self):
        inputs = [helper.make_tensor_value_info(x, 1, shape) for x, shape in self.shapes.items()]
        names = dict.fromkeys([self.tensors[-1], self.pick(*self.tensors)])
        outputs = [helper.make_tensor_value_info(y, 1, [None] * self.arrays[y].ndim) for y in names]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.weights)
        return helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)]
        )


@step
def unary(p, x):
    return p.node(p.pick("Neg", "Abs", "Relu", "Floor", "Sign", "Identity", "Dropout", "Round"), x)


@step
def binary(p, x):
    shape = [p.pick(n, 1) for n in p.arrays[x].shape][p.pick(0, 0, 1) :]
    other = p.pick(p.tensor(), p.tensor(), p.values(shape), p.pick(0.0, 1.0, -1.0, 2.0))
    return p.node(p.pick("Add", "Sub", "Mul", "Max", "Min"), *p.random.sample([x, other], 2))


@step
def clip(p, x):
    return p.node("Clip", x, p.pick("", -1.0, 0.0), p.pick(1.5, 6.0, -2.0))


@step
def mask(p, x):
    test = p.node(p.pick("Less", "Greater", "Equal"), x, p.pick(p.tensor(), 0.0))
    test = p.node("Not", test) if p.pick(0, 1) else test
    if p.pick(0, 1):
        return p.node("Where", test, p.pick(x, 1.0, -4.0), p.pick(p.tensor(), 0.0))
    return p.node("Cast", p.node("Cast", test, to=p.pick(6, 7, 9, 10)), to=1)


@step
def cast(p, x):
    return p.node("Cast", p.node("Cast", x, to=p.pick(1, 6, 7, 9, 11)), to=1)


@step
def reduce(p, x):
    kind = p.pick("ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1")
    return p.along(kind, x, p.axes(x), 13 if kind == "ReduceSum" else 18, keepdims=p.pick(0, 1))


@step
def choose(p, x):
    if p.pick(0, 1):
        return p.node("TopK", x, [1], axis=p.axis(x), largest=p.pick(0, 1), results=2)[0]
    return p.node("Cast", p.node("ArgMax", x, axis=p.axis(x), keepdims=p.pick(0, 1)), to=1)


@step
def accumulate(p, x):
    return p.node("CumSum", x, p.axis(x), exclusive=p.pick(0, 1), reverse=p.pick(0, 1))


@step
def transpose(p, x):
    rank = p.arrays[x].ndim
    return p.node("Transpose", x, perm=p.random.sample(range(rank), rank))


@step
def reshape(p, x):
    shape = p.arrays[x].shape
    sizes = [p.pick(0, p.size(x, k), p.size(x, k - len(shape))) for k in range(len(shape))]
    k = p.random.randrange(len(shape))
    tail = p.pick([-1], [2, -1], [-1, 1], [1, -1], [p.node("Mul", p.size(x, k), p.size(x, -1)), -1])
    return p.node("Reshape", x, p.shape(sizes[:k] + tail))


@step
def flatten(p, x):
    return p.node("Flatten", x, axis=p.axis(x))


@step
def unit_axes(p, x):
    y = p.along("Unsqueeze", x, [p.axis(x)], 13)
    return p.pick(y, y, p.along("Squeeze", y, [p.arrays[y].shape.index(1)], 13))


@step
def cut(p, x):
    axis = p.axis(x)
    size = p.size(p.tensor(), p.pick(0, -1))
    computed = [size, p.node("Div", size, [2]), p.node("Sub", size, [2]), p.node("Neg", size)]
    start, stop = (p.pick([0], [1], [-1], [-2], [END], [-END], *computed) for _ in range(2))
    return p.node("Slice", x, start, p.pick(stop, [END]), [axis], [p.pick(1, 1, 1, 2, -1, -2)])


@step
def split(p, x):
    counted = {"num_outputs": 2} if p.opset >= 18 else {}
    return p.node("Split", x, axis=p.axis(x), results=2, **counted)


@step
def join(p, x):
    return p.node("Concat", x, p.pick(x, p.tensor()), axis=p.axis(x))


@step
def gather(p, x):
    last = p.node("Sub", p.size(x, axis := p.axis(x)), [1])
    counting = p.node("Range", 0, p.along("Squeeze", p.size(x, axis), [0], 13), p.pick(1, 2))
    indices = p.pick(0, -1, [0, -1], [[1], [0]], last, counting, p.node("Sub", counting, 1))
    return p.node("Gather", x, indices, axis=axis)


@step
def expand(p, x):
    target = p.shape([p.pick(1, 2), *[p.pick(-1, p.size(x, k)) for k in range(p.arrays[x].ndim)]])
    one = numpy_helper.from_array(np.int64([1]))
    ones = p.node("ConstantOfShape", p.node("Shape", target), value=one)
    kept = p.node("Equal", target, p.node("Mul", ones, -1))
    return p.node("Expand", x, p.node("Where", kept, ones, target))


@step
def fill(p, x):
    value = numpy_helper.from_array(np.float32([p.pick(0, 1, -3)]))
    filled = p.node("ConstantOfShape", p.node("Shape", x), value=value)
    return p.node("Trilu", filled, p.pick(0, 1), upper=p.pick(0, 1)) if p.pick(0, 1) else filled


@step
def tile(p, x):
    return p.node("Tile", x, [p.pick(1, 1, 2) for _ in p.arrays[x].shape])


@step
def pad(p, x):
    pads = [p.pick(0, 0, 0, 1, 2) for _ in range(2 * p.arrays[x].ndim)]
    return p.node("Pad", x, pads, p.pick(0.0, 1.0), mode=p.pick("constant", "constant", "edge"))


@step
def product(p, x):
    weights = p.values([p.arrays[x].shape[-1], p.pick(1, 3)])
    if p.arrays[x].ndim == 2 and p.pick(0, 1):
        return p.node("Gemm", x, weights.T, p.values([1]), transB=1, alpha=p.pick(1.0, 0.5))
    return p.node("MatMul", x, p.pick(weights, weights[:, 0], p.tensor()))


@step
def window(p, x):
    _, channels, *image = p.arrays[x].shape
    taps = [p.pick(1, 2) for _ in image]
    steps = {"strides": [p.pick(1, 2) for _ in image], "pads": [p.pick(0, k - 1) for k in taps * 2]}
    if p.pick(0, 1):
        return p.node("MaxPool", x, kernel_shape=taps, ceil_mode=p.pick(0, 1), **steps)
    return p.node("Conv", x, p.values([2, channels, *taps]), p.values([2]), **steps)


@step
def branch(p, x):
    def block(kind):
        y = f"{kind}{len(p.arrays)}"
        output = helper.make_tensor_value_info(y, 1, None)
        return helper.make_graph([helper.make_node(kind, [x], [y])], y, [], [output])

    test = p.node("Greater", p.size(x, p.axis(x)), [2])
    y = f"if{len(p.arrays)}"
    p.nodes.append(
        helper.make_node("If", [test], [y], then_branch=block("Neg"), else_branch=block("Abs"))
    )
    p.arrays[y] = -p.arrays[x] if p.arrays[test] else abs(p.arrays[x])
    return y


def results(proto, feeds, optimize=False):
    return session(proto, optimize).run(None, feeds)


def trial(seed, folder):
    """Raise if canon spoils the graph of `seed`. Give what became of it."""
    program = Program(seed)
    with warnings.catch_warnings(action="ignore"):
        for _ in range(program.pick(2, 4, 8, 12)):
            program.grow()
    before, runs = program.model(), []
    sizes = [{name: program.pick(1, 2, 3, 5, 6) for name in "abc"} for _ in range(2)]
    for feeds in map(program.feeds, [program.sizes, *sizes]):
        try:
            onnx.checker.check_model(before, full_check=True)
            runs.append((feeds, results(before, feeds)))
        except Exception:  # It is not valid on these sizes.
            continue
    if not runs:
        return "invalid"
    after, report = optimized(before, folder)
    onnx.checker.check_model(after, full_check=True)
    for feeds, expected in runs:
        for got, want in zip(results(after, feeds), expected, strict=True):
            np.testing.assert_allclose(got, want, 1e-5, 1e-5, err_msg=f"seed {seed}", strict=True)
    return "lowered" if report.complete else "carried"


if __name__ == "__main__":
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(*map(int, sys.argv[1:])):
            try:
                outcomes[trial(number, Path(scratch))] += 1
            except Exception as error:
                outcomes["FAILED"] += 1
                print(number, type(error).__name__, " ".join(str(error).split())[:300], flush=True)
    print(dict(outcomes))
    sys.exit(bool(outcomes["FAILED"]))
