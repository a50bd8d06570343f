"""What the reader knows of TensorFlow's files, against the installed TensorFlow.

Run this file as a script to write canon/formats/tensorflow/signatures.txt again.
"""

import re

import pytest
import tensorflow as tf
from google.protobuf import descriptor_pool
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session

from canon.formats.tensorflow import schema, signatures
from canon.formats.tensorflow.variables import is_write
from canon.ir.dtype import as_dtype

NESTED = {
    "Dim": "TensorShapeProto.Dim",
    "ListValue": "AttrValue.ListValue",
    "ArgDef": "OpDef.ArgDef",
    "MetaInfoDef": "MetaGraphDef.MetaInfoDef",
    "NodeList": "CollectionDef.NodeList",
    "Extent": "TensorSliceProto.Extent",
    "StructuredList": "ListValue",
    "TrackableObject": "TrackableObjectGraph.TrackableObject",
    "ObjectReference": "TrackableObjectGraph.TrackableObject.ObjectReference",
    "SerializedTensor": "TrackableObjectGraph.TrackableObject.SerializedTensor",
    "SlotVariableReference": "TrackableObjectGraph.TrackableObject.SlotVariableReference",
}
HEADER = "# The types of TensorFlow's ops, as tests/tensorflow/test_schema.py writes them.\n"


def op_defs():
    data = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    return [op for op in op_def_pb2.OpList.FromString(data).op if not op.name.startswith("_")]


def signature(op):
    defaults = {a.name: a.default_value.type for a in op.attr if a.default_value.type}

    def spelt(arg):
        if arg.type_list_attr:
            return f"*{arg.type_list_attr}"
        text = arg.type_attr or schema.type_name(arg.type)
        if arg.type_attr in defaults:
            text += f"={schema.type_name(defaults[arg.type_attr])}"
        return f"{arg.number_attr}*{text}" if arg.number_attr else text

    named = len(op.output_arg) > 1
    results = [f"{arg.name}:{spelt(arg)}" if named else spelt(arg) for arg in op.output_arg]
    return " ".join([*map(spelt, op.input_arg), "->", *results])


def signature_table():
    groups = {}
    for op in sorted(op_defs(), key=lambda op: op.name):
        groups.setdefault(signature(op), []).append(op.name)
    return HEADER + "".join(f"{' '.join(ops)}: {text}\n" for text, ops in groups.items())


def test_the_signature_table_is_tensorflows():
    assert signatures.TABLE.read_text() == signature_table()


@pytest.mark.parametrize("name", schema.MESSAGES)
def test_every_field_has_tensorflows_number_and_type(name):
    from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2  # noqa: F401

    def form(field):
        nested = field.message_type and field.message_type.name
        nested = nested and NESTED.get(nested, nested).rpartition(".")[2]
        # An enum and an int32 are one on the wire; the header that has one is never text.
        kind = field.TYPE_INT32 if field.name == "endianness" else field.type
        return field.number, kind, field.is_repeated, nested

    theirs = descriptor_pool.Default().FindMessageTypeByName(f"tensorflow.{NESTED.get(name, name)}")
    for field in schema.MESSAGES[name].DESCRIPTOR.fields:
        if field.name == "canon_span":
            assert field.number not in theirs.fields_by_number
        else:
            assert form(field) == form(theirs.fields_by_name[field.name])


def test_every_data_type_is_known_by_its_name_and_number():
    ours = schema.AttrValue.DESCRIPTOR.fields_by_name["type"].enum_type
    assert {v.name: v.number for v in ours.values} == dict(types_pb2.DataType.items())
    for name in schema.REAL_TYPES:
        dtype = as_dtype(name)
        assert schema.type_name(tf.as_dtype(dtype).as_datatype_enum) == name


def test_every_op_that_takes_a_variable_is_a_known_read_or_a_write():
    def takes_variable(op):
        first = op.input_arg[0] if op.input_arg else None
        by_reference = first and first.is_ref and first.type != types_pb2.DT_STRING
        by_handle = first and first.type == types_pb2.DT_RESOURCE
        return by_reference or (by_handle and first.name in ("var", "ref", "resource"))

    others = [op.name for op in op_defs() if takes_variable(op) and not is_write(op.name)]
    # Ops that read, pass a reference on, take another kind of resource, or are TensorFlow's tests.
    harmless = r"Read|Gather|Initialized|Ref|CopyOnRead|Iterator|Queue|Resource(Using|Create)Op"
    assert "ReadVariableOp" in others
    assert [name for name in others if not re.search(harmless, name)] == []


if __name__ == "__main__":
    signatures.TABLE.write_text(signature_table())
