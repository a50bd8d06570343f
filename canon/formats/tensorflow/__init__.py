"""Reads TensorFlow's GraphDef and SavedModel files, without TensorFlow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ...errors import CanonError, require
from ...ir import Graph, Input, Value
from ..binding import Request
from . import saved_model
from .build import Builder
from .ends import Ends
from .frames import structure
from .library import Library
from .locate import locate
from .parse import read_message
from .saved_model.trace_call import Call
from .saved_model.traces import Trace
from .saved_model.variables import SavedVariables
from .sinks import natural_order, sinks
from .source import Function, NodeDef, main_graph, ref_name
from .tables import TABLES, Tables
from .tensors import Tensors
from .variables import refuse_writes


def read(path: Path, request: Request) -> Graph:
    outputs, constants = request.outputs, request.constants
    file, kind = locate(path)
    message, data = read_message(file, kind)
    kind = message.DESCRIPTOR.name
    try:
        meta = (
            saved_model.choose_meta_graph(message, request.tags) if kind == "SavedModel" else None
        )
        graph_def = meta.graph_def if meta else message
        require(graph_def.node, f"it has no nodes, so it is not a TensorFlow {kind}")
        main, library, tensors = main_graph(graph_def), Library(graph_def.library), Tensors(data)
        variable: Callable[[NodeDef], Value]
        if meta:
            saved = SavedVariables(file.parent, meta, main, library)
            chosen = saved_model.choose_signature(meta, main, request.signature, outputs, constants)
            variable, tables = saved.value, saved.tables()
            if isinstance(chosen, Trace):
                constants = {k: v for k, v in constants.items() if k not in chosen.settings}
                call = Call(chosen, main, library)
                main, chosen = call.graph, call.signature
                variable = partial(saved.captured_value, call.variables)
        else:
            request.require_no_signature()
            chosen, variable, tables = None, _without_value, _tables_of(main)
        builder = Builder(library, tensors, tables)

        ends = Ends(main, library, graph_def.versions.producer, chosen)
        if outputs is not None:
            named = ends.outputs(outputs)
        elif chosen:
            named = ends.outputs(sorted(chosen.outputs, key=natural_order))
        else:
            named = {ref_name(ref): ref for ref in sinks(main, library, builder.result_count)}
        main.results = list(named.values())
        ends.cut(request.inputs, constants, variable)
        library.inline(main)
        refuse_writes(main, library, tensors)
        defaults = {n.name for n in main.nodes.values() if n.op == "PlaceholderWithDefault"}
        frozen = defaults and defaults & main.needed().keys()
        structure(main, library)
        built: dict[str, Sequence[Value]] = {}
        results = builder.values(main, main.results, built)
        fed = [values[0] for values in built.values() if values and type(values[0].op) is Input]
        fed.sort(key=lambda value: natural_order(value.node.name or ""))
        graph = Graph(fed, dict(zip(named, results, strict=True)))
        graph._frozen = tuple(sorted(frozen, key=natural_order))
        return graph
    except CanonError as error:
        raise CanonError(f"{path}: {error}") from None


def _tables_of(graph: Function) -> Tables:
    """A GraphDef names no init op, so any node may be the one that fills a table."""
    if any(node.op in TABLES for node in graph.nodes.values()):
        graph = graph.copy()  # The user's cuts do not apply to loading.
    return Tables(graph, graph.nodes.values)


def _without_value(variable: NodeDef) -> Value:
    raise CanonError(
        "a GraphDef holds no values for its variables; freeze it, give the SavedModel, "
        f"or bind it with --const {variable.name}=VALUE"
    )
