"""Show a model's inputs, outputs and ops, and which of the ops are unsupported.

  canon show model.pb
  canon show model.pb --load my_ops.py      does this file cover what was unsupported?

The outputs' shapes are the ones that canon infers, not those that the file declares."""

from __future__ import annotations

import argparse
from collections.abc import Mapping

from ..rewrite import canonicalize
from . import options, targets, terminal
from .census import op_counts


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_target(parser)
    parser.add_argument("--json", action="store_true", help="print the same as JSON")


def run(arguments: argparse.Namespace) -> int:
    pipeline = options.loaded_pipeline(arguments)
    graph = options.model(arguments)
    pipeline = targets.with_decompositions(pipeline, arguments, graph)
    ops = op_counts(graph)
    causes = canonicalize(graph, pipeline).causes
    ends = {
        title: {name: str(value.facts) for name, value in values.items()}
        for title, values in (("inputs", graph.inputs), ("outputs", graph.outputs))
    }
    left: dict[str, list[str]] = {"unsupported": [], "waiting": [], "carried": []}
    for cause in causes:
        kind = "unsupported" if cause.kind == "condition" else cause.kind
        left[kind if kind in left else "waiting"].append(cause.message)
    if arguments.json:
        terminal.say_json({**ends, "frozen": list(graph._frozen), "ops": ops, **left})
        return 0
    tables: dict[str, Mapping[str, object]] = {**ends, f"ops ({sum(ops.values()):,} nodes)": ops}
    for title, rows in tables.items():
        terminal.say(title, "bold")
        terminal.say(terminal.table(rows.items()) or "  none")
    if graph._frozen:
        terminal.labelled("frozen:", "yellow", options.frozen_defaults(graph._frozen))
    for title, messages in left.items():
        if messages:
            terminal.say(title, "yellow")
            terminal.say(terminal.table([message] for message in messages))
    if not causes:
        terminal.say("every op is supported", "green")
    return 0
