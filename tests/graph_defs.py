"""Writes TensorFlow's files without TensorFlow: GraphDefs, functions and SavedModels."""

import struct

import google_crc32c
import numpy as np
from google.protobuf import text_format

from canon.formats.tensorflow.schema import MESSAGES, TYPE_NUMBERS
from canon.formats.wire import write_varint

AttrValue = MESSAGES["AttrValue"]


def shape_proto(shape):
    if shape is None:
        return {"unknown_rank": True}
    return {"dim": [{"size": -1 if size is None else size} for size in shape]}


def dtype(name):
    return AttrValue(type=TYPE_NUMBERS[name])


def dtypes(*names):
    return AttrValue(list={"type": [TYPE_NUMBERS[name] for name in names]})


def func(name):
    return AttrValue(func={"name": name})


def tensor(type_name, shape, **values):
    proto = {"dtype": TYPE_NUMBERS[type_name], "tensor_shape": shape_proto(shape), **values}
    return AttrValue(tensor=proto)


def _attribute(value):
    match value:
        case bool():
            return AttrValue(b=value)
        case int():
            return AttrValue(i=value)
        case float():
            return AttrValue(f=value)
        case str():
            return AttrValue(s=value.encode())
        case list():
            return AttrValue(list={"i": value})
    return value


def node(name, op, *inputs, **attributes):
    attr = {key: _attribute(value) for key, value in attributes.items()}
    return MESSAGES["NodeDef"](name=name, op=op, input=inputs, attr=attr)


def placeholder(name, shape=(2,), type_name="float32", op="Placeholder", **attributes):
    shape = AttrValue(shape=shape_proto(shape))
    return node(name, op, dtype=dtype(type_name), shape=shape, **attributes)


def constant(name, values, type_name="float32"):
    array = np.asarray(values, type_name)
    value = tensor(type_name, array.shape, tensor_content=array.tobytes())
    return node(name, "Const", dtype=dtype(type_name), value=value)


def strings(name, *values):
    value = tensor("string", [len(values)], string_val=[text.encode() for text in values])
    return node(name, "Const", dtype=dtype("string"), value=value)


def call(name, function_name, *inputs, results=1):
    types = dtypes(*["float32"] * results)
    return node(name, "StatefulPartitionedCall", *inputs, f=func(function_name), Tout=types)


def function(name, arguments, nodes, results, effects=()):
    signature = {
        "name": name,
        "input_arg": [{"name": argument} for argument in arguments],
        "output_arg": [{"name": f"out{k}"} for k in range(len(results))],
    }
    return MESSAGES["FunctionDef"](
        signature=signature,
        node_def=nodes,
        ret={f"out{k}": result for k, result in enumerate(results)},
        control_ret={effect: effect for effect in effects},
    )


def graph_def(*nodes, functions=(), producer=2000):
    library, versions = {"function": functions}, {"producer": producer}
    return MESSAGES["GraphDef"](node=nodes, library=library, versions=versions)


def write(path, message):
    if path.suffix.lower() == ".pbtxt":
        path.write_text(text_format.MessageToString(message, as_utf8=True), "utf-8")
    else:
        path.write_bytes(message.SerializeToString(deterministic=True))
    return path


def meta_graph(nodes, signatures, *, functions=(), tags=("serve",), restored=()):
    """`signatures` maps a key to its inputs and outputs. `restored` names variables."""
    restore = [
        placeholder("file", (), "string"),
        strings("keys", *[f"saved/{name}" for name in restored]),
        strings("slices", *[""] * len(restored)),
        node("restore", "RestoreV2", "file", "keys", "slices"),
        *[
            node(f"assign/{name}", "AssignVariableOp", name, f"restore:{k}")
            for k, name in enumerate(restored)
        ],
        node("restore_all", "NoOp", *[f"^assign/{name}" for name in restored]),
    ]
    return MESSAGES["MetaGraphDef"](
        meta_info_def={"tags": tags},
        graph_def=graph_def(*nodes, *restore, functions=functions),
        saver_def={"restore_op_name": "restore_all"},
        signature_def={
            key: {
                side: {alias: {"name": name} for alias, name in names.items()}
                for side, names in zip(("inputs", "outputs"), ends, strict=True)
            }
            for key, ends in signatures.items()
        },
    )


def write_saved_model(folder, meta_graphs, variables, name="saved_model.pb", objects=None):
    """Each variable gets a shard of its own, and so do the bytes of the checkpoint's `objects`."""
    (folder / "variables").mkdir(parents=True)
    model = MESSAGES["SavedModel"](saved_model_schema_version=1, meta_graphs=meta_graphs)
    write(folder / name, model)
    stored = [
        (f"saved/{key}", array.dtype.name, array.shape, array.tobytes(), array.tobytes())
        for key, array in sorted(variables.items())
    ]
    if objects is not None:
        length = struct.pack("<I", len(objects))
        rest = struct.pack("<I", _checksum(length)) + objects
        data = write_varint(len(objects)) + rest
        stored.insert(0, ("_CHECKPOINTABLE_OBJECT_GRAPH", "string", (), data, length + rest))
    header = MESSAGES["BundleHeaderProto"](num_shards=len(stored))
    rows = {b"": header.SerializeToString(deterministic=True)}
    for shard, (key, type_name, shape, data, summed) in enumerate(stored):
        (folder / f"variables/variables.data-{shard:05}-of-{len(stored):05}").write_bytes(data)
        rows[key.encode()] = MESSAGES["BundleEntryProto"](
            dtype=TYPE_NUMBERS[type_name],
            shape=shape_proto(shape),
            shard_id=shard,
            size=len(data),
            crc32c=_checksum(summed),
        ).SerializeToString(deterministic=True)
    table = bytearray()
    data_handle = _add_block(table, rows)
    handles = _add_block(table, {}) + _add_block(table, {b"\xff": data_handle})
    table += handles.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)
    (folder / "variables/variables.index").write_bytes(table)
    return folder


def _checksum(data):
    crc = google_crc32c.value(data)
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) % 2**32


def _add_block(table, rows):
    block = b"".join(
        b"\0" + write_varint(len(key)) + write_varint(len(value)) + key + value
        for key, value in rows.items()
    )
    block += struct.pack("<II", 0, 1)
    handle = write_varint(len(table)) + write_varint(len(block))
    table += block + b"\0" + struct.pack("<I", _checksum(block + b"\0"))
    return handle
