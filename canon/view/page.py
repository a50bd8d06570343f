"""Assembles pages that need nothing but a browser, from the files in `web`."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from ..errors import CanonError
from ..ir import Const, Graph, Input, Node, Output, all_nodes
from ..memory import few_collections
from ..rewrite import Observer, Pipeline, Report, canonicalize
from ..rewrite.engine.pipeline import FOLD, REBUILD
from .pictures import Pictures
from .recording import MERGE, Recorder

_NOTEBOOK_NODES = 200
# A script uses only those before it.
_DRAWING = ["data", "elements", "folding", "layout", "arrange", "draw", "camera", "pane"]
_SCRIPTS = {
    "cell": [*_DRAWING, "cell"],
    "page": [*_DRAWING, "address", "lineage", "list", "inspector", "tabs", "page"],
}


@few_collections()
def rewriting_page(
    graph: Graph,
    pipeline: Pipeline,
    title: str,
    observers: Iterable[Observer] = (),
    limit: int | None = None,
) -> tuple[str, Report | CanonError]:
    """Canonicalize `graph`, and return the page of that run and how it ended.

    A run that ends in an error has a page too: its last steps show rules that undo each other.
    """
    pictures = Pictures()
    source = pictures.whole(graph)
    recorder = Recorder(graph, pipeline, pictures)
    outcome: Report | CanonError
    try:
        outcome = canonicalize(graph, pipeline, observers=[recorder, *observers], limit=limit)
        causes = [(cause.message, list(cause.nodes)) for cause in outcome.causes]
    except CanonError as error:
        outcome, causes = error, _after_error(error, graph, pipeline)
    finally:
        recorder.close()
    failed = isinstance(outcome, CanonError)
    data = {
        "title": title,
        "ending": "failed" if failed else "stuck" if causes else "complete",
        "status": f"error: {outcome}" if failed else str(outcome).split("\n")[0],
        "rules": _descriptions(pipeline),
        "steps": recorder.steps,
        "source": source,
        "result": pictures.whole(graph),
        "causes": [[message, list(map(pictures.number, nodes))] for message, nodes in causes],
    }
    return _page("page", title, data | pictures.tables()), outcome


def notebook_cell(graph: Graph) -> str | None:
    """A drawing of `graph` as HTML, or None if it is too large to take in."""
    if len(graph) > _NOTEBOOK_NODES or len(list(all_nodes(graph))) > _NOTEBOOK_NODES:
        return None
    pictures = Pictures()
    page = _page("cell", "graph", {"result": pictures.whole(graph)} | pictures.tables())
    frame = 'sandbox="allow-scripts" style="width: 100%; height: 480px; border: 0"'
    return f'<div><iframe {frame} srcdoc="{html.escape(page)}"></iframe></div>'


def _after_error(
    error: CanonError, graph: Graph, pipeline: Pipeline
) -> list[tuple[str, list[Node]]]:
    """The node that `error` names, if any; then the nodes that the run had still to lower.

    A report would try the rules again to find its causes, and meet the same error.
    """
    nodes, message = list(all_nodes(graph)), str(error)
    # Only a node that has been printed has a label. One label may be the start of another.
    labelled = [(node._label, node) for node in nodes if node._label and node._label in message]
    labelled.sort(key=lambda pair: (message.index(pair[0]), -len(pair[0])))
    failing = [node for _, node in labelled[:1]]
    allowed = (*pipeline.target, Input, Output, Const)
    left = [node for node in nodes if not isinstance(node.op, allowed) and node not in failing]
    return [(message, failing), ("The run failed before this node was lowered.", left)]


def _descriptions(pipeline: Pipeline) -> list[tuple[str, str]]:
    found = [(item.name, item.function.__doc__ or "") for item in pipeline._awake()._members]
    found.append((FOLD, "A node whose results are known = constants."))
    found.append((REBUILD, "A tensor of known sizes = those sizes, each read from its source."))
    found.append((MERGE, "Two nodes with one op and the same operands = one of them."))
    return [(name, " ".join(text.strip().split("\n\n")[0].split())) for name, text in found]


def _page(kind: str, title: str, data: dict[str, Any]) -> str:
    def asset(name: str) -> str:
        return files(__package__).joinpath("web", name).read_text("utf-8")

    # With no "<" in it, nothing in the data can end its element.
    payload = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{html.escape(title)}</title>",
            f"<style>{asset('drawing.css')}{asset('page.css')}</style>",
            asset(f"{kind}.html"),
            f'<script id="data" type="application/json">{payload}</script>',
            '<script>"use strict";',
            *[asset(f"{name}.js") for name in _SCRIPTS[kind]],
            "</script>",
        ]
    )
