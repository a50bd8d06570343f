"""List the ops or the rules that there are.

  canon list ops                        canonical ops first, then each dialect's
  canon list rules                      by phase and pass, in the order in which they are tried
  canon list rules --load rules.py      see where your own stand

The names of phases, passes and rules are the ones that --only, --disable and `canon why` take."""

from __future__ import annotations

import argparse
import importlib
import inspect
from typing import Any

from ..ir import OPS, Op, Opaque
from ..ir.op import LAZY_DIALECTS
from ..rewrite import Pipeline, Rule, RuleSet
from . import options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", choices=["ops", "rules"])
    options.add_load(parser)
    parser.add_argument("--json", action="store_true", help="print the same as JSON")


def run(arguments: argparse.Namespace) -> int:
    pipeline = options.loaded_pipeline(arguments)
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
        else:
            title = f"pass {entry['pass']}, in phase {', '.join(entry['phases'])}"
            summary = entry["summary"]
            if entry["approximate"]:
                summary += " (approximate)"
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
    kinds: list[type[Op]] = [kind for kind in OPS.values() if kind is not Opaque]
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
                    "summary": _summary(member.function),
                }
                entries.setdefault((item.name, member.name), entry)["phases"].append(phase.name)
    return list(entries.values())
