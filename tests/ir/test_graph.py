import copy
import pickle

import networkx as nx
import numpy as np
import pytest

import canon
from canon import CanonError, Graph, const, ops, placeholder


@pytest.fixture
def graph():
    x, y = (placeholder(name, "float32", ["n", 2]) for name in "xy")
    d = x - y
    return Graph([x, y], {"z": d * d})


def kinds(nodes):
    return [node.kind for node in nodes]


def test_repeated_operands_are_kept_though_they_share_an_edge(graph):
    product = graph.outputs["z"].node
    assert kinds(v.node for v in product.operands) == ["Sub", "Sub"]
    assert graph.in_degree(product) == 1


def test_networkx_reads_the_graph(graph):
    x, z = graph.inputs["x"].node, graph.outputs["z"].node
    assert isinstance(graph, nx.DiGraph)
    assert kinds(nx.topological_sort(graph)) == ["Input", "Input", "Sub", "Mul", "Output"]
    assert kinds(nx.shortest_path(graph, x, z)) == ["Input", "Sub", "Mul"]
    assert graph.nodes[z]["op"] is ops.Mul()
    assert str(graph.nodes[z]["facts"]) == "(float32[n, 2],)"
    assert graph.subgraph(nx.ancestors(graph, z)).copy().number_of_edges() == 2
    assert graph.reverse().has_edge(z, z.operands[0].node)
    assert nx.is_tree(graph.to_undirected())
    assert nx.is_isomorphic(nx.DiGraph(graph), nx.convert_node_labels_to_integers(graph))


def test_networkx_sees_edits(graph):
    x = graph.inputs["x"]
    assert kinds(graph.successors(x.node)) == ["Sub"]
    graph.replace({graph.outputs["z"]: -x})
    assert kinds(graph.successors(x.node)) == ["Neg"]
    assert kinds(graph.ordered()) == ["Input", "Input", "Neg", "Output"]
    canon.verify(graph)


@pytest.mark.parametrize(
    "edit",
    [
        lambda g, n: g.add_edge(n, n),
        lambda g, n: g.remove_node(n),
        lambda g, n: g.clear(),
        lambda g, n: g.nodes[n].update(op=None),
    ],
)
def test_raw_edits_are_refused_and_name_the_way(graph, edit):
    with pytest.raises(CanonError, match=r"graph\.replace"):
        edit(graph, graph.outputs["z"].node)


@pytest.mark.parametrize(
    "clone", [Graph.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_whole_and_independent(graph, clone):
    twin = clone(graph)
    graph.replace({graph.outputs["z"]: graph.inputs["x"]})
    canon.verify(twin)
    assert canon.evaluate(twin, {"x": [[3, 1]], "y": [[1, 1]]})[0].tolist() == [[4, 0]]


def test_a_deep_chain_needs_no_recursion():
    y = x = placeholder("x", "int32", [])
    for _ in range(3001):
        y = -y
    graph = pickle.loads(pickle.dumps(Graph([x], {"y": y}).copy()))
    assert canon.evaluate(graph, {"x": 2}) == [-2]


def test_a_replacement_may_be_built_on_what_it_replaces(graph):
    difference = graph.outputs["z"].operands[0]
    graph.replace({difference: difference + 1})
    assert canon.evaluate(graph, {"x": [[3, 1]], "y": [[1, 1]]})[0].tolist() == [[9, 1]]


def test_replacements_that_close_a_cycle_only_together_are_refused():
    x = placeholder("x", "float32", [2])
    left, right = ops.Exp(x), ops.Sin(x)
    graph = Graph([x], {"a": (a := -left), "b": (b := -right)})
    with pytest.raises(CanonError, match="depend on itself"):
        graph.replace({left: b + 1, right: a + 1})


def test_a_replacement_built_on_a_user_is_refused_and_changes_nothing(graph):
    product = graph.outputs["z"]
    before = canon.fingerprint(graph)
    with pytest.raises(CanonError, match="depend on itself"):
        graph.replace({product.operands[0]: -product})
    assert canon.fingerprint(graph) == before


def test_a_replacement_of_another_type_is_refused(graph):
    with pytest.raises(CanonError, match="cannot replace"):
        graph.replace({graph.outputs["z"]: const([1, 2])})


def test_values_of_another_graph_are_refused(graph):
    with pytest.raises(CanonError, match="another graph"):
        Graph([], {"z": graph.outputs["z"]})


def test_an_unlisted_input_is_refused():
    with pytest.raises(CanonError, match="not among the graph's inputs"):
        Graph([], {"y": -placeholder("x", "float32")})


def test_the_verifier_finds_stale_facts(graph):
    graph.outputs["z"].facts = canon.Facts(np.dtype("float32"), [7, 2])
    with pytest.raises(CanonError, match="stale"):
        canon.verify(graph)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"x": np.ones((1, 2))}, "'y' .* is not fed"),
        ({"x": np.ones((1, 3)), "y": np.ones((1, 2))}, r"but was fed float64\[1, 3\]"),
        ({"x": np.ones((1, 2)), "y": np.ones((3, 2))}, "n is 1 elsewhere"),
        ({"x": [["a", "b"]], "y": np.ones((1, 2))}, "but was fed <U1"),
    ],
)
def test_bad_feeds_are_named(graph, feeds, message):
    with pytest.raises(CanonError, match=message):
        canon.evaluate(graph, feeds)


def test_a_feed_is_never_truncated():
    x = placeholder("x", "int32", [])
    with pytest.raises(CanonError, match="cannot hold"):
        canon.evaluate(Graph([x], {"y": x}), {"x": 1.5})


def test_a_missing_fact_names_its_value():
    with pytest.raises(CanonError, match=r"the rank of 'x' .* is not known"):
        assert placeholder("x", "float32").rank
