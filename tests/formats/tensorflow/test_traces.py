"""SavedModels whose functions are found through the object graph."""

import random

import numpy as np
import pytest
from graph_defs import (
    call,
    constant,
    function,
    meta_graph,
    node,
    placeholder,
    shape_proto,
    write_saved_model,
)

import canon
from canon import CanonError
from canon.formats.tensorflow.schema import MESSAGES, TYPE_NUMBERS

TENSOR = {"dtype": TYPE_NUMBERS["float32"], "shape": shape_proto([2])}
SPEC = {"tensor_spec_value": TENSOR}
W, OFFSET, FUNCTIONS = 1, 2, 3  # The numbers of the objects.
LIBRARY = [
    function(
        name,
        ["a", "v", "c"],
        [
            node("read", "ReadVariableOp", "v"),
            node("product", "Mul", "a", "read:value:0"),
            node("result", op, "product:z:0", "c"),
        ],
        ["result:z:0"],
    )
    for name, op in [("plus", "AddV2"), ("minus", "Sub")]
]
PLUS, MINUS = [[12, 26]], [[-8, -14]]  # For x = [1, 2].


def children(named):
    return [{"local_name": name, "node_id": number} for name, number in named.items()]


def sequence(*values):
    return {"tuple_value": {"values": values}}


def traced(*traces):
    """A function of x and training."""
    names = sequence({"string_value": "x"}, {"string_value": "training"})
    spec = {"named_tuple_value": {"values": [{"key": "args", "value": names}]}}
    return {"function": {"concrete_functions": traces, "function_spec": {"fullargspec": spec}}}


def trace(training):
    arguments = sequence(sequence(SPEC, {"bool_value": training}), {"dict_value": {}})
    return {
        "bound_inputs": [W, OFFSET],
        "canonicalized_input_signature": arguments,
        "output_signature": SPEC,
    }


def meta(attributes, *objects, nodes=(), signatures=None):
    """A root with a variable `w` and `attributes`, which number `objects` from FUNCTIONS on."""
    nodes = [placeholder("w", op="VarHandleOp"), constant("offset", [10, 20]), *nodes]
    graph = meta_graph(nodes, signatures or {}, functions=LIBRARY)
    graph.object_graph_def.CopyFrom(
        MESSAGES["SavedObjectGraph"](
            nodes=[
                {"children": children({"w": W, **attributes})},
                {"variable": {"name": "w", **TENSOR}},
                {"constant": {"operation": "offset"}},
                *objects,
            ],
            concrete_functions={"plus": trace(False), "minus": trace(True)},
        )
    )
    return graph


def stored(key):
    return {"attributes": [{"name": "VARIABLE_VALUE", "checkpoint_key": f"saved/{key}"}]}


# The checkpoint numbers its objects in another way than the model does.
STORED = MESSAGES["TrackableObjectGraph"](
    nodes=[{"children": children({"other": 1, "w": 2, "me": 0})}, stored("other"), stored("w")]
).SerializeToString(deterministic=True)


@pytest.fixture
def save(tmp_path):
    def save(graph, name="saved_model.pb", objects=STORED):
        values = {"w": np.float32([2, 3]), "other": np.float32([7, 7])}
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        return write_saved_model(folder, [graph], values, name, objects)

    return save


def module():
    return meta({"__call__": FUNCTIONS}, traced("plus"))


@pytest.mark.parametrize("name", ["saved_model.pb", "saved_model.pbtxt"])
def test_a_model_with_no_signature_computes_its_function(save, run, name):
    graph = canon.load(save(module(), name))
    assert (list(graph.inputs), list(graph.outputs)) == (["x"], ["output_0"])
    assert run(graph, x=[1, 2]) == PLUS


@pytest.mark.parametrize(
    "attributes",
    [
        {"helper": 4, "__call__": 3},
        {"predict": 3, "child": 5},
        {"predict": 3, "alias": 3, "untraced": 6},
        {"child": 7},
    ],
)
def test_the_default_is_call_or_the_only_function(save, run, attributes):
    child, cyclic = {"children": children({"f": 4})}, {"children": children({"f": 3, "up": 0})}
    graph = meta(attributes, traced("plus"), traced("minus"), child, traced(), cyclic)
    assert run(canon.load(save(graph)), x=[1, 2]) == PLUS


def test_several_functions_are_listed_and_chosen_by_name(save, run):
    child = {"children": children({"g": 4})}
    folder = save(meta({"f": 3, "g": 4, "child": 5}, traced("plus"), traced("minus"), child))
    listed = r"choose 'f' \(x=float32\[2\], training=False\) or 'g' .* or 'child.g' .* --signature"
    for signature in (None, "h"):
        with pytest.raises(CanonError, match=listed):
            canon.load(folder, signature=signature)
    assert run(canon.load(folder, signature="child.g"), x=[1, 2]) == MINUS


def test_a_trace_is_chosen_by_its_python_arguments_or_by_name(save, run):
    folder = save(meta({"f": FUNCTIONS}, traced("minus", "plus")))
    assert run(canon.load(folder), x=[1, 2]) == PLUS
    assert run(canon.load(folder, constants={"training": True}), x=[1, 2]) == MINUS
    assert run(canon.load(folder, signature="f.trace_0"), x=[1, 2]) == MINUS
    with pytest.raises(CanonError, match=r"'f\.trace_0' was not traced with training=False"):
        canon.load(folder, signature="f.trace_0", constants={"training": False})


def test_a_call_that_was_never_traced_is_not_replaced_by_another_function(save):
    folder = save(meta({"__call__": 3, "helper": 4}, traced(), traced("plus")))
    with pytest.raises(CanonError, match=r"'__call__' was never traced.* or choose 'helper'"):
        canon.load(folder)


def test_weights_alone_are_refused_unless_they_are_asked_for(save, run):
    folder = save(meta({}))
    with pytest.raises(CanonError, match=r"no signature and no traced function.* input_signature"):
        canon.load(folder)
    assert run(canon.load(folder, outputs=["offset"])) == [[10, 20]]


def test_flags_reach_into_the_function(save, run):
    flags = {"inputs": {"w": None}, "constants": {"x": [1, 2]}}
    graph = canon.load(save(module()), outputs=["output_0", "__call__/product"], **flags)
    assert run(graph, w=[5, 6]) == [[15, 32], [5, 12]]


def test_a_signature_reads_a_variable_that_only_its_object_restores(save, run):
    nodes = [placeholder("in"), call("y", "minus", "in", "w", "offset")]
    signatures = {"serving_default": ({"x": "in:0"}, {"y": "y:0"})}
    folder = save(meta({"__call__": 3}, traced("plus"), nodes=nodes, signatures=signatures))
    assert run(canon.load(folder), x=[1, 2]) == MINUS
    assert run(canon.load(folder, signature="__call__"), x=[1, 2]) == PLUS


def test_a_captured_variable_that_the_init_op_overwrites_is_refused(save):
    nodes = [
        call("y", "minus", "offset", "w", "offset"),
        node("reset", "AssignVariableOp", "w", "offset"),
    ]
    signatures = {"__saved_model_init_op": ({}, {"__saved_model_init_op": "reset"})}
    folder = save(meta({"f": 3}, traced("plus"), nodes=nodes, signatures=signatures))
    with pytest.raises(CanonError, match=r"variable 'w': 'reset' .* when the model is loaded"):
        canon.load(folder)


def captures(objects):
    return objects.concrete_functions["plus"].bound_inputs


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda g: g.ClearField("nodes"), "damaged: it refers to object 0, but has 0"),
        (lambda g: g.nodes[0].children.add(node_id=-1), "damaged: it refers to object -1"),
        (lambda g: g.ClearField("concrete_functions"), "no record of the function 'plus'"),
        (lambda g: captures(g).pop(), "record is damaged"),
        (lambda g: captures(g).__setitem__(0, 0), "captures object 0, which holds no tensor"),
        (lambda g: captures(g).__setitem__(0, 99), "damaged: it refers to object 99"),
        (lambda g: g.nodes[OFFSET].constant.Clear(), "the constant '' is missing"),
        (lambda g: g.nodes[0].children.pop(0), "variable 'w': the checkpoint does not restore"),
    ],
)
def test_a_damaged_object_graph_is_refused(save, damage, message):
    graph = module()
    damage(graph.object_graph_def)
    with pytest.raises(CanonError, match=message):
        canon.load(save(graph))


def test_a_damaged_object_graph_in_the_checkpoint_is_refused(save):
    with pytest.raises(CanonError, match="the checkpoint's copy cannot be read"):
        canon.load(save(module(), objects=STORED[:-1]))
    folder = save(module())
    shard = folder / "variables/variables.data-00000-of-00003"
    shard.write_bytes(shard.read_bytes().replace(b"saved/w", b"saved/x"))
    with pytest.raises(CanonError, match="a checksum is wrong"):
        canon.load(folder)


def test_an_endless_chain_of_objects_is_refused(save):
    chain = [{"children": children({"next": k + 1})} for k in range(FUNCTIONS, 1000)]
    with pytest.raises(CanonError, match="objects nest deeper than the limit of 256"):
        canon.load(save(meta({"next": FUNCTIONS}, *chain, {})))


def test_any_damage_to_the_object_graph_gives_a_graph_or_a_clear_error(save):
    graph = meta({"f": FUNCTIONS}, traced("minus", "plus"))
    file, rng, refused = save(graph) / "saved_model.pb", random.Random(0), 0
    whole = file.read_bytes()
    start = len(whole) - graph.object_graph_def.ByteSize()
    for _ in range(400):
        data = bytearray(whole)
        data[rng.randrange(start, len(data))] ^= 1 << rng.randrange(8)
        file.write_bytes(data)
        try:
            canon.load(file)
        except CanonError:
            refused += 1
    assert refused > 100
