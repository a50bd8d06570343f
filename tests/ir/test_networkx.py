"""A graph is a networkx DiGraph: what only reads one gives the same on it as on a plain copy."""

import copy
import inspect
import io
import itertools
import pickle
import warnings
from collections.abc import Iterator, Mapping

import networkx as nx
import pytest
from commands import TRANSFORMER

import canon
from canon import CanonError, Graph, Node, ops, placeholder


def small():
    x, y = (placeholder(name, "float32", ["n", 2]) for name in "xy")
    d = x - y
    return Graph([x, y], {"z": d * d + ops.Exp(x)})


@pytest.fixture(scope="module")
def transformer():
    graph = canon.load(TRANSFORMER)
    canon.canonicalize(graph)
    return graph


def test_nodes_that_share_a_name_print_differently():
    x = placeholder("x", "float32", [2])
    first = Node(ops.Neg(), [x], "layer")
    second = Node(ops.Neg(), first.results, "layer")
    graph = Graph([x], {"y": -(-second.results[0])})  # noqa: B002
    texts = ["'x' (Input)", "'layer' (Neg)", "'layer' (Neg) #2", "Neg", "Neg #2", "'y' (Output)"]
    assert list(map(str, graph.ordered())) == texts
    assert [f"{node!r}" for node in graph.ordered()[::-1]] == texts[::-1]


def test_a_model_comes_back_from_graphml_whole(transformer):
    file = io.BytesIO()
    nx.write_graphml(nx.DiGraph(transformer.edges(data=True)), file)
    read = nx.parse_graphml(file.getvalue())
    assert len(read) == len(transformer) and nx.is_directed_acyclic_graph(read)
    assert {(a, b): data for a, b, data in read.edges(data=True)} == {
        (str(a), str(b)): data for a, b, data in transformer.edges(data=True)
    }


def test_an_edge_tells_its_operands_and_results():
    x = placeholder("x", "int64", [3])
    values, indices = ops.TopK(x, [2])
    joined = ops.Concat(indices, x, values, indices, axis=0)
    graph = Graph([x], {"y": joined})
    assert graph.edges[values.node, joined.node] == {"operands": "0,2,3", "results": "1,0,1"}
    assert graph.pred[joined.node][values.node] == graph.succ[values.node][joined.node]
    assert graph.edges[x.node, joined.node] == {"operands": "1", "results": "0"}


def test_the_order_of_operands_counts_in_an_isomorphism():
    def difference(order):
        inputs = [placeholder(name, "float32", [2]) for name in "ab"]
        return Graph(inputs, {"y": ops.Sub(*[ops.Exp(inputs[0]), inputs[1]][::order])})

    def isomorphic(a, b):
        return nx.is_isomorphic(a, b, node_match=dict.__eq__, edge_match=dict.__eq__)

    assert isomorphic(difference(1), difference(1))
    assert not isomorphic(difference(1), difference(-1))


def test_the_data_of_an_edge_cannot_be_merged_into():
    graph = small()
    data = next(iter(graph.edges.values()))
    with pytest.raises(CanonError, match=r"networkx\.DiGraph\(graph\)"):
        data |= {"weight": 3}
    assert not nx.get_edge_attributes(small(), "weight")


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("clone", [pickled, copy.deepcopy])
def test_a_plain_copy_can_be_pickled(transformer, clone):
    plain = nx.DiGraph(transformer)
    twin = clone(plain)
    assert [(n.name, n.op, str(twin.nodes[n])) for n in twin] == [
        (n.name, n.op, str(plain.nodes[n])) for n in plain
    ]
    assert set(twin.edges) == {(x.node, node) for node in twin for x in node.operands}
    assert canon.fingerprint(next(iter(twin)).graph) == canon.fingerprint(transformer)


def test_a_plain_copy_can_be_pickled_after_its_nodes_are_replaced():
    graph = canon.load(TRANSFORMER)
    plain = nx.DiGraph(graph)
    canon.canonicalize(graph)
    twin = pickled(plain)
    assert [node.origins for node in twin] == [node.origins for node in plain]
    assert nx.is_isomorphic(twin, plain) and len(set(map(str, plain))) == len(plain)


def test_the_algorithms_that_edit_a_copy_answer_with_the_graphs_own_nodes():
    graph = small()
    x, y = (value.node for value in graph.inputs.values())
    assert {x, y} in map(set, nx.antichains(graph))
    assert nx.transitive_closure_dag(graph).has_edge(y, graph.outputs["z"].node)
    assert set().union(*next(nx.community.girvan_newman(graph))) == set(graph)


def algorithms():
    """Each function of networkx whose required parameters are graphs and nodes."""
    nodes = {"source", "target", "s", "t", "u", "v", "n", "node", "start", "root"}
    for module in (nx, nx.community, nx.dag, nx.approximation, nx.tree):
        for name, function in sorted(vars(module).items()):
            if name.startswith(("_", "draw", "display")) or inspect.isclass(function):
                continue
            if callable(function):
                parameters = inspect.signature(function).parameters
                required = [
                    n
                    for n, p in parameters.items()
                    if p.default is p.empty and p.kind != p.VAR_KEYWORD
                ]
                if required[:1] == ["G"] and nodes.issuperset(required[1:]):
                    yield name, (function, len(required) - 1, "seed" in parameters)


def plain_value(value):
    """`value` in a form that `==` can compare."""
    if isinstance(value, nx.Graph):
        return set(value), {frozenset(edge) for edge in value.edges()}
    if isinstance(value, Mapping):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, set | frozenset | str | Node):
        return value
    if hasattr(value, "shape"):
        return str(value)
    if isinstance(value, Iterator) or hasattr(value, "__iter__"):
        return [plain_value(item) for item in itertools.islice(value, 30)]
    return f"{value:.6f}" if isinstance(value, float) else value


def test_every_algorithm_gives_what_it_gives_on_a_plain_copy():
    differing, compared = {}, 0
    for name, (function, count, seeded) in dict(algorithms()).items():
        graph = small()
        nodes = [graph.inputs["x"].node, graph.outputs["z"].node][:count]
        options = {"seed": 0} if seeded else {}
        with warnings.catch_warnings(action="ignore"):
            try:
                expected = plain_value(function(nx.DiGraph(graph), *nodes, **options))
            except Exception:  # It is not for this kind of graph, or it needs SciPy.
                continue
            try:
                found = plain_value(function(graph, *nodes, **options))
            except Exception as error:
                found = error
        compared += 1
        if found != expected:
            differing[name] = found
        canon.verify(graph)
    assert compared > 150
    # These write to the graph that they are given, if only for a while.
    writers = {
        "directed_edge_swap",
        "minimal_branching",
        "minimum_branching",
        "negative_edge_cycle",
    }
    assert {name: found for name, found in differing.items() if name not in writers} == {}
    assert all("give it networkx.DiGraph(graph)" in str(error) for error in differing.values())
