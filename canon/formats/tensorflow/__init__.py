"""Reads TensorFlow's GraphDef and SavedModel files, without TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import require
from ...ir import Graph, Input, Value, const, placeholder
from .build import Builder
from .library import Library
from .parse import parse
from .schema import type_name
from .source import GIVEN, NodeDef, main_graph, parse_ref, ref_name
from .tensors import Tensors, to_dtype, to_shape


def read(
    path: Path,
    inputs: Mapping[str, Sequence[int | str | None] | None],
    outputs: Sequence[str] | None,
    constants: Mapping[str, Any],
    signature: str | None,
    tags: Sequence[str] | None,
) -> Graph:
    graph_def, data = parse(path, "GraphDef")
    require(graph_def.node, f"{path} has no nodes")
    main, library = main_graph(graph_def), Library(graph_def.library)
    if outputs is None:
        used = {n for node in main.nodes.values() for n in [*dict(node.inputs), *node.controls]}
        outputs = [n.name for n in main.nodes.values() if n.name not in used and n.inputs]
    main.results = [parse_ref(name) for name in outputs]

    def leaf(name: str, attr: Any) -> Value:
        dtype = to_dtype(type_name(attr["dtype"].type))
        if name in constants:
            return const(constants[name], dtype)
        shape = to_shape(attr["shape"].shape) if "shape" in attr else None
        if shape is None or (not shape and graph_def.versions.producer < 22):
            return placeholder(name, dtype, inputs.get(name))
        return placeholder(name, dtype, inputs.get(name, [n if n >= 0 else None for n in shape]))

    for node in list(main.nodes.values()):
        if node.op == "Placeholder":
            attr = {"value": partial(leaf, node.name, node.attr)}
            main.nodes[node.name] = NodeDef(node.name, GIVEN, attr=attr)
    library.inline(main)
    # Here `main` and `library` are in hand, cut and inlined, and nothing is built yet.
    built: dict[str, Sequence[Value]] = {}
    results = Builder(library, Tensors(data)).values(main, main.results, built)
    fed = [built[n][0] for n in sorted(built) if built[n] and type(built[n][0].op) is Input]
    return Graph(fed, dict(zip(map(ref_name, main.results), results, strict=True)))
