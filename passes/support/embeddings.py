"""Knows a tied embedding: weights that are a table which is also gathered from, in any layout."""

from __future__ import annotations

from canon import Value


def _address(constant: Value) -> int:
    """Where the data starts. Folding a Transpose or a Reshape gives a view, which keeps that."""
    return int(constant.array.__array_interface__["data"][0])


def note_embedding(table: Value) -> None:
    """Ask that the constant `table` be stored once, whatever else reads it."""
    if (graph := table.node.graph) is not None:
        graph._tables[_address(table)] = table.array  # It is held, so no other gets its address.


def is_tied(weights: Value) -> bool:
    graph = weights.node.graph
    return graph is not None and weights.constant and _address(weights) in graph._tables
