"""Graphs on which a careless pass manager goes quadratic or runs out of stack.

Prints the CPU time of the standard pipeline and the export, at a size and at a tenth of it, and
the cost of rules that never match. tests/test_scaling.py holds the same graphs to counts.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import canon
from canon import Facts, Graph, Node, Op, Pipeline, Rule, Value, const, ops, placeholder, rule
from canon.dialects import tensorflow as tf

x, y = canon.variables("x y")


def _input() -> Value:
    return placeholder("x", "float32", ["batch", 8])


def deep_chain(size: int) -> Graph:
    value = first = _input()
    for _ in range(size // 4):
        value = tf.Neg(tf.Neg(tf.Identity(tf.SquaredDifference(value, first))))
    return Graph([first], {"y": value})


def many_users(size: int) -> Graph:
    first = _input()
    shared = tf.Identity(tf.Exp(first))
    return Graph([first], {f"y{k}": tf.Mul(shared, np.float32(k + 2)) for k in range(size)})


def wide_concat(size: int) -> Graph:
    first = _input()
    parts = [tf.Identity(tf.Mul(first, np.float32(k + 2))) for k in range(size)]
    return Graph([first], {"y": tf.ConcatV2(*parts, np.int32(0))})


class Gate(Op):
    """An identity that stays until the rest of the graph has been visited."""

    def evaluate(self, x: np.ndarray) -> np.ndarray:
        return x


class Second(Op):
    def evaluate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return y


GATE_RULES = [
    rule(Gate(x))(lambda x, root: x if root.used_once else False),
    rule(Second(x, y))(lambda y: False if y.op is not ops.Abs() else y),
]


def all_deferred(size: int) -> Graph:
    first = _input()
    value = gate = Gate(first)
    for _ in range(size):
        value = tf.SquaredDifference(value, first)
    return Graph([first], {"y": value, "z": Second(gate, tf.Abs(first))})


def _function(build: Callable[[Value, Value], list[Value]]) -> Graph:
    arguments = [Node(ops.Input(facts=Facts(None)), name=name).results[0] for name in "01"]
    return Graph(arguments, {str(k): value for k, value in enumerate(build(*arguments))})


def _loop(value: Value, depth: int) -> Value:
    if not depth:
        return tf.Tanh(value)
    cond = _function(lambda step, _: [tf.Less(step, np.int32(2))])
    body = _function(lambda step, carried: [tf.AddV2(step, np.int32(1)), _loop(carried, depth - 1)])
    result: Value = tf.While(const(0, "int32"), value, cond=cond, body=body)[1]
    return result


def nested_loops(size: int) -> Graph:
    """`size` loops, nested five deep."""
    value = first = _input()
    for _ in range(size // 5):
        value = _loop(value, 5)
    return Graph([first], {"y": value})


def sibling_products(size: int) -> Graph:
    """`size` groups of three products of one value, for the pass below."""
    value = first = _input()
    weights = np.random.default_rng(0).normal(size=(size, 3, 8, 8)).astype(np.float32)
    for q, k, v in weights:
        value = ops.Sin(value @ q) * ops.Cos(value @ k) + ops.Tanh(value @ v)
    return Graph([first], {"y": value})


@canon.graph_pass(after="order")
def merge_siblings(graph: Graph) -> None:
    """A pass as a user would write it, which asks for neighbours and edits as it goes."""
    for node in graph.ordered():
        users = graph.successors(node) if node in graph else ()
        products = [user for user in users if isinstance(user.op, ops.MatMul)]
        if len(products) == 3:
            weights = np.hstack([product.operands[1].array for product in products])
            merged = node.results[0] @ weights
            parts = [ops.slice_axis(merged, 1, 8 * k, 8 * k + 8) for k in range(3)]
            graph.replace({p.results[0]: part for p, part in zip(products, parts, strict=True)})


SHAPES: dict[Callable[[int], Graph], int] = {
    deep_chain: 200_000,
    many_users: 50_000,
    wide_concat: 5_000,
    all_deferred: 10_000,
    nested_loops: 500,
    sibling_products: 4_000,
}


def idle_rules(count: int) -> list[Rule]:
    """Rules on the commonest ops, which miss by an inner op, a literal or an attribute."""
    roots = [ops.Add, ops.Mul, ops.Sub, ops.MatMul, tf.AddV2]
    patterns = [
        [
            roots[k % 5](ops.Atanh(x), y),
            roots[k % 5](x, k + 0.123),
            ops.Transpose(x, perm=(k, 0)),
            ops.Reshape(ops.Softmax(x, axis=k + 10), y),
        ][k % 4]
        for k in range(count)
    ]
    return [rule(pattern)(lambda x: x) for pattern in patterns]


def convert(graph: Graph, pipeline: Pipeline) -> float:
    start = time.process_time()
    if not (report := canon.canonicalize(graph, pipeline)).complete:
        sys.exit(str(report))
    with tempfile.TemporaryDirectory() as scratch:
        canon.save(graph, Path(scratch, "out.onnx"))
    return time.process_time() - start


def main(model: str) -> None:
    standard = canon.standard_pipeline()
    gated = standard.add(*GATE_RULES, merge_siblings)
    print("| Graph | Size | CPU s | Times a tenth of the size |\n|---|---|---|---|")
    for shape, size in SHAPES.items():
        _, small, large = (convert(shape(n), gated) for n in (10, size // 10, size))
        print(f"| {shape.__name__} | {size:,} | {large:.1f} | {large / small:.1f} |", flush=True)
    ratios = []
    for _ in range(7):
        # New pipelines each time, so that the cost of preparing the rules counts.
        plain, idle = (convert(canon.load(model), standard.add(*idle_rules(n))) for n in (1, 501))
        ratios.append(idle / plain)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(
        f"\n500 rules that never match: {statistics.median(ratios):.2f} times the time ({spread})"
    )


if __name__ == "__main__":
    main(sys.argv[1])
