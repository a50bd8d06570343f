"""The base class of all ops, and the two leaves that every graph has."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import re
import sys
import warnings
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_type_hints, overload
from weakref import WeakValueDictionary

import attrs

from ..errors import CanonError, unknown_name
from .attributes import Converter, converter, identity, is_int_tuple
from .draw import Draw
from .dtype import DTYPES, Array
from .facts import ABSENT, PENDING, Facts, tracks_elements
from .tensor import Tensor

if TYPE_CHECKING:
    from .graph import Graph
    from .node import Value

OPS: dict[str, type[Op]] = {}
"""Every concrete op, by its full name.

A later class takes the place of an earlier one, as when a file is loaded again, but never that of
a built-in op.
"""

LAZY_DIALECTS: dict[str, str] = {}
"""The module of each dialect whose ops exist only once it has been imported."""

LAZY_OPS: dict[str, str] = {}
"""The module of each canonical op that is imported only when it is asked for."""

# Attributes of these types are the same if they are equal, so their normalisation can be cached.
_SIMPLE = {int, bool, str, *map(type, DTYPES)}
# These are always read from an op's class, so an op may have an attribute of the same name.
_TRAITS = ("foldable", "exact", "undefined", "decompose", "to_onnx")
_interned: WeakValueDictionary[object, Any] = WeakValueDictionary()


class Operand:
    """Whatever an op can be applied to. The first such operand says what applying means."""

    __slots__ = ()

    def _apply(self, kind: type[Op], operands: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
        raise NotImplementedError


class Nested:
    """The base of Graph, by which an op knows its nested graphs among its attributes."""


@attrs.frozen(init=False, eq=False, repr=False, slots=False)
class Op:
    """An operation with its attributes: a frozen attrs value. Equal ops are one object.

    A subclass declares its attributes as annotated fields, and defines `evaluate`, `infer` and
    `generate`. The parameters of `evaluate` name the operands, and one whose default is None is
    optional. A class whose name starts with an
    underscore, or that is declared with `abstract=True`, stands for a family of ops.

        Transpose(perm=(1, 0))       the op
        Transpose(x, perm=(1, 0))    its result, if x is a value; a pattern, if x is a variable
    """

    dialect: ClassVar[str] = "user"
    name: ClassVar[str] = "Op"
    abstract: ClassVar[bool] = True
    pure: ClassVar[bool] = True
    """Whether equal operands give equal results. Only pure ops are folded or merged."""
    commutative: ClassVar[bool] = False
    """Whether the two operands can trade places."""
    foldable: ClassVar[bool] = True
    """Whether a constant may take its place. Not if the op says how weights are stored."""
    exact: ClassVar[bool] = False
    """Whether `evaluate` fixes every bit of the result. If not, its rounding is free."""
    operand_names: ClassVar[tuple[str, ...]] = ()
    variadic: ClassVar[bool] = True
    """Whether any number of operands may follow those in `operand_names`."""
    _draws: ClassVar[bool] = False
    """Whether it draws random numbers."""
    _portable: ClassVar[bool] = False
    """Whether it is a source op that can be written back as it is, if no rule lowers it."""
    _optional: ClassVar[Collection[int]] = ()
    """The positions of the operands that may be absent."""
    _fields: ClassVar[dict[str, tuple[Converter, Any]]] = {}

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls.name = f"{cls.dialect}.{cls.__name__}".lstrip(".")
        cls.abstract = abstract or cls.__name__.startswith("_")
        if not cls.abstract:
            _register(cls)
        if inspect.isfunction(evaluate := cls.__dict__.get("evaluate")):
            code = evaluate.__code__
            cls.operand_names = code.co_varnames[1 : code.co_argcount]
            cls.variadic = bool(code.co_flags & inspect.CO_VARARGS)
            defaults = enumerate(reversed(evaluate.__defaults__ or ()), 1)
            cls._optional = {len(cls.operand_names) - k for k, value in defaults if value is None}
        own = {k: v for k, v in inspect.get_annotations(cls).items() if "ClassVar" not in str(v)}
        # attrs takes half a millisecond a class, and most ops add nothing to their base.
        if not own and len(cls.__bases__) == 1:
            return
        if cls.dialect and is_built_in(cls):  # A model has few of a front end's ops.
            for name in _Undeclared.NAMES:
                setattr(cls, name, _Undeclared(cls, own, name))
        else:
            _declare_fields(cls, own)

    @overload
    def __new__(cls, /, **attributes: Any) -> Self: ...
    @overload
    def __new__(cls, first: Value, /, *others: Any, **attributes: Any) -> Value: ...  # type: ignore[misc]
    @overload
    def __new__(cls, first: object, /, *others: Any, **attributes: Any) -> Any: ...
    def __new__(cls, /, *operands: Any, **attributes: Any) -> Any:
        for operand in operands:
            if isinstance(operand, Operand):
                return operand._apply(cls, operands, attributes)
        if operands:
            raise _no_value(cls)
        return cls._make(attributes)

    @classmethod
    def _make(cls, attributes: dict[str, Any]) -> Self:
        """The one op of this class with `attributes`, through a cache if they are simple."""
        for value in attributes.values():
            if type(value) not in _SIMPLE and not is_int_tuple(value):
                return cls._intern(attributes)
        op: Self = _simple(cls, **attributes)  # type: ignore[arg-type]
        return op

    @classmethod
    def _intern(cls, attributes: dict[str, Any]) -> Self:
        """Normalise `attributes`, add the defaults, and find or make the op that has them."""
        values = {name: cls._normalise(name, value) for name, value in attributes.items()}
        if len(values) < len(cls._fields):
            for name, (_, default) in cls._fields.items():
                if values.setdefault(name, default) is attrs.NOTHING:
                    raise CanonError(f"{cls.name} needs the attribute {name!r}")
        key = (cls, *[identity(values[name]) for name in cls._fields]) if values else cls
        op: Self | None = _interned.get(key)
        if op is None:
            if cls.abstract:
                raise CanonError(f"{cls.name} is a family of ops; it can only be a pattern")
            op = object.__new__(cls)
            op.__attrs_init__(**values)
            _interned[key] = op
        return op

    @classmethod
    def _normalise(cls, name: str, value: Any) -> Any:
        if name not in cls._fields:
            raise unknown_name(f"{cls.name} attribute", name, cls._fields)
        try:
            return cls._fields[name][0](value)
        except (TypeError, ValueError, OverflowError) as error:
            raise CanonError(f"{cls.name} cannot have {name}={value!r}: {error}") from None

    def __call__(self, *operands: Any) -> Value:
        """This op's result on `operands`: a tuple, if it has several."""
        first = next((operand for operand in operands if isinstance(operand, Operand)), None)
        if first is None:
            raise _no_value(type(self))
        result: Value = first._apply(type(self), operands, self.attributes)
        return result

    @property
    def attributes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    @property
    def result_count(self) -> int:
        return 1

    @property
    def _title(self) -> str:
        """Its name for users, which for a stand-in is that of the op it stands for."""
        return self.name

    @cached_property
    def regions(self) -> tuple[Graph, ...]:
        """The nested graphs among the attributes."""
        flat = [v for a in self.attributes.values() for v in (a if type(a) is tuple else (a,))]
        found: list[Any] = [value for value in flat if isinstance(value, Nested)]
        return tuple(found)

    @cached_property
    def _outline(self) -> Op | type[Op]:
        """What rules are indexed by: the op, or just its class if it holds weights or a graph."""
        heavy = any(isinstance(value, Tensor) for value in self.attributes.values())
        return type(self) if heavy or self.regions else self

    # Subclasses name their operands, so these two are typed to allow any parameters.
    def infer(self, *operands: Any, **_: Any) -> Facts | tuple[Facts | None, ...]:
        """The results' facts, from the operands', of which none is pending.

        Raise CanonError if the operands cannot be right. An op that does not define this has
        pending results until a rule lowers it. An absent operand is None, and so is an absent
        result.
        """
        return (PENDING,) * self.result_count

    def evaluate(self, *operands: Any, **_: Any) -> Any:
        """The op's meaning: its result, or a tuple of results, for numpy operands."""
        raise CanonError(f"{self.name} has no numpy meaning")

    def undefined(self, *operands: Any, **_: Any) -> Array | None:
        """The elements of the result that may be anything, though `evaluate` gives something.

        A mask for numpy operands, or None if the op is defined on all that it accepts.
        """
        return None

    def decompose(self, *operands: Any, **_: Any) -> Value | tuple[Value, ...] | None:
        """A composite op in simpler ones, built on `operands`. None if it is not composite."""
        return None

    def to_onnx(self, *arguments: Any, **_: Any) -> Value | tuple[Value, ...] | None:
        """An emitter, on an `OnnxBuilder` and then the operands: what stands for the op in a file.

        With None, the op is a node of its own domain.
        """
        return None

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        """Draw valid operands and return an op that fits them.

        The default suits an elementwise op on any dtype, whose attributes take any simple value.
        """
        operands: list[Array] = []
        for position in range(len(cls.operand_names)):
            if position in cls._optional and not draw.present():
                continue
            first = operands[0] if operands else None
            operands.append(
                draw.operand() if first is None else draw.operand(first.dtype, first.shape)
            )
        return cls._make({name: draw.choice(_samples(cls, name)) for name in cls._fields})

    def __reduce__(self) -> tuple[Any, ...]:
        return self._make, (self.attributes,)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.attributes.items())
        return f"{self.name}({listed})" if listed else self.name


def _no_value(kind: type[Op]) -> CanonError:
    return CanonError(
        f"{kind.name} needs a value or a variable among its operands, and takes attributes by "
        "keyword; canon.const(array) makes a value of an array"
    )


def find_op(name: str) -> type[Op] | None:
    """The op of that full name. A dialect that is slow to import is imported only now."""
    dialect, _, own = name.partition(".")
    if name not in OPS and dialect in LAZY_DIALECTS and own.isidentifier():
        getattr(importlib.import_module(LAZY_DIALECTS[dialect]), own, None)
    if name in LAZY_OPS:
        importlib.import_module(LAZY_OPS[name])
    return OPS.get(name)


def all_ops() -> list[type[Op]]:
    """Every concrete op, with the canonical ones that nothing has asked for yet."""
    for name in LAZY_OPS:
        find_op(name)
    return list(OPS.values())


def is_built_in(kind: type[Op]) -> bool:
    return kind.__module__.startswith("canon.")


def _register(cls: type[Op]) -> None:
    earlier = OPS.get(cls.name) if is_built_in(cls) or cls.dialect else find_op(cls.name)
    if earlier is not None and is_built_in(earlier):
        # Operators, the readers and the text form all find a built-in op by its name.
        cls.dialect, cls.name = Op.dialect, f"{Op.dialect}.{cls.__name__}"
        message = f"{earlier.name} is built in, so this class is {cls.name}; give it a dialect"
        warnings.warn(f"{message} or a name of its own", stacklevel=3)
    OPS[cls.name] = cls


@lru_cache(4096, typed=True)
def _simple(kind: Any, /, **attributes: Any) -> Any:
    return kind._intern(attributes)


def _samples(cls: type[Op], name: str) -> list[Any]:
    """Simple values that an attribute's type allows, its default first."""
    field = getattr(attrs.fields(cls), name)
    literals = re.findall(r"""['"](.*?)['"]""", str(field.type))
    samples: dict[object, Any] = {}
    for sample in (field.default, False, True, 2, -1, 0.5, (), (0,), (1, 0), *literals, *DTYPES):
        with contextlib.suppress(CanonError):
            value = cls._normalise(name, sample)
            samples.setdefault(identity(value), value)
    return list(samples.values())


class _Undeclared:
    """Stands for a class attribute that `_declare_fields` sets, and calls that on first use."""

    NAMES = ("_fields", "__attrs_attrs__")

    def __init__(self, kind: type[Op], annotations: dict[str, Any], name: str) -> None:
        self._kind, self._annotations, self._name = kind, annotations, name

    def __get__(self, op: Op | None, owner: type[Op]) -> Any:
        for name in self.NAMES:
            delattr(self._kind, name)
        _declare_fields(self._kind, self._annotations)
        return getattr(self._kind, self._name)


def _declare_fields(cls: type[Op], annotations: dict[str, Any]) -> None:
    """Make `cls` an attrs class, and note a converter and a default for each attribute."""
    for name in annotations:
        if hasattr(Op, name) and name not in _TRAITS:
            raise CanonError(f"{cls.name} cannot have an attribute called {name!r}")
    # Only these annotations are resolved: those of the bases may name what is not imported here.
    holder = type("Holder", (), {"__annotations__": annotations})
    hints = get_type_hints(holder, getattr(sys.modules.get(cls.__module__), "__dict__", {}))
    inherited = {k: v for b in cls.__bases__[::-1] for k, v in getattr(b, "_fields", {}).items()}
    attrs.frozen(init=False, eq=False, repr=False, slots=False, kw_only=True)(cls)
    cls._fields = {}
    for field in attrs.fields(cls):
        try:
            convert = converter(hints[field.name]) if field.name in hints else None
        except TypeError as error:
            raise CanonError(f"{cls.name}.{field.name}: {error}") from None
        convert = convert or inherited[field.name][0]
        default = field.default if field.default is attrs.NOTHING else convert(field.default)
        cls._fields[field.name] = (convert, default)


class CanonicalOp(Op, abstract=True):
    """A member of the closed canonical set."""

    dialect = ""
    exact = True
    _sums: ClassVar[bool] = False
    """Whether it adds or multiplies many terms, in an order that is not specified."""
    _either_zero: ClassVar[bool] = False
    """Whether it chooses among its operands, and so may give 0 or -0 where it has both."""
    _subtracts_from_one: ClassVar[bool] = False
    """Whether its error is in the last place of 1, however small its result is."""
    _rounds: ClassVar[Literal["never", "long values", "always"]] = "always"
    """Which results it rounds. Arithmetic on short binary fractions has nothing to round."""


class Input(CanonicalOp):
    """An input of a graph. Its node has the input's name."""

    facts: Facts
    pure = False
    variadic = False

    def infer(self) -> Facts:
        return self.facts


class Output(CanonicalOp):
    """Marks its operand as an output of the graph. Its node has the output's name."""

    pure = False

    @property
    def result_count(self) -> int:
        return 0

    def evaluate(self, x: Array) -> tuple[()]:
        return ()


class Const(CanonicalOp):
    """A constant."""

    value: Tensor

    @cached_property
    def facts(self) -> Facts:
        array = self.value.array
        small = tracks_elements(array.dtype, array.shape)
        return Facts(array.dtype, array.shape, array.ravel().tolist() if small else None)

    def infer(self) -> Facts:
        return self.facts

    def evaluate(self) -> Array:
        return self.value.array

    @cached_property
    def _outline(self) -> Op | type[Op]:
        return NonScalar if self.value.array.ndim else self


class Absent(CanonicalOp):
    """Stands where an optional operand is left out, so that the others keep their positions."""

    foldable = False

    def infer(self) -> Facts:
        return ABSENT

    def evaluate(self) -> None:
        return None


class NonScalar(Const, abstract=True):
    """Stands for any constant with an axis, where rules are indexed."""


class Opaque(Op):
    """An op that canon has no class for.

    `kind` is its name, `reason` what is lacking, and `details` its attributes as text to show.
    """

    kind: str
    results: int = 1
    reason: str = ""
    details: str = ""
    dialect = "unknown"
    pure = False

    @property
    def result_count(self) -> int:
        return self.results

    @property
    def _title(self) -> str:
        return self.kind

    def evaluate(self, *operands: Array) -> Array:
        raise CanonError(self.reason or "it is not supported")
