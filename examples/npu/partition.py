"""Cuts a graph into calls that the NPU runs, and the rest for the host."""

import networkx as nx

from canon import FLOATS, graph_pass, ops, outline

from .ops import NpuOp, Unpack

ALSO_RUNS = (ops.Add, ops.Mul, ops.Max, ops.Reshape, ops.Slice, ops.Transpose)


@graph_pass()
def split_off_npu(graph):
    """Host and NPU take turns, and each node runs in the first turn of its device that it can."""
    for node in nx.topological_sort(graph):
        runs = isinstance(node.op, (NpuOp, *ALSO_RUNS)) and not node.results[0].pending
        runs = runs and node.results[0].dtype in FLOATS
        turn = max((graph.nodes[maker]["turn"] for maker in graph.pred[node]), default=0)
        graph.nodes[node]["turn"] = turn + (turn % 2 != runs)  # The NPU has the odd turns.
    parts = {}
    for node in graph.ordered():
        # Weights are unpacked where they are first used.
        peers = graph.succ[node] if isinstance(node.op, Unpack) else [node]
        parts.setdefault(min(graph.nodes[peer]["turn"] for peer in peers), []).append(node)
    # A turn without an instruction of the NPU's own is the host's, or not worth the trip.
    turns = [turn for turn in sorted(parts) if any(isinstance(n.op, NpuOp) for n in parts[turn])]
    for number, turn in enumerate(turn for turn in turns if turn % 2):
        outline(graph, parts[turn], f"npu.Part{number}")
