"""Other presentations of one graph or one run, none of which may change the canonical form."""

import contextlib
from unittest import mock

import attrs

import canon
from canon.ir.editor import Editor


def commuted(graph, random):
    """`graph` with new names, its inputs in another order, and commutative operands shuffled."""
    inputs = {name: canon.Node(v.op, name=name).results[0] for name, v in graph.inputs.items()}
    copies = {graph.inputs[name]: value for name, value in inputs.items()}
    for node in graph.ordered():
        if node.results and node.results[0] not in copies:
            operands = [copies[value] for value in node.operands]
            if node.op.commutative:
                random.shuffle(operands)
            twin = canon.Node(node.op, operands, f"n{random.random()}")
            copies.update(zip(node.results, twin.results, strict=True))
    outputs = {name: copies[value] for name, value in graph.outputs.items()}
    return canon.Graph(random.sample(list(inputs.values()), len(inputs)), outputs)


def shuffled_rules(pipeline, random):
    """`pipeline` with the rules of each phase in a random order."""
    phases = [
        canon.Phase(
            phase.name,
            [
                canon.RuleSet("shuffled", random.sample(phase.rules, len(phase.rules))),
                *[item for item in phase.passes if isinstance(item, canon.GraphPass)],
            ],
        )
        for phase in pipeline.phases
    ]
    return attrs.evolve(pipeline, phases=phases)


@contextlib.contextmanager
def shuffled_worklist(random):
    """Within this, the manager takes any node of its worklist next."""
    pop = Editor.pop

    def pop_any(editor):
        if editor._queue:
            editor._queue.rotate(random.randrange(len(editor._queue)))
        return pop(editor)

    with mock.patch.object(Editor, "pop", pop_any):
        yield
