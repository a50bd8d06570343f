"""Write a page that shows a model and its rewriting, step by step.

  canon view bert.pb -o bert.html
  canon view bert.pb -o bert.html --load rules.py      with your rules, even ones that loop

The page is one file and needs no network. It draws the whole graph folded by name scope, each
rewrite before and after, where each node came from, and what is still waiting and why. Open
PAGE.html#rewrite=12 for rewrite 12. For Graphviz, use `canon opt MODEL -o OUT.dot`."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import CanonError, require
from ..files import replacing
from ..view.page import rewriting_page
from . import options, targets, terminal
from .watching import progress


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("-o", dest="out", metavar="PAGE.html", required=True, help="the page")
    options.add_pipeline(parser)
    parser.add_argument("--limit", metavar="N", type=options.count, help="stop after N rewrites")


def run(arguments: argparse.Namespace) -> int:
    out = Path(arguments.out)
    is_page = out.suffix.lower() in (".html", ".htm")
    require(is_page, f"cannot write {out}: the name must end in .html (`canon opt` writes .dot)")
    pipeline = options.pipeline(arguments)
    graph, title = options.model(arguments), Path(arguments.model).resolve().name
    pipeline = targets.with_decompositions(pipeline, arguments, graph)
    with progress() as observers:
        page, outcome = rewriting_page(graph, pipeline, title, observers, arguments.limit)
    with replacing(out) as file:
        file.write(page.encode(errors="replace"))
    if isinstance(outcome, CanonError):
        terminal.say(f"wrote {out}, with the rewrites up to the error")
        raise outcome
    terminal.say(str(outcome), "green" if outcome.complete else "yellow")
    terminal.say(f"wrote {out}")
    return 0
