"""Graphviz reads the DOT that canon writes, and finds the graph in it."""

import json
import subprocess

import pytest
from commands import LOOP, TRANSFORMER, program

import canon
from canon.text import loads

NAME = 'say "\\N" &lt; <b> } \\'
CASE = """canon 1
def first(x: float32[...]):
    s = tf.Sin(x)
    return {"s": s}
def second(x: float32[...]):
    c = tf.Cos(x)
    return {"c": c}
def main(k: int32[()], a: float32[n]):
    y = tf.Case(k, a, branches=[first, second])
    return {"y": y}
"""


def read_by_graphviz(graph, folder):
    canon.save(graph, folder / "g.dot")
    done = subprocess.run(["dot", "-Tjson", folder / "g.dot"], capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)


def every_node(graph):
    return [*graph, *(n for node in graph for inner in node.op.regions for n in every_node(inner))]


def drawn_lines(item):
    return [step["text"] for step in item["_ldraw_"] if step["op"] == "T"]


@pytest.mark.parametrize("model", [TRANSFORMER, LOOP, CASE], ids=["transformer", "loop", "case"])
def test_it_finds_every_node_edge_and_nested_graph(model, tmp_path):
    graph = loads(model) if isinstance(model, str) else canon.load(model)
    found, nodes = read_by_graphviz(graph, tmp_path), every_node(graph)
    clusters = found["_subgraph_cnt"]
    assert clusters == sum(len(node.op.regions) for node in nodes)
    kinds = [drawn_lines(item)[0] for item in found["objects"][clusters:]]
    assert sorted(kinds) == sorted(node.kind for node in nodes)
    assert len(found["edges"]) == sum(len(node.operands) for node in nodes)


def test_it_draws_a_name_as_it_is(tmp_path):
    graph = loads(program("a: float32[n]", f"y = Exp(a) @ {json.dumps(NAME)}"))
    assert drawn_lines(read_by_graphviz(graph, tmp_path)["objects"][1]) == [
        "Exp",
        "float32[n]",
        NAME,
    ]
