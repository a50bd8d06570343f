"""Canonicalize a model, and write it as ONNX or as text.

  canon opt bert.pb -o bert.onnx                     convert
  canon opt bert.pb -o bert.canon                    write the text form, to read or to edit
  canon opt bert.pb --input ids=batch,128            give a shape that the model lacks
  canon opt bert.pb --load rules.py --stats          add rules, and count what each did

Exit status 1: the result is not canonical, and the report says what it waits for. Such a graph is
never written as ONNX."""

from __future__ import annotations

import argparse
from pathlib import Path

import attrs

from ..errors import require
from ..formats import save
from ..rewrite import Report, canonicalize
from . import options, terminal
from .census import op_counts


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("-o", dest="out", metavar="OUT", help="write a .onnx or a .canon file")
    options.add_opset(parser)
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")
    options.add_pipeline(parser)
    group = parser.add_argument_group("watching the run")
    group.add_argument("--stats", action="store_true", help="print what each rule did")
    group.add_argument("--limit", metavar="N", type=options.count, help="stop after N rewrites")


def run(arguments: argparse.Namespace) -> int:
    out = arguments.out
    suffix = Path(out or "").suffix.lower()
    known = out is None or suffix in (".onnx", ".canon")
    require(known, f"cannot write {out}: the name must end in .onnx or .canon")
    pipeline = options.pipeline(arguments)
    graph = options.model(arguments)
    before = op_counts(graph)
    report = canonicalize(graph, pipeline, limit=arguments.limit)
    after = op_counts(graph)
    written = None
    if out and (report.complete or suffix == ".canon"):
        save(graph, out, opset=arguments.opset)
        written = out
    if arguments.json:
        terminal.say_json(_outcome(report, before, after) | {"written": written})
    else:
        if arguments.stats:
            terminal.say(_statistics(report))
        terminal.say(f"{_size(before)} -> {_size(after)}")
        if report.complete:
            terminal.say(str(report), "green")
        if written:
            terminal.say(f"wrote {written}")
    if not report.complete:
        terminal.error(str(report))
    return int(not report.complete)


def _size(counts: dict[str, int]) -> str:
    return f"{sum(counts.values()):,} nodes of {len(counts)} ops"


def _outcome(report: Report, before: dict[str, int], after: dict[str, int]) -> dict[str, object]:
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
    }


def _statistics(report: Report) -> str:
    ranked = sorted(report.statistics.items(), key=lambda item: (-item[1].firings, item[0]))
    rows = [
        (name, s.tries, s.firings, s.deferrals, round(s.seconds * 1e3, 1)) for name, s in ranked
    ]
    return terminal.table([("rule", "tries", "firings", "deferrals", "ms"), *rows], indent="")
