"""Each picture against the real change, which copies of the whole graph round every edit tell."""

import numpy as np
import pytest
from commands import EXAMPLES, LOOP, TRANSFORMER, program
from functions import branch, loop

import canon
from canon import Graph, Observer, graph_pass, ops, placeholder, rule
from canon.dialects import tensorflow as tf
from canon.ir.editor import Editor
from canon.text import loads
from canon.view.pictures import Pictures, Role
from canon.view.recording import Recorder


def nested_loops(folder):
    """Loops in a loop in a branch that is taken, with work left to do in their lowered bodies."""

    def inner(k, x):
        return [tf.Neg(tf.Neg(tf.AddV2(tf.Sin(x), tf.Sin(x))))]

    def outer(k, x, n):
        (y,) = branch(tf.Less(k, n), lambda v: [tf.Exp(v)], lambda v: [tf.Cos(v)], x)
        return [*loop(n, inner, y), n]

    x, n = placeholder("x", "float32", ["n"]), placeholder("n", "int32", [])
    taken = canon.const(np.True_)
    (y,) = branch(taken, lambda x, n: loop(n, outer, x, n)[:1], lambda x, n: [x], x, n)
    return Graph([x, n], {"y": y})


def wide(folder):
    """One rewrite removes a hundred nodes, and another has a hundred users."""
    sines = [f"s{k} = tf.Sin(s{k - 1})" for k in range(1, 100)]
    users = [f"u{k} = Mul(s0, c{k})" for k in range(100)]
    constants = [f"c{k} = Const(float32[()], {k + 2}.0)" for k in range(100)]
    joined = f"j = Concat({', '.join(f'u{k}' for k in range(100))}, axis=0)"
    lines = ["s0 = tf.Exp(a)", *sines, *constants, *users, joined, "z = tf.ZerosLike(s99)"]
    return loads(program("a: float32[3]", *lines, "y = Concat(j, z, axis=0)"))


# Each makes its graph, and may write to the folder that it is given.
MODELS = {
    "tensorflow": lambda folder: canon.load(TRANSFORMER),
    "onnx": lambda folder: canon.load(EXAMPLES / "encoder.onnx"),
    "loop": lambda folder: loads(LOOP),
    "nested loops": nested_loops,
    "wide": wide,
}


def snapshot(graph):
    """The operands of every node, at any depth."""
    found = {node: node.operands for node in graph}
    for node in graph:
        for region in node.op.regions:
            found |= snapshot(region)
    return found


class History(Observer):
    """The graph at the start, and after each rewrite and each merge."""

    def __init__(self, graph, monkeypatch):
        self.graph, self.states, self.numbers = graph, [snapshot(graph)], []
        merge = Editor._merge

        def merge_and_look(editor, node, twin):
            merge(editor, node, twin)
            if node in self.states[-1]:  # Else it is in a lowering's scratch copy of a body.
                self.look(None)

        monkeypatch.setattr(Editor, "_merge", merge_and_look)

    def after_rewrite(self, rewrite):
        self.look(rewrite.number)

    def look(self, number):
        self.states.append(snapshot(self.graph))
        self.numbers.append(number)


def record(graph, pipeline, *observers):
    """The steps of a run, and the nodes by their numbers in the pictures."""
    pictures = Pictures()
    pictures.whole(graph)
    recorder = Recorder(graph, pipeline, pictures)
    canon.canonicalize(graph, pipeline, observers=[recorder, *observers])
    recorder.close()
    return recorder.steps, list(pictures.numbers)


def drawn(picture, nodes):
    """The role and the drawn operands of each node in `picture`, at any depth."""
    found = {}
    for number, role, _, flat, *opened in picture:
        wires = zip(flat[::3], flat[1::3], flat[2::3], strict=True)
        found[nodes[number]] = role, {k: nodes[picture[at][0]].results[i] for k, at, i in wires}
        for _, inner in opened[0] if opened else ():
            found |= drawn(inner, nodes)
    return found


def assert_true_to(state, picture, role, changed):
    assert {node for node, (its, _) in picture.items() if its == role} == changed
    for node, (its, wires) in picture.items():
        real = dict(enumerate(state[node]))
        assert wires.items() <= real.items() if its == Role.CONTEXT else wires == real


def assert_steps_are_true(graph, pipeline, monkeypatch):
    history = History(graph, monkeypatch)
    steps, nodes = record(graph, pipeline, history)
    assert [step.get("rewrite") for step in steps] == history.numbers
    assert history.states[-1] == snapshot(graph)
    for step, old, new in zip(steps, history.states[:-1], history.states[1:], strict=True):
        before, after = drawn(step["before"], nodes), drawn(step["after"], nodes)
        assert_true_to(old, before, Role.REMOVED, old.keys() - new.keys())
        assert_true_to(new, after, Role.ADDED, new.keys() - old.keys())
        rewired = {node for node in old.keys() & new.keys() if old[node] != new[node]}
        assert len(rewired - after.keys()) <= step["unseen"] < max(len(rewired), 1)
    return steps


@pytest.mark.parametrize("model", MODELS)
def test_every_picture_shows_the_real_change(model, tmp_path, monkeypatch):
    steps = assert_steps_are_true(MODELS[model](tmp_path), canon.standard_pipeline(), monkeypatch)
    assert steps


def test_a_step_within_a_body_says_where():
    steps, _ = record(nested_loops(None), canon.standard_pipeline())
    assert "the body of while" in {step["within"] for step in steps}


def test_a_pass_that_edits_many_times_is_one_true_step(monkeypatch):
    @graph_pass()
    def swap(graph):
        for node in graph.ordered():
            if isinstance(node.op, ops.Sin):
                graph.replace({node.results[0]: ops.Tan(*node.operands)})
        for node in graph.ordered():
            if isinstance(node.op, ops.Tan):
                graph.replace({node.results[0]: ops.Cos(*node.operands)})

    graph = loads(program("a: float32[n]", "s = Sin(a)", "t = Sin(s)", "y = Add(s, t)"))
    pipeline = canon.Pipeline([canon.Phase("swap", [swap])])
    assert len(assert_steps_are_true(graph, pipeline, monkeypatch)) == 1


def test_a_replacement_that_the_graph_has_already_is_not_added(monkeypatch):
    graph = loads(program("a: float32[n]", "c = Cos(a)", "s = Sin(a)", "y = Sub(c, s)"))
    pipeline = canon.Pipeline([canon.Phase("swap", [rule(ops.Sin)(lambda x: ops.Cos(x))])])
    (step,) = assert_steps_are_true(graph, pipeline, monkeypatch)
    assert Role.ADDED not in [role for _, role, *_ in step["after"]]


@pytest.mark.parametrize("model", MODELS)
def test_the_links_lead_from_each_result_node_to_its_origins(model, tmp_path):
    graph = MODELS[model](tmp_path)
    source = snapshot(graph)
    steps, nodes = record(graph, canon.standard_pipeline())
    names = {node: {node.name} - {None} for node in source}
    for donors, heirs in (link for step in steps for link in step["links"]):
        given = set().union(*(names.get(nodes[k], ()) for k in donors))
        names |= {nodes[k]: names.get(nodes[k], set()) | given for k in heirs}
    for node in snapshot(graph):
        if not isinstance(node.op, ops.Input | ops.Output):
            assert names.get(node, set()) == set(node.origins), node
