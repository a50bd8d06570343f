"""Lets a graph draw itself in a notebook. The IR knows nothing of drawing, so it is done here."""

from __future__ import annotations

from .ir import Graph


def _repr_html_(graph: Graph) -> str | None:
    from .view.page import notebook_cell  # Only a notebook pays for the import.

    return notebook_cell(graph)


setattr(Graph, _repr_html_.__name__, _repr_html_)
