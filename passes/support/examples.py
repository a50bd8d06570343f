"""Small graphs for the checker, for the rules whose matches it cannot find by chance."""

from __future__ import annotations

from collections.abc import Callable

from canon import Graph, Value, placeholder

Example = Callable[[], Graph]


def example(
    function: Callable[..., Value], *shapes: list[int | str], dtype: str = "float32"
) -> Example:
    """The graph of `function` on inputs of `shapes`. Only a check pays for building it."""

    def build() -> Graph:
        inputs = [placeholder(f"x{k}", dtype, shape) for k, shape in enumerate(shapes)]
        return Graph(inputs, {"out": function(*inputs)})

    return build
