"""The lines of a rule that no case ran."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from .trace import Step

_Place = tuple[int, int]
_DECLINES = re.compile(r"return$|(return )?(None$|False$|([\w.]+\.)?(never|wait)\()")
# These build no replacement, or have no instruction of their own.
_INERT = (ast.Raise, ast.Pass, ast.Continue, ast.Break, ast.Global, ast.Nonlocal)


def unreached_lines(body: Callable[..., Any], steps: Collection[Step]) -> Iterator[str]:
    """What `steps` leave out of `body`, and of the functions in its file that it called.

    Each is a statement or a side of a conditional expression. One that only declines is no gap.
    """
    file = getattr(getattr(body, "__code__", None), "co_filename", "")
    own = [step for step in steps if step.code.co_filename == file]
    places = {place for step in own for place in step.places}
    functions = _functions("".join(linecache.getlines(file)))
    for line in sorted({step.code.co_firstlineno for step in own} & functions.keys()):
        for node in _unreached(functions[line], places):
            text = ast.unparse(node).partition("\n")[0]
            yield f"line {node.lineno} of {Path(file).name}: {text}"


@lru_cache(16)
def _functions(source: str) -> dict[int, ast.FunctionDef]:
    """By the line at which its code begins, which is that of its first decorator."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # The file has been edited since it was loaded.
        return {}
    found = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    return {min([node.lineno, *(d.lineno for d in node.decorator_list)]): node for node in found}


def _unreached(parent: ast.AST, places: Collection[_Place]) -> Iterator[Any]:
    for field, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if not isinstance(node, ast.AST) or field == "decorator_list":
                continue
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.arguments):
                continue  # It is looked at by itself, if it is called.
            if not _is_branch(parent, field, node) or any(_holds(node, at) for at in places):
                yield from _unreached(node, places)
            elif not isinstance(node, _INERT) and not _DECLINES.match(ast.unparse(node)):
                yield node
                break  # The rest of its block did not run either.


def _is_branch(parent: ast.AST, field: str, node: ast.AST) -> bool:
    if isinstance(node, ast.Expr | ast.AnnAssign):  # Not a docstring, nor a bare annotation.
        return node.value is not None and not isinstance(node.value, ast.Constant)
    return isinstance(node, ast.stmt) or (isinstance(parent, ast.IfExp) and field != "test")


def _holds(node: Any, place: _Place) -> bool:
    return (
        (node.lineno, node.col_offset) <= place < (node.end_lineno or 0, node.end_col_offset or 0)
    )
