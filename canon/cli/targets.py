"""What a command does about the ops and rules of a target that was not chosen."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, get_args, get_origin, get_type_hints

from ..errors import CanonError
from ..ir import OPS, Graph, Op, all_nodes
from ..ir.op import is_built_in
from ..rewrite import Pipeline, Report, RuleSet
from ..rewrite.engine.discovery import installed, load_module, targets_in
from ..rewrite.engine.targets import Target
from ..rewrite.pattern.decomposition import decomposes, decomposition_rule

_LOWERING = "lower"


def with_decompositions(
    pipeline: Pipeline, arguments: argparse.Namespace, *read: Graph
) -> Pipeline:
    """`pipeline`, with the decomposition of each op that it neither allows nor has a rule for.

    That is only for graphs that were `read` with such an op. Without its class the reader would
    have taken the function in the file, and to have the class must not be worse.
    """
    flags = vars(arguments)
    phases = [phase.name for phase in pipeline.phases]
    if flags.get("only") or _LOWERING in flags.get("disable", ()) or _LOWERING not in phases:
        return pipeline
    own = [kind for kind in OPS.values() if decomposes(kind)]
    if not own:
        return pipeline
    handled = (*pipeline.target, *(kind for r in pipeline._awake().rules for kind in r._roots))
    strays = [kind for kind in own if not issubclass(kind, handled)]
    if not any(type(node.op) in strays for graph in read for node in all_nodes(graph)):
        return pipeline
    # All of them, since one may decompose into another.
    rules = RuleSet("decompose_own_ops", [decomposition_rule(kind) for kind in strays])
    return pipeline.add(rules, into=_LOWERING)


def told(report: Report, arguments: argparse.Namespace) -> str:
    """The report and, for each op of a user's that is left, the targets that allow it."""
    left = [c.nodes[0].op for c in report.causes if c.kind in ("unsupported", "declined")]
    lines = [str(report)]
    for kind in dict.fromkeys(type(op) for op in left if not is_built_in(type(op))):
        if flags := _allowing(kind, arguments):
            lines.append(f"{kind.name} is allowed by {flags}")
    return "\n  ".join(lines)


def _allowing(kind: type[Op], arguments: argparse.Namespace) -> str:
    return flags_for(lambda pipeline: issubclass(kind, pipeline.target), arguments)


def flags_for(suits: Callable[[Pipeline], bool], arguments: argparse.Namespace) -> str:
    """The flags that choose each target whose pipeline `suits`, or "" if there is none."""
    found = []
    targets = targets_in(*installed().values(), *map(load_module, arguments.load))
    for name, target in targets.items():
        for options in _settings(target):
            with suppress(CanonError):  # That is for a run with this target to report.
                if suits(target(**options)):
                    flags = [f" --option {option}={value}" for option, value in options.items()]
                    found.append(f"--target {name}{''.join(flags)}")
                    break
    return " or ".join(found)


def _settings(target: Target) -> Iterator[dict[str, object]]:
    """The defaults, and then each other value of one option that is a bool or a Literal."""
    yield {}
    hints = {}
    with suppress(NameError):
        hints = get_type_hints(target.function)
    for name, default in target.options.items():
        if type(default) is bool:
            yield {name: not default}
        elif get_origin(hints.get(name)) is Literal:
            yield from ({name: value} for value in get_args(hints[name]) if value != default)
