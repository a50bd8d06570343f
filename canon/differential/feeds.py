"""Generates inputs that a graph accepts.

Only the graph knows what it needs: sizes that agree, indices in range, a rank. So a first guess is
run, and changed upstream of whichever node rejects it, for as long as that gets further.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, Literal

import attrs
import numpy as np

from .. import ops
from ..errors import CanonError
from ..ir import Array, Graph, Input, Node, Value
from ..ir.dtype import FLOATS, INTEGERS, Carried
from ..ir.editor import upstream
from ..symbolic import Dim, Expr, substitute, symbols
from .trial import Execution, Trial

# Nodes to evaluate in the search for one trial; a run is never cheaper than _LEAST_COST.
_EFFORT, _LEAST_COST = 6_000, 20
_LOOP_BUDGET, _LOOSENED, _SUMS_TRIED = 200_000, 8, 8
_MOST_ELEMENTS, _MOST_AXES = 1 << 22, 8
_LARGE_SIZES, _DIVISIBLE_SIZES = (8, 16, 32, 64, 96, 224), (8, 32)
_MOVES = (ops.Cast, ops.Reshape, ops.Transpose, ops.Slice, ops.Concat, ops.Broadcast)

Integers = tuple[int, int] | Literal["mask", "ascending", "permutation"]
_RANGES: tuple[Integers, ...] = (
    "mask", (0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (1, 4), "ascending", "permutation",
)  # fmt: skip


@attrs.frozen
class _Style:
    """One way to choose inputs. Several make the faults of each kind show."""

    sizes: Literal["by axis", "distinct", "ones"]
    integers: Integers
    scale: float = 1.0
    positive: bool = False


_STYLES = (
    _Style("by axis", "mask"),
    _Style("distinct", (1, 9), positive=True),  # Inside the domains of Log and Sqrt.
    _Style("ones", "mask", scale=0.01),  # Sizes that broadcast, and values near an epsilon.
    _Style("by axis", (-9, 9), scale=10.0),  # Past the corners of Relu6 and its like.
)


@attrs.frozen
class _Guess:
    """`sizes` has each named size, and (input, axis) for the axes of an unranked input.

    A size is a number, or a sum of other sizes that it follows.
    """

    sizes: dict[object, Dim]
    ranks: dict[str, int]
    integers: dict[str, Integers]
    seeds: dict[str, int]


def generate(graph: Graph, lowered: Graph | None = None) -> list[Trial]:
    """Trials of `graph` on varied inputs. Its `lowered` form tells more of what they must be."""
    for name, value in graph.inputs.items():
        if isinstance(value.dtype, Carried):
            raise CanonError(f"canon makes up no {value.dtype} for input {name!r}")
    limits, sums = _index_limits(lowered or graph), _sums_of_sizes(lowered or graph)
    trials: list[Trial] = []
    fallback, failure = None, None
    for number, style in enumerate(_STYLES if graph.inputs else _STYLES[:1]):
        try:
            trial, fallback = _Search(graph, limits, sums, style, number).run(fallback)
        except CanonError as error:
            failure = failure or error
            continue
        # An overflow that large values cause is rounding, which a rule may move.
        if style.scale <= 1 or not trials or _finite(trial.expected):
            trials.append(trial)
    if not trials:
        raise CanonError(f"no valid inputs were found: {failure}")
    return trials


def _finite(arrays: list[Array]) -> bool:
    return all(np.isfinite(array).all() for array in arrays if array.dtype in FLOATS)


def _index_limits(graph: Graph) -> dict[str, int]:
    """For each input that ends up as an index, the smallest table that it indexes."""
    limits: dict[Value, int] = {}
    for node in reversed(graph.ordered()):
        passed = [limits[result] for result in node.results if result in limits]
        reached = []
        if isinstance(node.op, ops.Gather | ops.GatherNd):
            table, indices = node.operands
            size = table.shape[getattr(node.op, "axis", 0)] if table.ranked else None
            reached += [(indices, size)] if isinstance(size, int) and size else []
            reached += [(table, min(passed))] if passed else []
        elif passed and isinstance(node.op, _MOVES):
            moved = node.operands if isinstance(node.op, ops.Concat) else node.operands[:1]
            reached += [(operand, min(passed)) for operand in moved]
        elif passed and isinstance(node.op, ops.Select | ops.Add | ops.Max | ops.Min):
            reached += [(v, min(passed)) for v in node.operands if v.facts.dtype in INTEGERS]
        for value, limit in reached:
            limits[value] = min(limit, limits.get(value, limit))
    return {name: limits[value] for name, value in graph.inputs.items() if value in limits}


def _sums_of_sizes(graph: Graph) -> list[Expr]:
    """The sizes in `graph` that are sums of others. An input may have to be as long as one.

    A decoder's mask covers `past + sequence` keys, though its length has a name of its own.
    """
    shapes = (value.facts.shape or () for node in graph.ordered() for value in node.results)
    sizes = dict.fromkeys(size for shape in shapes for size in shape if isinstance(size, Expr))
    return [
        size
        for size in sizes
        if sum(len(atoms) == 1 and factor > 0 for atoms, factor in size.terms) > 1
    ]


class _Search:
    def __init__(
        self, graph: Graph, limits: dict[str, int], sums: list[Expr], style: _Style, number: int
    ) -> None:
        self._graph, self._limits, self._sums = graph, limits, sums
        # An input that has a default keeps it: it is most often a weight or a shape.
        self._inputs = {n: x for n, x in graph.inputs.items() if n not in graph._defaults}
        self._style, self._number = style, number
        self._random = np.random.default_rng(number)
        self._position = {node: k for k, node in enumerate(graph.ordered())}

    def run(self, fallback: _Guess | None) -> tuple[Trial, _Guess]:
        """A valid trial. `fallback` is a guess that was valid in another style."""
        best, reached = self._first_guess(), -1
        queue, spent, first_error = self._plain_guesses(best, fallback), 0, None
        stuck = Execution()
        while True:
            guess = next(queue, None) or self._changed(best, stuck)
            execution = self._execution()
            try:
                trial = Trial(self._graph, self._feeds(guess), execution)
                return self._enlarged(self._loosened(trial, guess), guess), guess
            except CanonError as error:
                first_error = first_error or error
                endless = execution.steps > execution.budget
                if endless or (execution.failed and not self._sources(execution.failed)):
                    raise
            # Where it is further, or a fresh try at the same node.
            if execution.failed and self._position[execution.failed] >= reached:
                best, reached, stuck = guess, self._position[execution.failed], execution
            spent += max(min(execution.steps, 2 * len(self._graph) + 500), _LEAST_COST)
            if spent > _EFFORT + 30 * len(self._graph):
                raise first_error

    def _execution(self) -> Execution:
        return Execution(_LOOP_BUDGET + 50 * len(self._graph))

    def _loosened(self, trial: Trial, guess: _Guess) -> Trial:
        """`trial` with sizes that differ wherever they may, for rules that take them for equal."""
        for key in list(guess.sizes)[::-1][:_LOOSENED] if self._style.sizes != "by axis" else ():
            if list(guess.sizes.values()).count(guess.sizes[key]) > 1:
                size = min({*range(2, len(guess.sizes) + 3)} - {*guess.sizes.values()})
                looser = attrs.evolve(guess, sizes=guess.sizes | {key: size})
                with contextlib.suppress(CanonError):
                    trial, guess = (
                        Trial(self._graph, self._feeds(looser), self._execution()),
                        looser,
                    )
        return trial

    def _enlarged(self, trial: Trial, guess: _Guess) -> Trial:
        """`trial` on images that fill the windows, or it would test little and not run as ONNX."""
        for size in _LARGE_SIZES if trial.starved else ():
            for spatial in (slice(2, None), slice(1, -1)):  # Channels first, and last.
                axes = [key for name in self._inputs for key in self._axes(name, guess)[spatial]]
                sizes = {key: size for key in axes if not isinstance(key, int)}
                with contextlib.suppress(CanonError):
                    feeds = self._feeds(attrs.evolve(guess, sizes=guess.sizes | sizes))
                    if not (larger := Trial(self._graph, feeds, self._execution())).starved:
                        return larger
        return trial

    def _first_guess(self) -> _Guess:
        ranks = {name: 2 for name, value in self._inputs.items() if not value.ranked}
        integers: dict[str, Integers] = {
            name: (0, self._limits[name] - 1) if name in self._limits else self._style.integers
            for name in self._inputs
        }
        guess = _Guess({}, ranks, integers, dict.fromkeys(self._inputs, 0))
        for name in self._inputs:
            for axis, key in enumerate(self._axes(name, guess)):
                if not isinstance(key, int):
                    guess.sizes.setdefault(key, self._size(axis, len(guess.sizes)))
        return guess

    def _size(self, axis: int, count: int) -> int:
        if self._style.sizes == "by axis":
            return (2, 7, 5, 3)[axis % 4] + self._number // 2
        return (3, 4, 2, 5, 6)[count % 5] if self._style.sizes == "distinct" else 1

    def _plain_guesses(self, first: _Guess, fallback: _Guess | None) -> Iterator[_Guess]:
        if fallback is not None:
            first = attrs.evolve(first, sizes=first.sizes | _following(fallback))
        yield first
        if fallback is None:
            yield from itertools.islice(self._with_one_sum(first), _SUMS_TRIED)
            yield from self._divisible(first)
        else:
            # What this style can keep of its own: its sizes, its integers, or just its floats.
            axes = {k: a for n in self._inputs for a, k in enumerate(self._axes(n, first))}
            aligned = {key: (3, 4, 2, 5)[axes[key] % 4] for key in first.sizes}
            sizes = aligned | _following(first) if self._style.sizes == "distinct" else first.sizes
            yield attrs.evolve(first, sizes=sizes)
            yield attrs.evolve(first, sizes=sizes, integers=fallback.integers)
            yield attrs.evolve(fallback, integers=first.integers)
            yield fallback

    def _with_one_sum(self, guess: _Guess) -> Iterator[_Guess]:
        """`guess` with one size, the last first, set to a sum of the others."""
        named = [key for key in guess.sizes if isinstance(key, Expr)]
        for total in self._sums:
            others = [key for key in named if key.atom not in symbols(total)]
            if len(named) - len(others) == len(symbols(total)):  # The inputs have all its terms.
                for key in reversed(others):
                    yield attrs.evolve(guess, sizes=guess.sizes | {key: total})

    def _divisible(self, guess: _Guess) -> Iterator[_Guess]:
        """`guess` with images that can be halved several times, as most networks need."""
        shapes = [self._axes(name, guess) for name in self._inputs]
        keys = [k for shape in shapes if shape[3:] for k in shape[1:] if not isinstance(k, int)]
        for size in _DIVISIBLE_SIZES if keys else ():
            yield attrs.evolve(guess, sizes=guess.sizes | dict.fromkeys(keys, size))

    def _axes(self, name: str, guess: _Guess) -> list[Any]:
        shape = self._inputs[name].facts.shape
        return [(name, k) for k in range(guess.ranks[name])] if shape is None else list(shape)

    def _sources(self, node: Node) -> list[str]:
        inputs = [n.name or "" for n in upstream([node]) if isinstance(n.op, Input)]
        return [name for name in inputs if name in self._inputs]

    def _changed(self, guess: _Guess, stuck: Execution) -> _Guess:
        """`guess` with a change or two to the inputs of the node that rejected it."""
        names = self._sources(stuck.failed) if stuck.failed else list(self._inputs)
        guess = _Guess(*map(dict, attrs.astuple(guess, recurse=False)))
        seen = _sizes_met(stuck)
        for _ in range(self._pick([1, 1, 2, 3])):
            name = self._pick(names)
            keys = [key for key in self._axes(name, guess) if not isinstance(key, int)]
            whole = self._inputs[name].dtype not in FLOATS
            kinds = ["seed", *["range"] * 2 * whole, *["size", "size", "sizes"] * bool(keys)]
            kind = self._pick(kinds + ["rank"] * (name in guess.ranks))
            size = self._pick(self._pick([seen or [1], seen or [2], [1, 2, 3, 4, 6], _LARGE_SIZES]))
            if kind == "size":
                guess.sizes[self._pick(keys)] = size
            elif kind == "sizes":  # As an image's height and width go together.
                for each in names:
                    inner = [k for k in self._axes(each, guess)[1:] if not isinstance(k, int)]
                    guess.sizes.update(dict.fromkeys(inner, size))
            elif kind == "rank":
                guess.ranks[name] = self._pick(range(6))
            elif kind == "range":
                guess.integers[name] = self._pick([*_RANGES, (size, size), (0, size - 1)])
            guess.seeds[name] += kind == "seed"
        return guess

    def _pick(self, options: Any) -> Any:
        return options[self._random.integers(len(options))]

    def _feeds(self, guess: _Guess) -> dict[str, Array]:
        feeds, sizes = {}, _numbers(guess)
        for position, (name, value) in enumerate(self._inputs.items()):
            axes = self._axes(name, guess)
            shape = [n if isinstance(n, int) else sizes.get(n, 3) for n in axes]
            if not value.facts.static and math.prod(shape) > _MOST_ELEMENTS:
                raise CanonError(f"input {name!r} would be too large")
            random = np.random.default_rng([self._number, position, guess.seeds[name]])
            if value.dtype in FLOATS and name not in self._limits:
                array = random.standard_normal(shape) * self._style.scale
                array = np.abs(array) + 0.1 if self._style.positive else array
                if not shape and self._number == 0:  # Most often a rate or a probability.
                    array = random.uniform(0.5, 0.9, shape)
            elif value.dtype.kind == "b" and math.prod(shape) == 1:  # A switch: try both ways.
                array = np.full(shape, (self._number >> position % 2) + guess.seeds[name] & 1)
            else:
                array = _integers(
                    "mask" if value.dtype.kind == "b" else guess.integers[name], shape, random
                )
            feeds[name] = np.asarray(np.abs(array) if value.dtype.kind == "u" else array).astype(
                value.dtype
            )
        return feeds


def _following(guess: _Guess) -> dict[object, Dim]:
    """The sizes of `guess` that follow others."""
    return {key: size for key, size in guess.sizes.items() if not isinstance(size, int)}


def _numbers(guess: _Guess) -> dict[object, Any]:
    """The number that each size of `guess` comes to."""
    named: Any = {key.atom: size for key, size in guess.sizes.items() if isinstance(key, Expr)}
    return {key: substitute(size, named) for key, size in guess.sizes.items()}


def _sizes_met(stuck: Execution) -> list[int]:
    """Sizes that the failed node may want: its operands', and those in a shape that it is given."""
    operands = stuck.operands
    reshapes = stuck.failed is not None and "Reshape" in stuck.failed.kind
    sizes = [size for operand in operands for size in np.shape(operand) if size]
    for operand in map(np.asarray, operands):
        if operand.dtype.kind == "i" and operand.ndim == 1 and operand.size <= _MOST_AXES:
            named = [size for size in operand.tolist() if size > 1]
            # Their product too: a reshape to [-1, 28, 28] takes any multiple of 784.
            sizes += [*named, *[math.prod(named)] * len(named) * reshapes]
    return [size for size in sizes if size <= _MOST_ELEMENTS]


def _integers(kind: Integers, shape: list[int], random: np.random.Generator) -> Array:
    count = math.prod(shape)
    if kind == "mask":  # Mostly ones, and never a row with none.
        mask = np.asarray(random.random(shape) < 0.75)
        mask[(..., slice(1))[: 1 + bool(shape)]] = True
        return mask.astype(np.int64)
    if kind == "ascending":
        return np.arange(count).reshape(shape)
    if kind == "permutation":
        return random.permutation(count).reshape(shape)
    return np.asarray(random.integers(kind[0], kind[1], shape, endpoint=True))
