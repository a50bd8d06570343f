"""Mechanical faults in the built-in rules, each an edit to a rule or a function that it calls."""

import ast
import copy
import inspect
import re
import textwrap
from collections import Counter
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

from canon.testing.generate.vocabulary import is_own_function, reachable

ORDERED = (ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult)
BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


def changed(node, **fields):
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def declines(statement):
    """Whether `statement` returns without a replacement."""
    if not isinstance(statement, ast.Return):
        return False
    return re.match(
        r"None|False|never\(|wait\(", ast.unparse(statement.value or ast.Constant(None))
    )


def edits(node):
    """Each kind of fault that can be put at `node`, with the node that takes its place."""
    match node:
        case ast.If(body=[only], orelse=[]) if declines(only):
            yield "drop a guard", ast.Pass()
        case ast.IfExp():
            yield "drop a guard", node.body
        case ast.BoolOp(values=values):
            for k in range(len(values)):
                rest = values[:k] + values[k + 1 :]
                yield "drop a guard", changed(node, values=rest) if rest[1:] else rest[0]
        case ast.BinOp(op=operator) if isinstance(operator, ORDERED):
            yield "swap operands", changed(node, left=node.right, right=node.left)
        case ast.Compare(ops=[operator]) if type(operator) in BOUNDARIES:
            yield "change a constant", changed(node, ops=[BOUNDARIES[type(operator)]()])
        case ast.Call(args=[*first, a, b]) if is_op(node) and ast.dump(a) != ast.dump(b):
            yield "swap operands", changed(node, args=[*first, b, a])
        case ast.Name(id="axis", ctx=ast.Load()) | ast.Attribute(attr="axis" | "rank"):
            yield "shift an axis", ast.BinOp(node, ast.Sub(), ast.Constant(1))
        case ast.Constant(value=bool()):
            yield "change a constant", ast.Constant(not node.value)
        case ast.Constant(value=int() | float()):
            yield "change a constant", ast.Constant(node.value + 1)


def is_op(call):
    return ast.unparse(call.func).rpartition(".")[2][:1].isupper()


def sites(function):
    """The tree of `function`, and every edit to its body."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    (definition,) = tree.body
    definition.decorator_list = []
    ast.increment_lineno(tree, function.__code__.co_firstlineno - 1)
    nodes = [node for statement in definition.body for node in ast.walk(statement)]
    return tree, [(node, kind, new) for node in nodes for kind, new in edits(node)]


class Mutant(NamedTuple):
    name: str
    kind: str
    function: FunctionType
    index: int
    """Of the edit, among those of the function."""
    lines: list[tuple[str, int]]
    """The file and the lines that it edits."""


def mutants(rules):
    """Every edit to every function that `rules` reach."""
    for function in reachable([rule.function for rule in rules], set()):
        # Not those that attrs or a named tuple wrote, and nested ones only as part of their outer.
        written = is_own_function(function) and Path(function.__code__.co_filename).exists()
        if not written or "<" in function.__qualname__ or function.__closure__:
            continue
        seen, file = Counter(), function.__code__.co_filename
        for index, (node, kind, new) in enumerate(sites(function)[1]):
            shown = node.test if isinstance(node, ast.If) else node
            old, now = (" ".join(ast.unparse(part).split()) for part in (shown, new))
            place = f"{function.__module__.partition('.')[2]}.{function.__qualname__}"
            edit = f"{place}: {'if ' * (shown is not node)}{old}  ->  {now}"
            seen[edit] += 1
            name = edit + f" (#{seen[edit]})" * (seen[edit] > 1)
            lines = [(file, line) for line in range(shown.lineno, shown.end_lineno + 1)]
            yield Mutant(name, kind, function, index, lines)


def mutate(mutant):
    """Put the fault into its function, for the rest of this process."""
    function, index = mutant.function, mutant.index
    tree, found = sites(function)
    old, _, new = found[index]

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return ast.copy_location(new, old) if node is old else self.generic_visit(node)

    module = compile(
        ast.fix_missing_locations(Swap().visit(tree)), inspect.getfile(function), "exec"
    )
    codes = [code for code in module.co_consts if isinstance(code, CodeType)]
    function.__code__ = codes[-1]
