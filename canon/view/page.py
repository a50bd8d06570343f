"""Assembles pages that need nothing but a browser."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from ..errors import CanonError
from ..ir import Graph
from ..rewrite import Observer, Pipeline, Report, canonicalize
from ..rewrite.engine.pipeline import FOLD, REBUILD
from .recording import Cards, Recorder, every_node

_NOTEBOOK_NODES = 200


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
    cards = Cards()
    recorder = Recorder(cards, pipeline)
    source = cards.picture(every_node(graph))
    outcome: Report | CanonError
    try:
        outcome = canonicalize(graph, pipeline, observers=[recorder, *observers], limit=limit)
    except CanonError as error:
        outcome = error
    nodes = every_node(graph)
    position = {node: k for k, node in enumerate(nodes)}
    causes = outcome.causes if isinstance(outcome, Report) else ()
    data = {
        "title": title,
        "status": f"{'error: ' * isinstance(outcome, CanonError)}{outcome}".split("\n")[0],
        "complete": isinstance(outcome, Report) and outcome.complete,
        "rules": _descriptions(pipeline),
        "steps": recorder.steps,
        "source": source,
        "result": cards.picture(nodes),
        "causes": [[c.message, [position[n] for n in c.nodes if n in position]] for c in causes],
    }
    return _page("page", title, data | cards.data()), outcome


def notebook_cell(graph: Graph) -> str | None:
    """A drawing of `graph` as HTML, or None if it is too large to take in."""
    nodes = every_node(graph)
    if len(nodes) > _NOTEBOOK_NODES:
        return None
    cards = Cards()
    page = _page("cell", "graph", {"result": cards.picture(nodes)} | cards.data())
    frame = 'sandbox="allow-scripts" style="width: 100%; height: 480px; border: 0"'
    return f'<div><iframe {frame} srcdoc="{html.escape(page)}"></iframe></div>'


def _descriptions(pipeline: Pipeline) -> list[tuple[str, str]]:
    found = [(item.name, item.function.__doc__ or "") for item in pipeline._members]
    found.append((FOLD, "A node whose results are known = constants."))
    found.append((REBUILD, "A tensor of known sizes = those sizes, each read from its source."))
    return [(name, " ".join(text.strip().split("\n\n")[0].split())) for name, text in found]


def _page(kind: str, title: str, data: dict[str, Any]) -> str:
    def asset(name: str, package: str = __package__) -> str:
        return files(package).joinpath(name).read_text("utf-8")

    scripts = [
        asset("data/dagre.min.js", "xstatic.pkg.dagre"),
        asset("draw.js"),
        asset(f"{kind}.js"),
    ]
    # With no "<" in it, nothing in the data can end its element.
    payload = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{html.escape(title)}</title>",
            f"<style>{asset('style.css')}</style>",
            asset(f"{kind}.html"),
            f'<script id="data" type="application/json">{payload}</script>',
            *[f"<script>{script}</script>" for script in scripts],
        ]
    )
