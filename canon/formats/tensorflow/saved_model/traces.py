"""The `tf.function`s of a SavedModel, and the choice of one trace to stand for a signature.

A trace, or concrete function, is the graph that a function has for one set of arguments: a dtype
and a shape for each tensor, and the very value of each Python argument, such as `training=False`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....errors import CanonError, require
from ..schema import type_name
from ..tensors import to_shape
from .objects import ObjectGraph

_LISTED = 12
TRACE_AND_SAVE = (
    "give a @tf.function an input_signature, or call it once, before tf.saved_model.save; "
    "for Keras, use model.export(FOLDER)"
)


class Spec(NamedTuple):
    """A tensor among the arguments or the results. Its dtype and shape are protobuf's."""

    name: str
    dtype: int
    shape: Any

    def __repr__(self) -> str:
        shape = to_shape(self.shape)
        sizes = ["..."] if shape is None else ["?" if size < 0 else str(size) for size in shape]
        return f"{type_name(self.dtype)}[{', '.join(sizes)}]"


class _Other:
    """A value that canon does not read, such as a ragged tensor. It equals no other."""

    def __repr__(self) -> str:
        return "..."


def _decode(value: Any) -> Any:
    """A StructuredValue as lists and dicts, in the order in which TensorFlow flattens them."""
    kind = value.WhichOneof("value")
    if kind is None:
        return _Other()
    content = getattr(value, kind)
    match kind:
        case "none_value":
            return None
        case "tensor_spec_value" | "bounded_tensor_spec_value":
            return Spec(content.name, content.dtype, content.shape)
        case "list_value" | "tuple_value":
            return [_decode(item) for item in content.values]
        case "dict_value":
            return {key: _decode(content.fields[key]) for key in sorted(content.fields)}
        case "named_tuple_value":
            return {pair.key: _decode(pair.value) for pair in content.values}
    return content


def _tensors(value: Any, path: str) -> Iterator[tuple[str, Spec]]:
    """Each tensor within `value`, named by the keys and the positions that lead to it."""
    if isinstance(value, Spec):
        yield path, value
    elif isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tensors(item, f"{path}_{key}" if path else str(key))


def _spec_name(path: str) -> str:
    """What TensorFlow makes of a path when it names a spec."""
    name = re.sub(r"\W", "_", path.lower())
    return name if name[:1].isalpha() else f"tensor_{name}"


class Trace:
    """`name` is what --signature calls it, and `function` is its name in the library."""

    def __init__(self, name: str, function: str, objects: ObjectGraph, owner: int) -> None:
        self.name, self.function, self.objects, self.owner = name, function, objects, owner

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments.items())
        return f"{self.name!r} ({arguments:.200})"

    @property
    def inputs(self) -> list[tuple[str, Spec]]:
        """The tensor arguments in order, with a signature's names for them, which may repeat."""
        tensors = [
            (argument, path, spec)
            for argument, value in self._arguments.items()
            for path, spec in _tensors(value, argument)
        ]
        keywords = self.objects.keywords.get(self.function, ())
        bare = self.objects.kind(self.owner) == "bare_concrete_function"
        declared = _decode(self._spec.input_signature) is not None
        if (bare or declared) and len(keywords) == len(tensors):
            return [(name, spec) for name, (_, _, spec) in zip(keywords, tensors, strict=True)]
        # Saving traces any other function again, and names each unnamed tensor by its path.
        return [
            (argument if spec.name in ("", _spec_name(path)) else spec.name, spec)
            for argument, path, spec in tensors
        ]

    @property
    def outputs(self) -> list[tuple[str, Spec]]:
        """The results in order, with the names that a signature would give them."""
        results = _decode(self.objects.trace(self.function).output_signature)
        if isinstance(results, dict):
            return list(_tensors(results, ""))
        return list(_tensors(results if isinstance(results, list) else [results], "output"))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The Python arguments, whose values are built into the trace."""
        return {k: value for k, value in self._arguments.items() if not any(_tensors(value, k))}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        values = self._declared("defaults", list)
        last = zip(self._declared("args", list)[::-1], values[::-1], strict=False)
        return {**{str(k): value for k, value in last}, **self._declared("kwonlydefaults", dict)}

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        match _decode(self.objects.trace(self.function).canonicalized_input_signature):
            case [list(positional), dict(keywords)]:
                names = self._declared("args", list)[1 if self._spec.is_method else 0 :]
                rest = self._declared("varargs", str) or "args"
                names += [f"{rest}_{k}" for k in range(len(positional) - len(names))]
                return dict(zip(map(str, names), positional, strict=False)) | keywords
        return {}

    @property
    def _spec(self) -> Any:
        saved = self.objects[self.owner]
        described = saved.function if saved.HasField("function") else saved.bare_concrete_function
        return described.function_spec

    def _declared(self, field: str, kind: type) -> Any:
        """A field of Python's FullArgSpec for the function; empty if it has none."""
        fields = _decode(self._spec.fullargspec)
        value = fields.get(field) if isinstance(fields, dict) else None
        return value if isinstance(value, kind) else kind()


class TracedFunctions:
    """A function is named by its attributes, as `encoder.__call__`, and a trace `f.trace_1`."""

    def __init__(self, objects: ObjectGraph) -> None:
        self._functions: dict[str, list[Trace]] = {}
        self._of_root: list[str] = []
        for path, owner in objects.functions().items():
            name, traces = ".".join(path), objects.traces(owner)
            self._functions[name] = [
                Trace(f"{name}.trace_{k}" if len(traces) > 1 else name, trace, objects, owner)
                for k, trace in enumerate(traces)
            ]
            if len(path) == 1:
                self._of_root.append(name)
        self.traces = [trace for traces in self._functions.values() for trace in traces]

    def default(self) -> str | None:
        """`__call__`, or the only function that gives results. The root's hide all others."""
        if "__call__" in self._of_root:
            return "__call__"
        useful = {
            trace.owner: name  # One function may have several names.
            for name in self._of_root or self._functions
            for trace in self._functions[name]
            if trace.outputs
        }
        return next(iter(useful.values())) if len(useful) == 1 else None

    def choose(self, name: str, constants: Mapping[str, Any]) -> Trace | None:
        """The trace called `name`, or the one of that function which suits `constants`."""
        traces = self._functions.get(name) or [t for t in self.traces if t.name == name]
        if not traces:
            others = f"; or choose {listing(self.traces)} with --signature" if self.traces else ""
            untraced = f"the function {name!r} was never traced, so it has no graph"
            require(name not in self._functions, f"{untraced}; {TRACE_AND_SAVE}{others}")
            return None
        for key, value in constants.items():
            if any(key in trace.settings for trace in traces):
                suited = _with_setting(traces, key, np.asarray(value, object).tolist())
                if not suited:
                    raise CanonError(
                        f"{name!r} was not traced with {key}={value!r:.80}, only as "
                        f"{listing(traces)}; call it with that value before saving"
                    )
                traces = suited
        # What is left open is as in a call that leaves it out; and failing that, for inference.
        for key, value in [*traces[0].defaults.items(), ("training", False)]:
            if all(key in trace.settings for trace in traces):
                traces = _with_setting(traces, key, value) or traces
        if len(traces) > 1:
            raise CanonError(
                f"{name!r} has several traces; choose {listing(traces)} with --signature"
            )
        return traces[0]


def _with_setting(traces: Sequence[Trace], key: str, value: Any) -> list[Trace]:
    return [trace for trace in traces if key in trace.settings and trace.settings[key] == value]


def listing(traces: Sequence[Trace]) -> str:
    """The first traces with their arguments. A Keras 2 model has several for every layer."""
    shown = [str(trace) for trace in traces[:_LISTED]]
    if len(traces) > _LISTED:
        shown.append(f"one of {len(traces) - _LISTED} more")
    return " or ".join(shown)
