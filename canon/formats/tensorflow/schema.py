"""The part of TensorFlow's protobuf schema that canon reads, built without protoc."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from ...ir.dtype import DTYPES

# In the order of their numbers. The text parser refuses an enum name that it does not know.
_DATA_TYPES = """
    INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32
    BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2
    FLOAT8_E4M3FN FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2
    FLOAT4_E2M1FN
"""
_REFERENCE = 100

# A field is `name:type=number`. `*` marks a list, `%` a map from strings, `|` a member of a oneof.
_MESSAGES = {
    "Dim": "size:int64=1",
    "TensorShapeProto": "dim:*Dim=2 unknown_rank:bool=3",
    "TensorProto": """
        dtype:DataType=1 tensor_shape:TensorShapeProto=2 tensor_content:bytes=4 float_val:*float=5
        double_val:*double=6 int_val:*int32=7 string_val:*bytes=8 int64_val:*int64=10
        scomplex_val:*float=9 dcomplex_val:*double=12
        bool_val:*bool=11 half_val:*int32=13 uint32_val:*uint32=16 uint64_val:*uint64=17
        canon_span:*uint64=18999""",
    "ListValue": """
        s:*bytes=2 i:*int64=3 f:*float=4 b:*bool=5 type:*DataType=6 shape:*TensorShapeProto=7
        tensor:*TensorProto=8 func:*NameAttrList=9""",
    "AttrValue": """
        list:|ListValue=1 s:|bytes=2 i:|int64=3 f:|float=4 b:|bool=5 type:|DataType=6
        shape:|TensorShapeProto=7 tensor:|TensorProto=8 placeholder:|string=9
        func:|NameAttrList=10""",
    "NameAttrList": "name:string=1 attr:%AttrValue=2",
    "NodeDef": "name:string=1 op:string=2 input:*string=3 attr:%AttrValue=5",
    "ArgDef": "name:string=1 type:DataType=3 number_attr:string=5 type_list_attr:string=6",
    "OpDef": "name:string=1 input_arg:*ArgDef=2 output_arg:*ArgDef=3",
    "FunctionDef": "signature:OpDef=1 node_def:*NodeDef=3 ret:%string=4 control_ret:%string=6",
    "FunctionDefLibrary": "function:*FunctionDef=1",
    "VersionDef": "producer:int32=1",
    "GraphDef": "node:*NodeDef=1 library:FunctionDefLibrary=2 versions:VersionDef=4",
    "MetaInfoDef": "tags:*string=4",
    "SaverDef": "restore_op_name:string=3",
    "TensorInfo": "name:string=1 dtype:DataType=2 tensor_shape:TensorShapeProto=3",
    "SignatureDef": "inputs:%TensorInfo=1 outputs:%TensorInfo=2",
    "NodeList": "value:*string=1",
    "CollectionDef": "node_list:NodeList=1",
    "MetaGraphDef": """
        meta_info_def:MetaInfoDef=1 graph_def:GraphDef=2 saver_def:SaverDef=3
        collection_def:%CollectionDef=4 signature_def:%SignatureDef=5
        object_graph_def:SavedObjectGraph=7""",
    "SavedModel": "saved_model_schema_version:int64=1 meta_graphs:*MetaGraphDef=2",
    "SavedObjectGraph": "nodes:*SavedObject=1 concrete_functions:%SavedConcreteFunction=2",
    "SavedObject": """
        children:*ObjectReference=1 slot_variables:*SlotVariableReference=3 asset:|SavedAsset=5
        function:|SavedFunction=6 variable:|SavedVariable=7
        bare_concrete_function:|SavedBareConcreteFunction=8 constant:|SavedConstant=9
        resource:|SavedResource=10""",
    "ObjectReference": "node_id:int32=1 local_name:string=2",
    "SlotVariableReference": """
        original_variable_node_id:int32=1 slot_name:string=2 slot_variable_node_id:int32=3""",
    "SavedAsset": "",
    "SavedResource": "",
    "SavedConstant": "operation:string=1",
    "SavedVariable": "dtype:DataType=1 shape:TensorShapeProto=2 name:string=6",
    "SavedFunction": "concrete_functions:*string=1 function_spec:FunctionSpec=2",
    "SavedBareConcreteFunction": """
        concrete_function_name:string=1 argument_keywords:*string=2 function_spec:FunctionSpec=4""",
    "SavedConcreteFunction": """
        bound_inputs:*int32=2 canonicalized_input_signature:StructuredValue=3
        output_signature:StructuredValue=4""",
    "FunctionSpec": """
        fullargspec:StructuredValue=1 is_method:bool=2 input_signature:StructuredValue=5""",
    "StructuredValue": """
        none_value:|NoneValue=1 float64_value:|double=11 int64_value:|sint64=12
        string_value:|string=13 bool_value:|bool=14 tensor_spec_value:|TensorSpecProto=33
        bounded_tensor_spec_value:|BoundedTensorSpecProto=35 list_value:|StructuredList=51
        tuple_value:|TupleValue=52 dict_value:|DictValue=53
        named_tuple_value:|NamedTupleValue=54""",
    "NoneValue": "",
    "TensorSpecProto": "name:string=1 shape:TensorShapeProto=2 dtype:DataType=3",
    "BoundedTensorSpecProto": "name:string=1 shape:TensorShapeProto=2 dtype:DataType=3",
    "StructuredList": "values:*StructuredValue=1",
    "TupleValue": "values:*StructuredValue=1",
    "DictValue": "fields:%StructuredValue=1",
    "PairValue": "key:string=1 value:StructuredValue=2",
    "NamedTupleValue": "values:*PairValue=2",
    "TrackableObjectGraph": "nodes:*TrackableObject=1",
    "TrackableObject": """
        children:*ObjectReference=1 attributes:*SerializedTensor=2
        slot_variables:*SlotVariableReference=3""",
    "SerializedTensor": "name:string=1 checkpoint_key:string=3",
    "BundleHeaderProto": "num_shards:int32=1 endianness:int32=2",
    "Extent": "start:int64=1 length:|int64=2",
    "TensorSliceProto": "extent:*Extent=1",
    "BundleEntryProto": """
        dtype:DataType=1 shape:TensorShapeProto=2 shard_id:int32=3 offset:int64=4 size:int64=5
        crc32c:fixed32=6 slices:*TensorSliceProto=7""",
}


def _add_field(message: Any, name: str, kind: str, number: int) -> None:
    mark = kind[0] if kind[0] in "*%|" else ""
    kind = kind.removeprefix(mark)
    field = message.field.add(name=name, number=number)
    field.label = field.LABEL_REPEATED if mark in ("*", "%") else field.LABEL_OPTIONAL
    if mark == "|":
        if not message.oneof_decl:
            message.oneof_decl.add(name="value")
        field.oneof_index = 0
    if mark == "%":
        entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        _add_field(entry, "key", "string", 1)
        _add_field(entry, "value", kind, 2)
        kind = f"{message.name}.{entry.name}"
    if kind.islower():
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type = field.TYPE_ENUM if kind == "DataType" else field.TYPE_MESSAGE
        field.type_name = f".{kind}"


def _build() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="canon.proto", syntax="proto3")
    values = file.enum_type.add(name="DataType").value
    for number, name in enumerate(_DATA_TYPES.split()):
        values.add(name=f"DT_{name}", number=number)
        if number:
            values.add(name=f"DT_{name}_REF", number=number + _REFERENCE)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field in fields.split():
            label, kind, digits = field.replace("=", ":").split(":")
            _add_field(message, label, kind, int(digits))
    # A pool of our own, so that TensorFlow can be imported beside canon.
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {n: message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in _MESSAGES}


MESSAGES = _build()
AttrValue, GraphDef, SavedModel = (MESSAGES[n] for n in ("AttrValue", "GraphDef", "SavedModel"))

_RENAMED = {"FLOAT": "float32", "DOUBLE": "float64", "HALF": "float16"}
_NAMES = [_RENAMED.get(name, name.lower()) for name in _DATA_TYPES.split()]
TYPE_NUMBERS = {name: number for number, name in enumerate(_NAMES)}
REAL_TYPES = frozenset(["bfloat16", *(dtype.name for dtype in DTYPES)])
"""The names of the types that canon computes with."""
COMPLEX_PARTS = {"complex64": "float32", "complex128": "float64"}
"""The type of the two parts of each complex type."""


def type_name(number: int) -> str:
    """A DataType by numpy's name for it. A reference has the type of what it refers to."""
    plain = number - _REFERENCE if number > _REFERENCE else number
    return _NAMES[plain] if 0 <= plain < len(_NAMES) else f"DataType {number}"
