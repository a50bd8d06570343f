"""Recurrent layers, whose operands are laid out as ONNX's are.

x        [steps, batch, inputs]
w, r     [directions, gates * hidden, inputs], [directions, gates * hidden, hidden]
bias     [directions, 2 * gates * hidden]: that of w, then that of r
lengths  int32 [batch]. A later step keeps the state and gives zeros, and a length of 0 leaves
         a state of zeros
states   [directions, batch, hidden], zeros if absent
results  h after each step, [steps, directions, batch, hidden], and each last state
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ..errors import require
from ..ir import Array, Draw, Facts, Graph, Node, Op, Value, const, placeholder
from ..ir.dtype import FLOATS, INT32, INT64, accumulator
from ._build import broadcast, cast, expand_dims, size, slice_axis, transpose, vector
from ._checks import one_dtype, one_size
from ._control import While
from ._elementwise import Select, Sigmoid, Tanh
from ._indexing import Gather
from ._layer import Layer
from ._shapes import Concat, Iota, Reverse


class _Algebra(NamedTuple):
    """What a cell needs besides operators, for arrays or for values."""

    sigmoid: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    columns: Callable[[Any, Any, Any], Any]


_ON_ARRAYS = _Algebra(Sigmoid().evaluate, np.tanh, lambda x, start, stop: x[..., start:stop])
_ON_VALUES = _Algebra(Sigmoid, Tanh, lambda x, start, stop: slice_axis(x, x.rank - 1, start, stop))


class _Recurrent(Layer):
    direction: Literal["forward", "reverse", "bidirectional"] = "forward"
    _gates: ClassVar[int]
    _states: ClassVar[int]

    @property
    def result_count(self) -> int:
        return 1 + self._states

    @property
    def _backwards(self) -> list[bool]:
        """Whether each direction starts at the last step."""
        return [False, True] if self.direction == "bidirectional" else [self.direction == "reverse"]

    def _cell(self, f: _Algebra, hidden: Any, fed: Any, r: Any, shift: Any, *states: Any) -> Any:
        """The next states, where fed = x @ wᵀ + its bias, and `r` is transposed."""
        raise NotImplementedError

    def infer(
        self, x: Facts, w: Facts, r: Facts, bias: Facts | None, lengths: Facts | None, *states: Any
    ) -> tuple[Facts, ...]:
        require(x.rank == w.rank == r.rank == 3, "x and the weights must have 3 axes")
        require(lengths is None or lengths.dtype == INT32, "the lengths must be int32")
        (steps, batch, inputs), hidden, count = x.dims, r.dims[2], len(self._backwards)
        width = self._gates * hidden
        shapes = [(count, width, inputs), (count, width, hidden), (count, 2 * width), (batch,)]
        shapes += [(count, batch, hidden)] * self._states
        for given, shape in zip((w, r, bias, lengths, *states), shapes, strict=True):
            if given is not None:
                require(given.rank == len(shape), f"{given} must have {len(shape)} axes")
                for pair in zip(given.dims, shape, strict=True):
                    one_size(*pair)
        dtype = one_dtype([each for each in (x, w, r, bias, *states) if each is not None], FLOATS)
        last = Facts(dtype, [count, batch, hidden])
        return Facts(dtype, [steps, count, batch, hidden]), *[last] * self._states

    def _run(self, *operands: Any) -> list[Array]:
        facts: list[Any] = [x if x is None else Facts(x.dtype, x.shape) for x in operands]
        dtype, lengths = operands[0].dtype, operands[4]
        y, *last = (np.zeros(each.dims, accumulator(dtype)) for each in self.infer(*facts))
        wide: list[Any] = [x if x is None else x.astype(y.dtype) for x in operands]
        x, w, r, bias, _, *first = wide
        if lengths is not None:
            require(((lengths >= 0) & (lengths <= len(x))).all(), "a length is out of range")
        for d, backwards in enumerate(self._backwards):
            own, shift = (np.zeros(2 * w.shape[1], y.dtype) if bias is None else bias[d]).reshape(
                2, w.shape[1]
            )
            states = [(zeros if s is None else s)[d] for s, zeros in zip(first, last, strict=True)]
            for t in range(len(x))[:: -1 if backwards else 1]:
                new = self._cell(
                    _ON_ARRAYS, r.shape[2], x[t] @ w[d].T + own, r[d].T, shift, *states
                )
                live = True if lengths is None else (t < lengths)[:, None]
                states = [np.where(live, *pair) for pair in zip(new, states, strict=True)]
                y[t, d] = np.where(live, new[0], 0)
            for result, state in zip(last, states, strict=True):
                result[d] = state if lengths is None else np.where(lengths[:, None] > 0, state, 0)
        return [result.astype(dtype) for result in (y, *last)]

    def decompose(self, x: Value, *operands: Any) -> tuple[Value, ...]:
        """A While for each direction."""
        lengths, wide = operands[3], accumulator(x.dtype)
        directions = []
        for d, backwards in enumerate(self._backwards):
            own: list[Any] = [
                each if each is None else cast(Gather(each, np.int64(d), axis=0), wide)
                for each in (*operands[:3], *operands[4:])
            ]
            w, r, bias, *states = own
            y, *last = self._loop(cast(x, wide), w, r, bias, lengths, states, backwards)
            directions.append([expand_dims(y, [1]), *(expand_dims(each, [0]) for each in last)])
        return tuple(
            cast(Concat(*parts, axis=0 if k else 1) if parts[1:] else parts[0], x.dtype)
            for k, parts in enumerate(zip(*directions, strict=True))
        )

    def _loop(
        self,
        x: Value,
        w: Value,
        r: Value,
        bias: Value | None,
        lengths: Value | None,
        states: Sequence[Value | None],
        backwards: bool,
    ) -> list[Value]:
        """The results of one direction."""
        zero, width, steps = const(0, x.dtype), size(w, 0), vector([size(x, 0)])
        bias = broadcast(zero, [2 * width]) if bias is None else bias
        own, shift = slice_axis(bias, 0, 0, width), slice_axis(bias, 0, width, 2 * width)
        inputs = [x @ transpose(w, (1, 0)) + own]
        if lengths is not None:
            lengths = expand_dims(cast(lengths, INT64), [1])
            inputs.append(expand_dims(Iota(steps), [1, 2]) < lengths)
        if backwards:
            inputs = [Reverse(each, axes=[0]) for each in inputs]
        first = [broadcast(zero, [size(x, 1), size(r, 1)]) if s is None else s for s in states]
        operands = [*first, transpose(r, (1, 0)), shift, *inputs]
        loop = While(body=self._body(operands), carried=len(first))
        *last, y = Node(loop, [steps, const(True), *operands]).results
        if lengths is not None:
            last = [Select(lengths > 0, state, 0) for state in last]
        return [Reverse(y, axes=[0]) if backwards else y, *last]

    def _body(self, operands: list[Value]) -> Graph:
        """One step, on the states, r, its bias, what is fed, and perhaps which steps count."""
        names = [["batch", "hidden"]] * self._states
        names += [
            ["hidden", "width"],
            ["width"],
            ["steps", "batch", "width"],
            ["steps", "batch", ""],
        ]
        known = {
            name: n
            for x, axes in zip(operands, names, strict=False)
            for name, n in zip(axes, x.shape, strict=True)
            if isinstance(n, int)
        }
        step = placeholder("0", INT64, [])
        inputs = [
            placeholder(str(k), x.dtype, [known.get(name, name) for name in axes])
            for k, (x, axes) in enumerate(zip(operands, names, strict=False), 1)
        ]
        states, (r, shift, *sequences) = inputs[: self._states], inputs[self._states :]
        fed, *live = (Gather(each, step, axis=0) for each in sequences)
        new = self._cell(_ON_VALUES, size(r, 0), fed, r, shift, *states)
        item = Select(live[0], new[0], 0) if live else new[0]
        if live:
            new = [Select(live[0], *pair) for pair in zip(new, states, strict=True)]
        outputs = [const(True), *new, item]
        return Graph([step, *inputs], {str(k): value for k, value in enumerate(outputs)})

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        direction = draw.choice(["forward", "reverse", "bidirectional"])
        count, hidden = 1 + (direction == "bidirectional"), draw.integer(1, 3)
        x = draw.operand(FLOATS, [draw.size(1), None, None], min_size=1, within=(-4, 4))
        steps, batch, inputs = x.shape
        for columns in (inputs, hidden):
            draw.operand(x.dtype, [count, cls._gates * hidden, columns], within=(-2, 2))
        if draw.present():
            draw.operand(x.dtype, [count, 2 * cls._gates * hidden], within=(-2, 2))
        if draw.present():
            draw.parameter([draw.integer(0, steps) for _ in range(batch)], INT32)
        for _ in range(cls._states):
            if draw.present():
                draw.operand(x.dtype, [count, batch, hidden], within=(-2, 2))
        flags = {name: draw.boolean() for name in cls._fields if name != "direction"}
        return cls._make({"direction": direction, **flags})


class LSTM(_Recurrent):
    """c = f * c + i * g and h = o * tanh(c) at each step. It gives each h, and the last h and c.

    The gates are x @ wᵀ + h @ rᵀ + both biases, in the order i, o, f, g: tanh for g, else sigmoid.
    """

    _gates, _states = 4, 2

    def evaluate(
        self,
        x: Array,
        w: Array,
        r: Array,
        bias: Array | None = None,
        lengths: Array | None = None,
        h: Array | None = None,
        c: Array | None = None,
    ) -> list[Array]:
        return self._run(x, w, r, bias, lengths, h, c)

    def _cell(self, f: _Algebra, hidden: Any, fed: Any, r: Any, shift: Any, *states: Any) -> Any:
        h, c = states
        gates = fed + h @ r + shift
        i, o, forget, g = (f.columns(gates, k * hidden, (k + 1) * hidden) for k in range(4))
        c = f.sigmoid(forget) * c + f.sigmoid(i) * f.tanh(g)
        return f.sigmoid(o) * f.tanh(c), c


class GRU(_Recurrent):
    """h = z * h + (1 - z) * n at each step. It gives each h, and the last.

    The gates are x @ wᵀ + h @ rᵀ + both biases, in the order z, reset, n: tanh for n, else sigmoid.
    In n, the reset gate multiplies h, or if `reset_after` h @ rᵀ with its bias.
    """

    reset_after: bool = False
    _gates, _states = 3, 1
    _subtracts_from_one = True

    def evaluate(
        self,
        x: Array,
        w: Array,
        r: Array,
        bias: Array | None = None,
        lengths: Array | None = None,
        h: Array | None = None,
    ) -> list[Array]:
        return self._run(x, w, r, bias, lengths, h)

    def _cell(self, f: _Algebra, hidden: Any, fed: Any, r: Any, shift: Any, *states: Any) -> Any:
        def gate(k: int, x: Any) -> Any:
            return f.columns(x, k * hidden, (k + 1) * hidden)

        (h,) = states
        own = h @ r + shift
        z, reset = (f.sigmoid(gate(k, fed) + gate(k, own)) for k in range(2))
        past = (
            reset * gate(2, own) if self.reset_after else (reset * h) @ gate(2, r) + gate(2, shift)
        )
        return (z * h + (1 - z) * f.tanh(gate(2, fed) + past),)
