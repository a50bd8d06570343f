"""Whatever is done to a file, the reader gives a well-formed graph or a CanonError."""

import random

import numpy as np
import pytest
from graph_defs import (
    call,
    constant,
    dtype,
    dtypes,
    func,
    function,
    graph_def,
    meta_graph,
    node,
    placeholder,
    tensor,
    write,
    write_saved_model,
)

import canon
from canon.formats import wire
from canon.formats.tensorflow.saved_model import checkpoint
from canon.formats.tensorflow.schema import MESSAGES

ROUNDS = 200
FLOAT = dtype("float32")
FUNCTIONS = [
    function(
        "scale",
        ["a", "v"],
        [node("r", "ReadVariableOp", "v"), node("m", "Mul", "a", "r:value:0", T=FLOAT)],
        ["m:z:0"],
    ),
    function("outer", ["a", "v"], [call("c", "scale", "a", "v")], ["c:output:0"], ["c"]),
]


def nodes(weight):
    branches = {"then_branch": func("scale"), "else_branch": func("outer")}
    return [
        placeholder("x", (None, 2)),
        placeholder("p", (), "bool"),
        weight,
        node("short", "Const", value=tensor("float32", [2, 2], float_val=[1, 2])),
        node("m", "MatMul", "x", "short", T=FLOAT, transpose_b=True),
        node("parts", "Unpack", "m", num=2, axis=1, T=FLOAT),
        node("if", "If", "p", "parts:1", "w", "^parts", Tout=dtypes("float32"), **branches),
        node("switch", "Switch", "if", "p", T=FLOAT),
        node("negated", "Neg", "switch:1", T=FLOAT),
        node("merge", "Merge", "switch", "negated", N=2, T=FLOAT),
        call("y", "outer", "merge", "w"),
    ]


def mutate_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        length = rng.choice([0, 1, 1, 1, 1, 8, len(data)])
        data[at : at + length] = rng.choice([rng.randbytes(1), data[other : other + length], b""])
    return bytes(data)


def slots(message):
    """Every scalar that is set, as its holder and its key there."""
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            items = [(value, key, value[key]) for key in sorted(value)]
        elif hasattr(value, "append"):
            items = [(value, k, item) for k, item in enumerate(value)]
        else:
            items = [(message, field.name, value)]
        for holder, key, item in items:
            yield holder, key, item
            if hasattr(item, "ListFields"):
                yield from slots(item)


def mutate_fields(rng, message):
    """Random bytes rarely get past the parser, so this keeps the message well formed."""
    for _ in range(rng.randint(1, 3)):
        found = list(slots(message))
        holder, key, item = rng.choice(found)
        plain = hasattr(holder, "ListFields")
        if hasattr(item, "ListFields") or rng.random() < 0.2:
            holder.ClearField(key) if plain else holder.__delitem__(key)
            continue
        choices = [other for _, _, other in found if type(other) is type(item)]
        choices += [-2, -1, 0, 7, 20, 2**31 - 1] * 5 if type(item) is int else []
        setattr(holder, key, rng.choice(choices)) if plain else holder.__setitem__(
            key, rng.choice(choices)
        )
    return message


def outcomes(path, mutate):
    found = []
    for seed in range(ROUNDS):
        mutate(random.Random(seed))
        try:
            graph = canon.load(path)
        except canon.CanonError:
            found.append("refused")
        else:
            canon.verify(graph)
            found.append("read")
    return set(found)


def frozen():
    return graph_def(*nodes(constant("w", [1, 2])), functions=FUNCTIONS)


def saved(folder):
    signatures = {"serving_default": ({"in": "x:0"}, {"out": "y:0"})}
    weight = placeholder("w", op="VarHandleOp")
    graph = meta_graph(nodes(weight), signatures, functions=FUNCTIONS, restored=["w"])
    return write_saved_model(folder, [graph], {"w": np.float32([1, 2])})


@pytest.mark.parametrize(("name", "mapped"), [("a.pb", False), ("a.pb", True), ("a.pbtxt", False)])
def test_a_graph_def_with_changed_bytes(tmp_path, monkeypatch, name, mapped):
    if mapped:
        monkeypatch.setattr("canon.files.reading.MAPPED_FROM", 1)
        monkeypatch.setattr(wire, "_LARGE", 4)
    path = write(tmp_path / name, frozen())
    data = path.read_bytes()
    assert outcomes(path, lambda rng: path.write_bytes(mutate_bytes(rng, data))) == {
        "read",
        "refused",
    }


def test_a_graph_def_with_changed_fields(tmp_path):
    path = tmp_path / "a.pb"
    assert outcomes(path, lambda rng: write(path, mutate_fields(rng, frozen()))) == {
        "read",
        "refused",
    }


def test_a_saved_model_with_changed_fields(tmp_path):
    path = saved(tmp_path) / "saved_model.pb"
    data = path.read_bytes()

    def mutate(rng):
        write(path, mutate_fields(rng, MESSAGES["SavedModel"].FromString(data)))

    assert outcomes(path, mutate) == {"read", "refused"}


def test_an_index_with_changed_bytes_and_checksums_that_agree(tmp_path, monkeypatch):
    class Agreeing:
        def __ne__(self, other):
            return False

    index = saved(tmp_path) / "variables/variables.index"
    data = index.read_bytes()
    monkeypatch.setattr(checkpoint, "_checksum", lambda _: Agreeing())
    assert outcomes(tmp_path, lambda rng: index.write_bytes(mutate_bytes(rng, data))) == {
        "read",
        "refused",
    }
