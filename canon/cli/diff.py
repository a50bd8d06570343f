"""Compare the canonical forms of two models.

  canon diff old.pb new.pb                           do they compute the same, in the same way?
  canon diff model.pb model.canon --exact            compare without the approximate rules

Exit status 0: the forms are equal. Exit status 1: they differ, and the first place is shown, by
the names of the source nodes. Different forms may still compute the same function."""

from __future__ import annotations

import argparse

from ..fingerprint import difference, fingerprint
from ..rewrite import canonicalize
from . import options, targets, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, "a", "b")
    options.add_pipeline(parser)


def run(arguments: argparse.Namespace) -> int:
    pipeline = options.pipeline(arguments)
    a, b = graphs = [options.model(arguments, name) for name in "ab"]
    pipeline = targets.with_decompositions(pipeline, arguments, *graphs)
    paths = arguments.a, arguments.b
    for path, graph in zip(paths, graphs, strict=True):
        report = canonicalize(graph, pipeline)
        # An unsupported op is not read in full, as a carried one is: equal ones prove nothing.
        if not report._portable:
            terminal.error(f"{path} cannot be compared: {targets.told(report, arguments)}")
            return 1
    if found := difference(a, b):
        terminal.say(f"different: {found[0]}", "red")
        terminal.say(terminal.table(zip(paths, found[1:], strict=True)))
        return 1
    terminal.say(f"equal: {fingerprint(a)}", "green")
    return 0
