"""The public API is a promise. To change it on purpose, run this file: it writes api.txt again."""

import importlib
import inspect
from functools import cached_property
from pathlib import Path

import attrs
import networkx as nx

import canon
from canon.cli import COMMANDS, parser_for
from canon.rewrite.engine.causes import Cause
from canon.rewrite.engine.report import Statistics
from canon.rewrite.explain.story import Finding

SNAPSHOT = Path(__file__).with_name("api.txt")
MODULES = [
    "canon",
    "canon.ops",
    "canon.symbolic",
    "canon.text",
    "canon.testing",
    "canon.dialects.lists",
    "canon.dialects.onnx",
    "canon.dialects.tensorflow",
]
# These have no public name, but public objects hold them.
HELD = [Cause, Statistics, Finding]


def signature(function):
    """Without annotations, whose spelling is no promise."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return str(inspect.Signature(bare))


def members(kind):
    """The public members that canon's own classes give to `kind`."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("canon")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    names -= set(dir(nx.DiGraph)) - {"copy"} if kind is canon.Graph else set()
    for name in sorted(name for name in names if not name.startswith("_")):
        member = getattr(kind, name, None)
        is_method = inspect.isroutine(member) and not isinstance(member, cached_property)
        yield name + (signature(member) if is_method else "")


def op_line(kind):
    attributes = [
        f"{name}=" if default is attrs.NOTHING else f"{name}={default!r}"
        for name, (_, default) in kind._fields.items()
    ]
    families = [b.__name__ for b in kind.__mro__[1:] if b.__name__ in canon.ops.__all__]
    listed = ", ".join([*kind.operand_names, *["..."] * kind.variadic, *attributes])
    return f"({listed})" + "".join(f" < {family}" for family in families)


def describe(name, thing):
    if inspect.isclass(thing) and issubclass(thing, canon.Op) and thing is not canon.Op:
        yield name + op_line(thing)
    elif inspect.isclass(thing):
        made = inspect.isfunction(thing.__init__) and thing is not canon.Op
        yield f"class {name}{signature(thing.__init__) if made else ''}"
        yield from (f"    .{member}" for member in members(thing))
    else:
        is_function = callable(thing) and inspect.isfunction(inspect.unwrap(thing))
        yield name + (signature(thing) if is_function else "")


def listing():
    for module in map(importlib.import_module, MODULES):
        yield f"\n# {module.__name__}"
        for name in sorted(module.__all__):
            yield from describe(name, getattr(module, name))
    yield "\n# held by public objects"
    for kind in HELD:
        yield f"{kind.__name__}: {', '.join(members(kind))}"
    yield "\n# commands"
    for command in sorted(COMMANDS):
        actions = parser_for(command)._actions
        flags = sorted(flag for action in actions for flag in action.option_strings)
        positionals = [action.dest.upper() for action in actions if not action.option_strings]
        yield " ".join(["canon", command, *positionals, *flags])


def text():
    return "\n".join(listing()).lstrip() + "\n"


def test_the_public_api_is_what_was_promised():
    assert text() == SNAPSHOT.read_text("utf-8"), __doc__


def test_the_reference_names_all_of_the_main_module():
    reference = (SNAPSHOT.parents[1] / "docs" / "api.md").read_text("utf-8")
    assert [name for name in canon.__all__ if name not in reference] == []


if __name__ == "__main__":
    SNAPSHOT.write_text(text(), "utf-8")
