"""Parses the text form. Python's parser gives the tree; nothing in it is ever executed."""

from __future__ import annotations

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..errors import CanonError, require, unknown_name
from ..ir import OPS, PENDING, Array, Const, Facts, Graph, Input, Node, Output, Tensor, Value, const
from ..ir.dtype import as_dtype, as_type
from ..ir.facts import MAX_WEIGHT
from ..ir.op import find_op
from ..symbolic import Dim, symbol
from ..symbolic._algebra import FUNCTIONS
from ._syntax import MAIN, UNNAMED, VERSION

_HEADER = re.compile(r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*(canon[ \t]+(\d{1,9}))\b")
_NUMBERS = {"inf": math.inf, "nan": math.nan}
_OPERATORS: dict[type, Callable[..., Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def loads(text: str) -> Graph:
    """The graph that `text` describes."""
    return Parser(None).parse(text)


class Parser:
    """`weights` gives the bytes of the weights file, when a constant first needs them."""

    def __init__(self, weights: Callable[[], Array] | None) -> None:
        self._weights = weights
        self._functions: dict[str, Graph] = {}

    def parse(self, text: str) -> Graph:
        header = _HEADER.match(text)
        if header is None:
            raise CanonError(f"line 1: the text must begin with 'canon {VERSION}'")
        if not 1 <= int(header[2]) <= VERSION:
            raise CanonError(f"format {header[2]} is not known; this canon reads up to {VERSION}")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("\n" * header[0].count("\n") + text[header.end() :].lstrip(" \t"))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", "not text")
            raise CanonError(f"line {line}: {cause}") from None
        for statement in tree.body:
            if not isinstance(statement, ast.FunctionDef):
                raise CanonError(f"line {statement.lineno}: expected 'def'")
            if statement.name in self._functions:
                raise CanonError(f"line {statement.lineno}: {statement.name} is defined twice")
            self._functions[statement.name] = self._function(statement)
        require(MAIN in self._functions, f"there is no 'def {MAIN}'; is the file cut short?")
        return self._functions[MAIN]

    def _function(self, function: ast.FunctionDef) -> Graph:
        scope: dict[str, Value] = {}
        with _at(function):
            listed = function.args
            extras = listed.posonlyargs + listed.kwonlyargs, listed.defaults, listed.vararg
            require(not any(extras) and not listed.kwarg, "an input is 'name: dtype[sizes]'")
            for parameter in listed.args:
                if parameter.annotation is None:
                    raise CanonError(f"input {parameter.arg} needs a type, as in float32[batch, 4]")
                annotation, name = _split_source(parameter.annotation)
                op = Input(facts=self._facts(annotation))
                require(None not in (op.facts.shape or ()), "None is not a size: give it a name")
                _bind(scope, [parameter.arg], Node(op, name=name or parameter.arg))
        inputs = list(scope.values())
        *assignments, last = function.body
        for statement in assignments:
            with _at(statement):
                self._assignment(statement, scope)
        with _at(last):
            if not (isinstance(last, ast.Return) and isinstance(last.value, ast.Dict)):
                raise CanonError('expected return {"name": value}; is the file cut short?')
            names = [_string(key) for key in last.value.keys]
            require(len(set(names)) == len(names), "two outputs have one name")
            values = [_lookup(scope, value) for value in last.value.values]
            return Graph(inputs, dict(zip(names, values, strict=True)))

    def _assignment(self, statement: ast.stmt, scope: dict[str, Value]) -> None:
        if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
            raise CanonError("expected 'name = Op(operands, attribute=value)'")
        target = statement.targets[0]
        variables = [_name(t) for t in (target.elts if isinstance(target, ast.Tuple) else [target])]
        call, name = _split_source(statement.value)
        if name is None and variables and not UNNAMED.fullmatch(variables[0]):
            name = variables[0]
        if not isinstance(call, ast.Call):
            raise CanonError(f"expected an op, as in Add(x, y), not {ast.unparse(call)}")
        kind = ast.unparse(call.func)
        if kind == Const.name:
            node = Node(Const(value=self._tensor(call)), name=name)
        elif (found := find_op(kind)) and found not in (Input, Output):
            attributes = {k.arg or "": self._value(k.value) for k in call.keywords}
            node = Node(found(**attributes), [_lookup(scope, a) for a in call.args], name)
        else:
            raise CanonError(f"{unknown_name('op', kind, OPS)} (an op of your own needs --load)")
        _bind(scope, variables, node)

    def _value(self, tree: ast.expr) -> Any:
        match tree:
            case ast.Constant(value) if not isinstance(value, complex):
                return value
            case ast.List(items) | ast.Tuple(items):
                return tuple(map(self._value, items))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.Name(name) if name in _NUMBERS or name in self._functions:
                return {**_NUMBERS, **self._functions}[name]
            case ast.Name("pending") | ast.Subscript():
                return self._facts(tree)
            case ast.Name(name):
                return as_dtype(name)
            case ast.Call(ast.Name(Const.name)):
                return self._tensor(tree)
        raise CanonError(f"{ast.unparse(tree)} is not a value")

    def _facts(self, tree: ast.expr) -> Facts:
        match tree:
            case ast.Name("pending"):
                return PENDING
            case ast.Subscript(ast.Name(dtype), ast.Constant(value)) if value is ...:
                return Facts(as_type(dtype))
            case ast.Subscript(ast.Name(dtype), sizes):
                listed = sizes.elts if isinstance(sizes, ast.Tuple) else [sizes]
                return Facts(as_type(dtype), [None if _is_none(n) else _size(n) for n in listed])
        raise CanonError(f"{ast.unparse(tree)} is not a type, as float32[batch, 4] is")

    def _tensor(self, call: ast.Call) -> Tensor:
        require(call.args, "a constant is written as Const(int64[2], [3, 4])")
        facts = self._facts(call.args[0])
        as_dtype(facts.dtype)
        require(facts.static, "a constant's sizes must be numbers")
        given = {keyword.arg: self._value(keyword.value) for keyword in call.keywords}
        if len(call.args) == 2 and not given:
            flat = const(self._value(call.args[1]), facts.dtype).array
        elif len(call.args) == 1 and set(given) == {"hex"}:
            flat = np.frombuffer(bytes.fromhex(given["hex"]), facts.dtype).squeeze()
        elif len(call.args) == 1 and set(given) == {"offset", "sha256"}:
            return self._stored(facts, given["offset"], given["sha256"])
        else:
            raise CanonError("a constant has a type and then its values")
        if flat.ndim and flat.size != math.prod(facts.dims):
            raise CanonError(f"{flat.size} values do not fill {facts}")
        return Tensor(flat.reshape(facts.dims) if flat.ndim else np.broadcast_to(flat, facts.dims))

    def _stored(self, facts: Facts, offset: int, digest: str) -> Tensor:
        if self._weights is None:
            raise CanonError("this text has its weights in a file; read it with canon.load")
        length = math.prod(facts.dims) * facts.dtype.itemsize
        data = self._weights()[offset : offset + length]
        require(len(data) == length, "the weights file is cut short")
        tensor = Tensor(data.view(facts.dtype).reshape(facts.dims))
        require(tensor.digest == digest, "the weights file is damaged, or is another graph's")
        return tensor


@contextmanager
def _at(statement: ast.stmt) -> Iterator[None]:
    try:
        yield
    except (CanonError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise CanonError(f"line {statement.lineno}: {error}") from None


def _split_source(tree: ast.expr) -> tuple[ast.expr, str | None]:
    """What stands before `@ "name"`, and that name."""
    if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.MatMult):
        return tree.left, _string(tree.right)
    return tree, None


def _string(tree: ast.expr | None) -> str:
    if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
        return tree.value
    raise CanonError("expected a name in quotes")


def _name(tree: ast.expr) -> str:
    if not isinstance(tree, ast.Name):
        raise CanonError(f"expected a variable, not {ast.unparse(tree)}")
    return tree.id


def _is_none(tree: ast.expr) -> bool:
    """Only an attribute's facts can have a size that is unknown and has no name."""
    return isinstance(tree, ast.Constant) and tree.value is None


def _size(tree: ast.expr) -> Dim:
    match tree:
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return number
        case ast.Name(name) | ast.Constant(str(name)) if name:
            return symbol(name)
        case ast.UnaryOp(ast.USub(), operand):
            return -_size(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _computed(_OPERATORS[type(sign)], [left, right])
        case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in FUNCTIONS:
            return _computed(FUNCTIONS[name], arguments)
    raise CanonError(f"{ast.unparse(tree)} is not a size: give a number, a name or a formula: 2*n")


def _computed(function: Callable[..., Dim], arguments: list[ast.expr]) -> Dim:
    size = function(*map(_size, arguments))
    # At each step, since a short product of sums has very many terms.
    require(isinstance(size, int) or size._weight <= MAX_WEIGHT, "a size's formula is too long")
    return size


def _lookup(scope: dict[str, Value], tree: ast.expr) -> Value:
    if (name := _name(tree)) not in scope:
        raise unknown_name("variable", name, scope)
    return scope[name]


def _bind(scope: dict[str, Value], variables: list[str], node: Node) -> None:
    require(len(variables) == len(node.results), f"{node.kind} has {len(node.results)} results")
    for variable, result in zip(variables, node.results, strict=True):
        require(scope.setdefault(variable, result) is result, f"{variable} is defined twice")
