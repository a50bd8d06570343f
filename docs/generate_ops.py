"""Writes the tables of ops.md from the code: `python docs/generate_ops.py`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path

import attrs
import numpy as np

import canon
from canon.dialects import onnx
from canon.dialects import tensorflow as tf

PAGE = Path(__file__).with_name("ops.md")
MARK = "<!-- generate_ops.py writes everything below this line. -->\n"
Kind = type[canon.Op]


def _summary(documented: object) -> str:
    """The first paragraph of a docstring, as Markdown for a cell."""
    text = " ".join((inspect.getdoc(documented) or "").split("\n\n")[0].split())
    return text.translate({ord(mark): f"\\{mark}" for mark in "|*"})


def _signature(kind: Kind) -> str:
    operands = [*kind.operand_names, *["..."] * kind.variadic]
    return f"`{kind.__name__}({', '.join(operands)})`"


def _attributes(kind: Kind) -> str:
    def spelled(field: attrs.Attribute[object]) -> str:
        if field.default is attrs.NOTHING:
            return f"`{field.name}`"
        default = field.default if isinstance(field.default, np.dtype) else repr(field.default)
        return f"`{field.name}={default}`"

    return ", ".join(map(spelled, attrs.fields(kind)))


def _kinds(module: object) -> list[Kind]:
    """The built-in ops that `module` lists, in the order of their names."""
    members = [member for _, member in inspect.getmembers(module, inspect.isclass)]
    kinds = [kind for kind in members if issubclass(kind, canon.Op) and not kind.abstract]
    return [kind for kind in kinds if kind.__module__.startswith("canon.")]


def _tables(kinds: Iterable[Kind], title: str, cell: Callable[[Kind], str]) -> list[str]:
    """A table for the ops of each file, whose last column is `title`."""
    families: dict[str, list[Kind]] = {}
    for kind in kinds:
        families.setdefault(kind.__module__, []).append(kind)
    lines = []
    for module, members in sorted(families.items()):
        family = "ends and constants" if module == "canon.ir.op" else module.split("._")[-1]
        lines += ["", f"### {family.capitalize()}", ""]
        lines += [f"| Op | Attributes | {title} |", "|---|---|---|"]
        lines += [f"| {_signature(k)} | {_attributes(k)} | {cell(k)} |" for k in members]
    return lines


def page() -> str:
    """The page as it should be."""
    canonical, source = _kinds(canon.ops), _kinds(tf)
    rules = canon.standard_pipeline().without("carry_onnx").rules

    def lowered_by(kind: Kind) -> str:
        return ", ".join(f"`{rule.name}`" for rule in rules if issubclass(kind, rule._roots))

    lowered = [kind for kind in _kinds(onnx) if lowered_by(kind)]

    lines = [
        f"\n## The {len(canonical)} canonical ops",
        *_tables(canonical, "Meaning", _summary),
        f"\n## The {len(source)} TensorFlow ops",
        *_tables(source, "Rules", lowered_by),
        "\n## ONNX ops\n",
        f"These {len(lowered)} have lowerings. Any other is [carried](onnx-input.md).\n",
        "| Op | Rules |\n|---|---|",
        *(f"| `{kind.__name__}` | {lowered_by(kind)} |" for kind in lowered),
    ]
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
