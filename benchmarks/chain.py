"""The cost of one rewrite, in canon or a peer, on a chain of SquaredDifference, Identity, Neg, Neg.

    python chain.py TOOL NODES

Each tool gets the same three rules and runs them to a fixed point. Prints CPU microseconds for
each rewrite; building the chain is not counted. canon infers facts as it goes; the peers do not.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

# Each builds a chain of so many blocks. It returns the run, which returns the nodes left.
Run = Callable[[], int]


def in_canon(blocks: int) -> Run:
    import canon
    from canon.dialects import tensorflow as tf
    from canon.ops import Neg

    x = canon.variables("x")
    rules = [
        *canon.standard_pipeline().only("lower_squared_difference").rules,
        canon.rule(tf.Identity(x))(lambda x: x),
        canon.rule(Neg(Neg(x)))(lambda x: x),
    ]
    a, b = (canon.placeholder(name, "float32", ["batch", 8]) for name in "ab")
    value = a
    for _ in range(blocks):
        value = Neg(Neg(tf.Identity(tf.SquaredDifference(value, b))))
    graph = canon.Graph([a, b], {"y": value})

    def run() -> int:
        canon.canonicalize(graph, rules)
        return len(graph) - 3

    return run


def in_xdsl(blocks: int) -> Run:
    from xdsl import pattern_rewriter as rewriting
    from xdsl.dialects import arith, builtin, func
    from xdsl.ir import Block, Region
    from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def

    @irdl_op_definition
    class SquaredDifference(IRDLOperation):
        name = "tf.squared_difference"
        x, y, result = operand_def(), operand_def(), result_def()

    @irdl_op_definition
    class Identity(IRDLOperation):
        name = "tf.identity"
        x, result = operand_def(), result_def()

    class Rules(rewriting.RewritePattern):
        def match_and_rewrite(self, op: Any, rewriter: Any) -> None:
            if isinstance(op, SquaredDifference):
                difference = arith.SubfOp(op.x, op.y)
                rewriter.replace(op, [difference, arith.MulfOp(difference, difference)])
            elif isinstance(op, Identity):
                rewriter.replace(op, [], [op.x])
            elif isinstance(op, arith.NegfOp) and isinstance(
                inner := op.operand.owner, arith.NegfOp
            ):
                rewriter.replace(op, [], [inner.operand])
                rewriter.erase(inner)

    tensor = builtin.TensorType(builtin.f32, [builtin.DYNAMIC_INDEX, 8])
    block = Block(arg_types=[tensor, tensor])
    value, b = block.args
    for _ in range(blocks):
        first = SquaredDifference(operands=[value, b], result_types=[tensor])
        second = Identity(operands=[first], result_types=[tensor])
        third = arith.NegfOp(second)
        block.add_ops([first, second, third, fourth := arith.NegfOp(third)])
        value = fourth.result
    block.add_op(func.ReturnOp(value))
    module = builtin.ModuleOp([func.FuncOp("main", ([tensor] * 2, [tensor]), Region(block))])

    def run() -> int:
        rewriting.PatternRewriteWalker(Rules()).rewrite_module(module)
        return len(block.ops) - 1

    return run


def in_onnxscript(blocks: int) -> Run:
    from onnx import TensorProto, helper
    from onnxscript import ir
    from onnxscript.rewriter import pattern

    def lowered(op: Any, x: Any, y: Any) -> Any:
        difference = op.Sub(x, y)
        return op.Mul(difference, difference)

    rules = pattern.RewriteRuleSet(
        [
            pattern.RewriteRule(lambda op, x, y: op.SquaredDifference(x, y), lowered),
            pattern.RewriteRule(lambda op, x: op.Identity(x), lambda op, x: x),
            pattern.RewriteRule(lambda op, x: op.Neg(op.Neg(x)), lambda op, x: x),
        ]
    )
    kinds = ["SquaredDifference", "Identity", "Neg", "Neg"] * blocks
    nodes = [
        helper.make_node(kind, [f"v{k}", "b"][: 1 + (k % 4 == 0)], [f"v{k + 1}"])
        for k, kind in enumerate([*kinds, "Exp"])  # An output's own node cannot be dropped.
    ]
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 8])
        for name in ("v0", "b", f"v{len(nodes)}")
    )
    model = ir.from_proto(helper.make_model(helper.make_graph(nodes, "chain", inputs, [output])))

    def run() -> int:
        while rules.apply_to_model(model):
            pass
        return len(model.graph) - 1

    return run


TOOLS = {"canon": in_canon, "xdsl": in_xdsl, "onnxscript": in_onnxscript}


def main(tool: str, nodes: str) -> None:
    TOOLS[tool](10)()  # Imports and caches are not the cost of a rewrite.
    blocks = int(nodes) // 4
    run = TOOLS[tool](blocks)
    start = time.process_time()
    left = run()
    seconds = time.process_time() - start
    if left != 2 * blocks:
        sys.exit(f"{tool} left {left} nodes, not {2 * blocks}")
    print(f"{seconds / (3 * blocks) * 1e6:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
