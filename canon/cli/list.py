"""List the ops, the rules or the targets that there are.

  canon list ops                        canonical ops first, then each dialect's
  canon list rules                      by phase and pass, in the order in which they are tried
  canon list rules --load rules.py      see where your own stand
  canon list targets                    the names for --target, with their options

The names of phases, passes and rules are the ones that --only, --disable and `canon why` take."""

from __future__ import annotations

import argparse
import importlib
import inspect
import json
from typing import Any

from ..ir import Op, Opaque
from ..ir.op import LAZY_DIALECTS, all_ops
from ..rewrite import Pipeline, Rule, RuleSet
from ..rewrite.engine.discovery import installed, load_module, targets_in
from ..rewrite.engine.targets import STANDARD
from . import options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", choices=["ops", "rules", "targets"])
    options.add_load(parser)
    options.add_target(parser)
    parser.add_argument("--json", action="store_true", help="print the same as JSON")


def run(arguments: argparse.Namespace) -> int:
    pipeline = options.loaded_pipeline(arguments)
    if arguments.what == "targets":
        entries = _targets(arguments.load)
    else:
        entries = _ops() if arguments.what == "ops" else _rules(pipeline)
    if arguments.json:
        terminal.say_json(entries)
        return 0
    groups: dict[str, list[tuple[str, str]]] = {}
    for entry in entries:
        if arguments.what == "ops":
            title = entry["dialect"] or "canonical"
            listed = entry["operands"] + [f"{name}=" for name in entry["attributes"]]
            row = f"{entry['op']}({', '.join(listed)})", entry["summary"]
        elif arguments.what == "targets":
            listed = [f"{name}={default}" for name, default in entry["options"].items()]
            title, row = "targets", (" ".join([entry["target"], *listed]), entry["summary"])
        else:
            title = f"pass {entry['pass']}, in phase {', '.join(entry['phases'])}"
            summary = entry["summary"]
            if entry["approximate"]:
                summary += " (lossy)" if entry["lossy"] else " (approximate)"
            if entry["group"]:
                summary += f" (in the group {entry['group']})"
            row = entry["rule"], summary
        groups.setdefault(title, []).append(row)
    for title, rows in groups.items():
        terminal.say(title, "bold")
        for name, summary in rows:
            terminal.say(f"  {name:36}  {summary}".rstrip())
    return 0


def _summary(documented: object) -> str:
    return " ".join((documented.__doc__ or "").strip().split("\n\n")[0].split())


def _ops() -> list[dict[str, Any]]:
    for module in map(importlib.import_module, LAZY_DIALECTS.values()):
        inspect.getmembers(module)  # It makes each class when that is asked for.
    kinds: list[type[Op]] = [kind for kind in all_ops() if kind is not Opaque]
    return [
        {
            "op": kind.name,
            "dialect": kind.dialect,
            "operands": [*kind.operand_names, *["..."] * kind.variadic],
            "attributes": list(kind._fields),
            "summary": _summary(kind),
        }
        for kind in sorted(kinds, key=lambda kind: (kind.dialect, kind.name))
    ]


def _targets(sources: list[str]) -> list[dict[str, Any]]:
    offered = targets_in(*installed().values(), *map(load_module, sources))
    return [{"target": STANDARD, "options": {}, "summary": "The canonical ops."}] + [
        {
            "target": name,
            "options": {key: _as_typed(default) for key, default in each.options.items()},
            "summary": _summary(each.function),
        }
        for name, each in offered.items()
    ]


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _rules(pipeline: Pipeline) -> list[dict[str, Any]]:
    entries: dict[tuple[str, str], dict[str, Any]] = {}
    for phase in pipeline.phases:
        for item in phase.passes:
            for member in item.rules if isinstance(item, RuleSet) else [item]:
                entry: dict[str, Any] = {
                    "rule": member.name,
                    "pass": item.name,
                    "group": member.group if isinstance(member, Rule) else None,
                    "phases": [],
                    "approximate": member.approximate,
                    "lossy": isinstance(member, Rule) and member.error is not None,
                    "summary": _summary(member.function),
                }
                entries.setdefault((item.name, member.name), entry)["phases"].append(phase.name)
    return list(entries.values())
