"""The decomposition of a user's op as a rule, so that it can be checked and applied as one."""

from __future__ import annotations

from typing import Any

import attrs

from ...errors import CanonError
from ...ir import Op, Unknown, Value
from ...ir.facts import ABSENT
from ...ir.op import is_built_in
from .outcome import never
from .rule import Rule, rule
from .terms import Rest, Variable, apply

PREFIX = "decompose of "
"""With the name of the op's class, the name of the rule."""


def decomposes(kind: type[Op]) -> bool:
    """Whether `kind` is an op of a user's that has a decomposition."""
    return not kind.abstract and not is_built_in(kind) and kind.decompose is not Op.decompose


def decomposition_rule(kind: type[Op]) -> Rule:
    """The approximate rule that replaces a node of `kind` with what its `decompose` builds."""
    operands = [Variable(f"x{k}") for k in range(len(kind.operand_names))]
    rest = [Rest(Variable("others"))] if kind.variadic else []
    made = rule(apply((kind,), [*operands, *rest], {}), approximate=True)(_decomposed)
    return attrs.evolve(made, name=PREFIX + kind.__name__)


def _decomposed(op: Op, root: Value) -> Any:
    try:
        return type(op).decompose(op, *[None if x.facts is ABSENT else x for x in root.operands])
    except CanonError as error:
        generates = any("generate" in vars(base) for base in type(op).__mro__ if base is not Op)
        if generates or isinstance(error, Unknown):
            raise
        return never(str(error))  # The default generator draws dtypes that the op never claimed.
