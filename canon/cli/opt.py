"""Canonicalize a model, and write it as ONNX or as text.

  canon opt bert.onnx -o bert.opt.onnx               optimize
  canon opt bert.pb -o bert.onnx                     convert
  canon opt bert.pb -o bert.canon                    write the text form, to read or to edit
  canon opt bert.pb --input ids=batch,128            give a shape that the model lacks
  canon opt bert.pb --load rules.py --stats          add rules, and count what each did
  canon opt bert.pb --load rules.py --verify         find the rewrite that changes the results

Exit status 1: the result is not canonical, and the report says what it waits for; such a graph is
never written as ONNX. An ONNX op that is carried counts only with --strict.
Or --verify found a difference, and nothing is written."""

from __future__ import annotations

import argparse
import shlex
from typing import TYPE_CHECKING, Any

import attrs

from ..errors import CanonError
from ..formats import format_to_write, saving
from ..formats.registry import suffix_of
from ..ir import Array, Graph
from ..layout import channels_first
from ..memory import few_collections
from ..rewrite import Pipeline, Report, canonicalize
from . import options, targets, terminal
from .arrays import read_arrays
from .census import not_canonical, op_counts
from .watching import PrintAfter, busy, progress

if TYPE_CHECKING:
    from .verifying import Verification


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("-o", dest="out", metavar="OUT", help="write a .onnx, .canon or .dot file")
    options.add_opset(parser)
    parser.add_argument("--strict", action="store_true", help="fail if any ONNX op is carried")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")
    parser.add_argument(
        "--channels-first", metavar="A,B", type=options.names_in, action="extend", default=[],
        help="make these channels-last inputs and outputs channels-first",
    )  # fmt: skip
    options.add_pipeline(parser)
    group = parser.add_argument_group("checking the result")
    group.add_argument(
        "--verify", action="store_true",
        help="run the model before and after, and the ONNX file if onnxruntime is installed; "
        "if the results differ, find the rewrite that did it",
    )  # fmt: skip
    group.add_argument(
        "--feed", metavar="IN.npz", action="append", default=[],
        help="verify on these inputs instead of generated ones (may be repeated)",
    )  # fmt: skip
    group = parser.add_argument_group("watching the run")
    group.add_argument("--stats", action="store_true", help="print what each rule did")
    group.add_argument("--limit", metavar="N", type=options.count, help="stop after N rewrites")
    group.add_argument(
        "--print-after", metavar="A,B", type=options.names_in, action="extend", default=[],
        help="print the text form after these phases and passes",
    )  # fmt: skip


@few_collections()
def run(arguments: argparse.Namespace) -> int:
    out = arguments.out
    pipeline = options.pipeline(arguments)
    kind = None if out is None else format_to_write(out)
    feeds = {path: read_arrays(path) for path in arguments.feed}
    printing = PrintAfter(pipeline, arguments.print_after)
    graph = source = options.model(arguments)
    pipeline = targets.with_decompositions(pipeline, arguments, graph)
    if arguments.channels_first:
        graph = source = channels_first(source, *arguments.channels_first, pipeline=pipeline)
    if arguments.verify or feeds:
        graph = source.copy()
    before = op_counts(graph)
    with progress() as observers:
        observers = [printing] if arguments.print_after else observers
        report = canonicalize(graph, pipeline, observers=observers, limit=arguments.limit)
    outcome = _outcome(report, before, op_counts(graph)) | {"frozen": list(graph._frozen)}
    if not arguments.json:
        _summarise(outcome, report, arguments.stats, not_canonical(graph))
    # A carried op is no fault, unless the user says so or the file cannot hold it.
    may_carry = not arguments.strict and (kind is None or kind.carries or kind.any_graph)
    finished = report.complete or (may_carry and report._portable)
    if finished and not report.complete and not arguments.json:
        terminal.say(str(report), "yellow")
    verification = None
    try:
        if graph is not source:
            verification = _verified(source, graph, pipeline, report, feeds)
        right = verification is None or verification.same
        if kind is not None and right and (finished or kind.any_graph):
            right = _write(graph, out, arguments.opset, verification)
            outcome["written"] = out if right else None
    finally:  # After an error too, the user must know whether there is a new file.
        if not arguments.json:
            if verification is not None:
                verification.tell(_rule_flags(arguments))
            if out is not None:
                terminal.say(f"wrote {out}" if outcome["written"] else f"did not write {out}")
    if arguments.json:
        terminal.say_json(outcome | {"verify": verification and verification.outcome})
    if not finished:
        terminal.error(targets.told(report, arguments))
    return int(not right or not finished)


def _rule_flags(arguments: argparse.Namespace) -> str:
    """The flags that another command needs to have the same rules."""
    flags = [("--load", source) for source in arguments.load]
    flags += [("--target", arguments.target)] if arguments.target else []
    flags += [("--option", "=".join(pair)) for pair in arguments.option]
    return "".join(f" {flag} {shlex.quote(value)}" for flag, value in flags)


def _verified(
    source: Graph,
    graph: Graph,
    pipeline: Pipeline,
    report: Report,
    feeds: dict[str, dict[str, Array]],
) -> Verification | None:
    from .verifying import Verification  # Only for those who ask.

    try:
        with busy("verifying"):
            verification = Verification(source, graph, feeds)
        verification.check_rewrites(pipeline, report)
    except CanonError as error:
        if report._portable:
            raise
        terminal.warn(str(error))  # The report's cause is the first thing to mend.
        return None
    return verification


def _write(graph: Graph, out: str, opset: int | None, verification: Verification | None) -> bool:
    """Write `out`, unless it is an ONNX file that fails `verification`; and say whether it was."""
    with busy("writing"), saving(graph, out, opset) as draft:
        if verification is not None and suffix_of(out) == ".onnx":
            verification.check_export(draft.file)
            if not verification.same:
                draft.discard()
                return False
    return True


def _summarise(
    outcome: dict[str, Any], report: Report, statistics: bool, notable: set[str]
) -> None:
    """The commonest ops are listed, and after the run all that are `notable`."""
    if statistics:
        terminal.say(f"{_statistics(report)}\n")
    rows = []
    for when in ("before", "after"):
        ops = outcome[when]["ops"]
        shown = [op for k, op in enumerate(ops) if k < 5 or (when == "after" and op in notable)]
        listed = ", ".join(f"{ops[op]:,} {op}" for op in shown)
        listed += ", ..." if len(shown) < len(ops) else ""
        rows.append((when, outcome[when]["nodes"], "nodes", len(ops), "ops", listed))
    terminal.say(terminal.table(rows, indent=""))
    if outcome["frozen"]:
        terminal.labelled("frozen:", "yellow", options.frozen_defaults(outcome["frozen"]))
    if report.complete:
        terminal.say(str(report), "green")


def _outcome(report: Report, before: dict[str, int], after: dict[str, int]) -> dict[str, Any]:
    return {
        "complete": report.complete,
        "stopped": report.stopped,
        "rewrites": report.rewrites,
        "before": {"nodes": sum(before.values()), "ops": before},
        "after": {"nodes": sum(after.values()), "ops": after},
        "causes": [
            {"kind": c.kind, "message": c.message, "nodes": [node.name for node in c.nodes]}
            for c in report.causes
        ],
        "rules": {name: attrs.asdict(counts) for name, counts in report.statistics.items()},
        "verify": None,
        "written": None,
    }


def _statistics(report: Report) -> str:
    ranked = sorted(report.statistics.items(), key=lambda item: (-item[1].firings, item[0]))
    rows = [
        (name, s.tries, s.firings, s.deferrals, round(s.seconds * 1e3, 1)) for name, s in ranked
    ]
    return terminal.table([("rule", "tries", "firings", "deferrals", "ms"), *rows], indent="")
