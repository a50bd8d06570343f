"""TensorFlow 1's conditionals and loop frames, well formed and not."""

import random

import pytest
from graph_defs import constant, dtype, graph_def, node, placeholder, write

import canon
from canon import CanonError

X, P, Q = placeholder("x", ()), placeholder("p", (), "bool"), placeholder("q", (), "bool")


@pytest.fixture
def load(tmp_path):
    def load(*nodes, outputs=("y",)):
        return canon.load(write(tmp_path / "model.pb", graph_def(*nodes)), outputs=outputs)

    return load


def results(graph, *feeds):
    """The outputs for each of `feeds`, which must be the same once the graph is canonical."""
    before = [[y.tolist() for y in canon.evaluate(graph, feed)] for feed in feeds]
    assert canon.canonicalize(graph).complete
    assert [[y.tolist() for y in canon.evaluate(graph, feed)] for feed in feeds] == before
    return before


def tied(leaf, pivot):
    leaf.input.append(f"^{pivot}")
    return leaf


def frame(name, limit, start, step):
    """A loop that counts to `limit` while `step` maps `name/value` on. It ends in `name/out`."""

    def variable(key, first, following):
        return [
            node(f"{name}/{key}/enter", "Enter", first),
            node(f"{name}/{key}/merge", "Merge", f"{name}/{key}/enter", f"{name}/{key}/next"),
            node(f"{name}/{key}/switch", "Switch", f"{name}/{key}/merge", f"{name}/LoopCond"),
            node(f"{name}/{key}", "Identity", f"{name}/{key}/switch:1"),
            node(f"{name}/{key}/next", "NextIteration", following),
        ]

    return [
        node(f"{name}/zero", "ZerosLike", limit),
        node(f"{name}/limit", "Enter", limit, is_constant=True),
        node(f"{name}/less", "Less", f"{name}/count/merge", f"{name}/limit"),
        node(f"{name}/LoopCond", "LoopCond", f"{name}/less"),
        tied(constant(f"{name}/one", 1, "int32"), f"{name}/count"),
        node(f"{name}/add", "AddV2", f"{name}/count", f"{name}/one"),
        *variable("count", f"{name}/zero", f"{name}/add"),
        *variable("value", start, step),
        node(f"{name}/out", "Exit", f"{name}/value/switch"),
    ]


NESTED = [
    X,
    placeholder("n", (), "int32"),
    *frame("outer", "n", "x", "inner/out"),
    *frame("inner", "outer/count", "outer/value", "step"),
    tied(constant("ten", 10), "inner/count"),
    node("small", "Less", "inner/value", "ten"),
    node("switch", "Switch", "inner/value", "small"),
    node("double", "AddV2", "switch:1", "switch:1"),
    node("negate", "Neg", "switch"),
    node("step", "Merge", "negate", "double"),
    node("y", "Identity", "outer/out"),
]


def test_loops_nest_and_hold_conditionals(load):
    feeds = [{"x": 3, "n": n} for n in (0, 2, 3, 4)]
    assert results(load(*NESTED), *feeds) == [[3], [6], [-12], [-96]]


def test_the_order_of_the_nodes_does_not_matter(load):
    graphs = [load(*random.Random(seed).sample(NESTED, len(NESTED))) for seed in range(3)]
    assert len(set(map(canon.fingerprint, graphs))) == 1


def test_constants_belong_to_the_branch_that_a_control_edge_ties_them_to(load):
    nodes = [P, node("pivot", "Switch", "p", "p")]
    for side, value in enumerate([5, 7]):
        nodes += [node(f"side{side}", "Identity", f"pivot:{side}")]
        nodes += [tied(constant(f"value{side}", value), f"side{side}")]
    graph = load(*nodes, node("y", "Merge", "value1", "value0"), outputs=["y", "y:1"])
    assert results(graph, {"p": True}, {"p": False}) == [[7, 0], [5, 1]]


def test_a_merge_may_end_two_conditionals_at_once(load):
    graph = load(
        *(X, P, Q, node("first", "Switch", "x", "p"), node("second", "Switch", "first:1", "q")),
        *(node("negated", "Neg", "second"), node("squared", "Square", "second:1")),
        node("y", "Merge", "negated", "first", "squared"),
        outputs=["y", "y:1"],
    )
    feeds = [{"x": 3, "p": p, "q": q} for p, q in [(0, 1), (1, 0), (1, 1)]]
    assert results(graph, *feeds) == [[3, 1], [-3, 0], [9, 2]]


def test_merges_that_share_a_sample_share_an_if(load):
    graph = load(
        *(X, P, node("switch", "Switch", "x", "p"), node("shape", "Shape", "switch:1")),
        node("noise", "RandomUniform", "shape", dtype=dtype("float32")),
        *(node(name, "Merge", "switch", "noise") for name in "ab"),
        node("y", "Sub", "a", "b"),
    )
    assert results(graph, {"x": 1, "p": True}) == [[0]]


def test_a_predicate_may_be_asked_again_within_its_own_branch(load):
    graph = load(
        *(X, P, node("outer", "Switch", "x", "p"), node("inner", "Switch", "outer:1", "p")),
        *(node("never", "Neg", "inner"), node("squared", "Square", "inner:1")),
        *(node("taken", "Merge", "never", "squared"), node("y", "Merge", "outer", "taken")),
    )
    assert results(graph, {"x": 3, "p": True}, {"x": 3, "p": False}) == [[9], [3]]


def test_a_switch_of_many_sides_takes_the_last_for_an_index_out_of_range(load):
    graph = load(
        *(X, placeholder("k", (), "int32"), node("switch", "_SwitchN", "x", "k", num_outs=3)),
        *(node("negated", "Neg", "switch:1"), node("squared", "Square", "switch:2")),
        node("y", "Merge", "switch", "negated", "squared"),
    )
    assert results(graph, *({"x": 3, "k": k} for k in range(-1, 4))) == [[9], [3], [-3], [9], [9]]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([X, node("y", "Merge", "x", "x")], "left to chance"),
        (
            [
                *(X, P, Q, node("a", "Switch", "x", "p"), node("b", "Switch", "x", "q")),
                node("y", "Merge", "a", "b:1"),
            ],
            "left to chance",
        ),
        ([X, P, node("s", "Switch", "x", "p"), node("y", "AddV2", "s", "s:1")], "never taken"),
        ([X, node("y", "Switch", "x")], "takes 2 operands"),
        ([X, node("y", "Exit", "x")], "false side of a Switch on a LoopCond"),
        ([*NESTED[:-1], node("y", "Identity", "outer/value")], "from outside its loop"),
        (
            [
                *(X, constant("k", 0, "int32")),
                node("array", "TensorArrayV3", "k", dtype=dtype("float32"), dynamic_size=True),
                node("write", "TensorArrayWriteV3", "array", "k", "x", "array:1"),
                node("y", "TensorArraySizeV3", "array", "array:1", "^write"),
            ],
            "only a control edge orders the write 'write'",
        ),
    ],
)
def test_what_cannot_be_structured_is_refused(load, nodes, message):
    with pytest.raises(CanonError, match=message):
        load(*nodes)


def test_rewired_frames_give_a_graph_or_a_canon_error(load):
    names = [f"{entry.name}{port}" for entry in NESTED for port in ("", "", ":1")]
    outcomes = set()
    for seed in range(150):
        chance, nodes = random.Random(seed), list(graph_def(*NESTED).node)
        changed = chance.choice([entry for entry in nodes if entry.input])
        changed.input[chance.randrange(len(changed.input))] = chance.choice(names)
        try:
            canon.canonicalize(load(*nodes))
            outcomes.add("read")
        except canon.RuleError:
            raise
        except CanonError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
