"""Tell where a rule fired, what it waits for, and where it came nearest to firing.

  canon why bert.pb lower_squared_difference
  canon why bert.pb my_fusion --load rules.py                    a rule of your own
  canon why bert.pb my_fusion encoder/add_1 --load rules.py      just what came of one node

The rule is watched through a whole run, so nodes that other rules removed are covered too."""

from __future__ import annotations

import argparse

import attrs

from ..errors import require
from ..rewrite import Pipeline
from ..rewrite.explain.why import find_rules, story_of
from . import options, targets, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("rule", metavar="RULE", help="the name of a rule")
    parser.add_argument("node", metavar="NODE", nargs="?", help="the name of a source node")
    parser.add_argument("--json", action="store_true", help="print every finding as JSON")
    options.add_pipeline(parser)


def run(arguments: argparse.Namespace) -> int:
    pipeline = options.pipeline(arguments)
    name = arguments.rule

    def has_rule(candidate: Pipeline) -> bool:
        return name in candidate._awake()._names or name in candidate._names

    # A rule that a flag has left out still has a story.
    whole = pipeline if has_rule(pipeline) else options.loaded_pipeline(arguments)
    if not has_rule(whole):
        flags = targets.flags_for(has_rule, arguments)
        require(not flags, f"the rule {name!r} is not in this pipeline; it is in that of {flags}")
    rules, graph = find_rules(whole, name), options.model(arguments)
    pipeline = targets.with_decompositions(pipeline, arguments, graph)
    story = story_of(name, rules, graph, arguments.node, pipeline)
    if arguments.json:
        terminal.say_json(attrs.asdict(story))
    else:
        for line in story._lines() if arguments.node is None else story._lines(None):
            terminal.say(line, None if line.startswith(" ") else "bold")
    return 0
