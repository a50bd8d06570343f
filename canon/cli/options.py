"""The flags that several commands share: how to read a model, and which rules to run."""

from __future__ import annotations

import argparse
import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..errors import CanonError
from ..formats import load
from ..formats.registry import FORMATS
from ..ir import Graph
from ..rewrite import Pipeline
from ..rewrite.engine.discovery import contributes, load_module, pipeline_for
from . import terminal
from .arrays import read_array
from .watching import busy

T = TypeVar("T")
MODEL_HELP = "an ONNX file, a GraphDef (.pb, .pbtxt), a SavedModel folder, or a .canon file"


def add_model(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add a positional argument for each of `names` (by default, "model"), and their flags."""
    for name in names or ("model",):
        parser.add_argument(name, metavar=name.upper(), help=MODEL_HELP)
    group = parser.add_argument_group("reading the model")
    _repeated(
        group, "--input", "NAME=SHAPE", type=_shape,
        help="give an input its shape, or cut the graph at a tensor: ids=batch,128. A size is a "
        "number, a name or ?; sizes with one name are equal",
    )  # fmt: skip
    _repeated(
        group, "--const", "NAME=VALUE", type=_constant,
        help="bind an input to a value: training=false, k=[0,1], table=table.npy",
    )  # fmt: skip
    _repeated(group, "--output", "NAME", help="a tensor to keep (default: the graph's sinks)")
    group.add_argument("--signature", metavar="KEY", help="the signature of a SavedModel")
    group.add_argument("--tags", metavar="A,B", type=_tags, help="the tags of a SavedModel")
    add_load(group)


def add_load(parser: argparse._ActionsContainer) -> None:
    _repeated(
        parser, "--load", "RULES.py",
        help="add the ops, rules, passes and targets of a Python file, folder or module",
    )  # fmt: skip


def add_target(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--target", metavar="NAME", help="the pipeline to run (`canon list targets` has the names)"
    )
    _repeated(parser, "--option", "NAME=VALUE", type=_option, help="set an option of the target")


def add_pipeline(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the flags that choose rules, and return their group."""
    group = parser.add_argument_group("choosing rules (`canon list rules` has the names)")
    add_target(group)
    for flag, text in (("--only", "run just"), ("--disable", "leave out")):
        group.add_argument(
            flag, metavar="A,B", type=names_in, action="extend", default=[],
            help=f"{text} these phases, passes and rules",
        )  # fmt: skip
    group.add_argument(
        "--exact", action="store_true", help="leave out the optional rules that may move rounding"
    )
    for name, text in (
        ("layers", "find attention, recurrent layers and the like, each as one op"),
        ("decompose", "write Softmax, LayerNorm, Gelu and whole layers as their parts"),
        ("explicit-broadcasts", "give the operands of each elementwise op the shape of its result"),
    ):
        group.add_argument(
            f"--{name}", dest="optional", action="append_const", const=name.replace("-", "_"),
            default=[], help=text,
        )  # fmt: skip
    return group


def add_opset(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--opset", metavar="N", type=count, help="the ONNX opset, from 11 up")


def loaded_pipeline(arguments: argparse.Namespace) -> Pipeline:
    """The pipeline of --target, with all that --load adds."""
    modules = {source: load_module(source) for source in arguments.load}
    for source, module in modules.items():
        formats = [known for known in FORMATS.values() if known.module == module.__name__]
        if not contributes(module) and not formats:
            terminal.warn(f"{source} has no public rule, pass, pipeline or op; is @rule missing?")
    return pipeline_for(arguments.target, _once("--option", arguments.option), *modules.values())


def pipeline(arguments: argparse.Namespace) -> Pipeline:
    """The pipeline that the flags of `add_pipeline` and --load ask for."""
    whole = loaded_pipeline(arguments)
    whole.enable(*arguments.optional)._check(arguments.disable)
    result = whole.only(*arguments.only) if arguments.only else whole
    result = (result.exact() if arguments.exact else result).enable(*arguments.optional)
    return result._without(arguments.disable)  # --only may have left some of them out already.


def model(arguments: argparse.Namespace, name: str = "model") -> Graph:
    """Read the model of the positional argument `name`, as the flags of `add_model` ask."""
    for source in arguments.load:  # The reader must know the ops that they define.
        load_module(source)
    with busy("reading"):
        return load(
            getattr(arguments, name),
            inputs=_once("--input", arguments.input),
            outputs=arguments.output or None,
            constants=_once("--const", arguments.const),
            signature=arguments.signature,
            tags=arguments.tags,
        )


def frozen_defaults(names: Sequence[str]) -> str:
    """What to tell of the optional inputs that the reader replaced with their defaults."""
    return f"the default of {', '.join(map(repr, names))}; --input NAME keeps one as an input"


def count(text: str) -> int:
    """The type of a flag that takes a whole number."""
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def names_in(text: str) -> list[str]:
    """The type of a flag that takes names with commas between them."""
    names = text.replace(",", " ").split()
    if not names:
        raise argparse.ArgumentTypeError("expected at least one name")
    return names


def _tags(text: str) -> list[str]:
    return names_in(text) if text.strip() else []  # A graph may have been saved with no tags.


def _repeated(parser: argparse._ActionsContainer, flag: str, metavar: str, **more: Any) -> None:
    more["help"] += " (may be repeated)"
    parser.add_argument(flag, metavar=metavar, action="append", default=[], **more)


def _once(flag: str, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, value in pairs:
        if name in found:
            raise CanonError(f"{flag} names {name!r} twice")
        found[name] = value
    return found


def _option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip().replace("-", "_"), value.strip()


def _shape(text: str) -> tuple[str, list[int | str | None] | None]:
    name, equals, sizes = text.rpartition("=")
    if not equals:
        return text, None
    shape: list[int | str | None] = []
    listed = sizes.strip().strip("[]()").strip().removesuffix(",")
    for size in map(str.strip, listed.split(",") if listed else ()):
        if size in ("?", "-1", "None"):
            shape.append(None)
        elif size.isidentifier():
            shape.append(size)
        elif re.fullmatch(r"[0-9]{1,10}", size):
            shape.append(int(size))
        else:
            raise argparse.ArgumentTypeError(
                f"{size!r} in {text!r} is not a size; write a number, a name or ?: x=batch,128"
            )
    return name, shape


def _constant(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if equals and value.lower().endswith(".npy"):
        return name, read_array(value)
    words = {"true": "True", "false": "False", "inf": "1e999"}
    try:
        spelt = re.sub("|".join(words), lambda match: words[match[0]], value.lower())
        literal = np.nan if spelt == "nan" else ast.literal_eval(spelt)
        if np.asarray(literal).dtype.kind in "biuf":
            return name, literal
    except (ValueError, SyntaxError, TypeError, RecursionError):
        pass
    raise argparse.ArgumentTypeError(
        f"cannot read {text!r}; write NAME= and then a number, true, false, a list or a .npy file"
    )
