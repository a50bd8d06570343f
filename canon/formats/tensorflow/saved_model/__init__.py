"""The choices within a SavedModel: a meta graph, and a signature or a traced function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ....errors import CanonError, require
from ..source import Function, parse_ref
from .objects import ObjectGraph
from .traces import TRACE_AND_SAVE, Trace, TracedFunctions, listing


def choose_meta_graph(model: Any, tags: Sequence[str] | None) -> Any:
    graphs = list(model.meta_graphs)
    require(graphs, "it holds no graph")
    if not tags and len(graphs) == 1:
        return graphs[0]
    untagged = [graph for graph in graphs if not graph.meta_info_def.tags]
    if tags is not None and not tags and untagged:
        return untagged[0]
    wanted = [tags] if isinstance(tags, str) else tags or ["serve"]
    for graph in graphs:
        if set(graph.meta_info_def.tags) == set(wanted):
            return graph
    known = " or ".join(repr(",".join(sorted(graph.meta_info_def.tags))) for graph in graphs)
    raise CanonError(f"no graph has the tags {','.join(wanted)!r}; choose {known} with --tags")


def choose_signature(
    meta: Any,
    main: Function,
    name: str | None,
    outputs: Sequence[str] | None,
    constants: Mapping[str, Any],
) -> Any:
    """A SignatureDef or a Trace; or None, to read the main graph as if it were a GraphDef."""
    known = {k: v for k, v in sorted(meta.signature_def.items()) if not k.startswith("__saved_")}
    has_objects = meta.HasField("object_graph_def")
    if name is None:
        if len(known) == 1 or "serving_default" in known:
            return known.get("serving_default", next(iter(known.values())))
        if not known:
            # In TensorFlow 2, such a main graph only saves and restores: its sinks are the weights.
            return _default_trace(meta, main, outputs, constants) if has_objects else None
        keys = {key for signature in known.values() for key in signature.outputs}
        if outputs and keys.isdisjoint(parse_ref(output)[0] for output in outputs):
            return None
    if name in known:
        return known[name]
    choices = [repr(key) for key in known]
    if name is not None and has_objects:
        functions = TracedFunctions(ObjectGraph(meta.object_graph_def))
        if trace := functions.choose(name, constants):
            return trace
        if functions.traces:
            choices.append(listing(functions.traces))
    fault = "there is no default signature" if name is None else f"there is no signature {name!r}"
    require(choices, f"{fault}, nor any")
    raise CanonError(f"{fault}; choose {' or '.join(choices)} with --signature")


def _default_trace(
    meta: Any, main: Function, outputs: Sequence[str] | None, constants: Mapping[str, Any]
) -> Trace | None:
    """The trace for a model with no signature, unless `outputs` are nodes of the main graph."""
    functions = TracedFunctions(ObjectGraph(meta.object_graph_def))
    names = {parse_ref(output)[0] for output in outputs or ()}
    if names and names <= main.nodes.keys():
        keys = {key for trace in functions.traces for key, _ in trace.outputs}
        if keys.isdisjoint(names):
            return None
    if (name := functions.default()) is not None:
        return functions.choose(name, constants)
    require(
        functions.traces,
        f"it has no signature and no traced function, so it computes nothing; {TRACE_AND_SAVE}",
    )
    raise CanonError(
        "it has no signature and no default function; "
        f"choose {listing(functions.traces)} with --signature"
    )
