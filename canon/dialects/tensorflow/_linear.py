"""TensorFlow's matrix products and Einsum."""

from __future__ import annotations

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import FLOATS, INDICES, SIGNED
from ._base import TensorFlowOp
from ._reductions import widened

_DTYPES = (*FLOATS, *INDICES, np.dtype(np.int16))


def _product(a: Array, b: Array, flip_a: bool, flip_b: bool) -> Array:
    require(min(a.ndim, b.ndim) >= 2, "it needs matrices")
    require(a.dtype == b.dtype, f"the dtypes {a.dtype} and {b.dtype} differ")
    left, right = (widened(m.swapaxes(-1, -2) if f else m) for m, f in [(a, flip_a), (b, flip_b)])
    return np.asarray(np.matmul(left, right), a.dtype)


def _draw_right(draw: Draw, dtype: DType, a: Array, batch: list[int | None]) -> tuple[bool, bool]:
    """Draw a right operand for `a`. Returns whether each of the two is to be transposed."""
    flip_a, flip_b = draw.boolean(), draw.boolean()
    inner = a.shape[-2 if flip_a else -1]
    draw.operand(dtype, [*batch, *([None, inner] if flip_b else [inner, None])])
    return flip_a, flip_b


def _draw_batch(draw: Draw, a: Array) -> list[int | None]:
    """Batch sizes that broadcast with those of `a`."""
    facing = (1, 1, 1, *a.shape)[-draw.choice([a.ndim, 2, draw.integer(2, 5)]) : -2]
    return [None if size == 1 else draw.choice([size, size, 1]) for size in facing]


class MatMul(TensorFlowOp):
    """The product of two matrices, each perhaps transposed."""

    transpose_a: bool = False
    transpose_b: bool = False

    def evaluate(self, a: Array, b: Array) -> Array:
        require(a.ndim == b.ndim == 2, "it needs matrices")
        return _product(a, b, self.transpose_a, self.transpose_b)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        a = draw.operand(_DTYPES, [None, None])
        flip_a, flip_b = _draw_right(draw, a.dtype, a, [])
        return cls(transpose_a=flip_a, transpose_b=flip_b)


class _BatchMatMul(TensorFlowOp):
    adj_x: bool = False
    adj_y: bool = False

    def evaluate(self, x: Array, y: Array) -> Array:
        return _product(x, y, self.adj_x, self.adj_y)


class BatchMatMul(_BatchMatMul):
    """The products of two equal batches of matrices, each perhaps transposed."""

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(_DTYPES, min_rank=2)
        adj_x, adj_y = _draw_right(draw, x.dtype, x, list(x.shape[:-2]))
        return cls(adj_x=adj_x, adj_y=adj_y)


class BatchMatMulV2(_BatchMatMul):
    """BatchMatMul whose batches broadcast."""

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(_DTYPES, min_rank=2)
        adj_x, adj_y = _draw_right(draw, x.dtype, x, _draw_batch(draw, x))
        return cls(adj_x=adj_x, adj_y=adj_y)


class BatchMatMulV3(_BatchMatMul):
    """BatchMatMulV2 whose operands are first cast to `Tout`."""

    Tout: DType

    def evaluate(self, x: Array, y: Array) -> Array:
        return super().evaluate(x.astype(self.Tout, copy=False), y.astype(self.Tout, copy=False))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        narrow = (np.dtype(np.int8), np.dtype(np.uint8))
        x = draw.operand((*SIGNED, narrow[1]), min_rank=2)
        dtype = draw.choice(narrow) if x.dtype in narrow else x.dtype
        adj_x, adj_y = _draw_right(draw, dtype, x, _draw_batch(draw, x))
        return cls(adj_x=adj_x, adj_y=adj_y, Tout=np.int32 if dtype in narrow else dtype)


class Einsum(TensorFlowOp):
    """The sum of products that `equation` spells, for one operand or two."""

    equation: str

    def evaluate(self, first: Array, *others: Array) -> Array:
        inputs, output = self.equation.split("->")
        terms, arrays, sizes = [], [], dict[str, int]()
        # What one operand alone sums over is summed first, which matters where there is infinity.
        for term, x in zip(inputs.split(","), (first, *others), strict=True):
            head, _, tail = term.partition("...")
            ends = x.shape[: len(head)] + x.shape[x.ndim - len(tail) :]
            for label, size in zip(head + tail, ends, strict=True):  # numpy would broadcast a 1.
                require(sizes.setdefault(label, size) == size, f"the sizes of {label} differ")
            needed = "." + output + inputs.replace(term, "", 1)
            kept = "".join(dict.fromkeys(c for c in term if c in needed)).replace(".", "...")
            terms.append(kept)
            arrays.append(widened(np.einsum(f"{term}->{kept}", widened(x)).astype(x.dtype)))
        # A label that the output repeats gets a diagonal, with zeros off it.
        once = "".join(dict.fromkeys(output)).replace(".", "...")
        result = np.asarray(np.einsum(f"{','.join(terms)}->{once}", *arrays), first.dtype)
        if once == output:
            return result
        labels, wanted = (
            t.replace("...", "." * (result.ndim + 3 - len(once))) for t in (once, output)
        )
        dots = iter(range(labels.find("."), result.ndim))
        axes = [next(dots) if label == "." else labels.index(label) for label in wanted]
        full = np.zeros([result.shape[axis] for axis in axes], result.dtype)
        cells = np.indices(result.shape, sparse=True)
        full[tuple(cells[axis] for axis in axes)] = result
        return full

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        dtype, count = draw.choice(FLOATS + INDICES), draw.arity(1, 2)
        labels = draw.choice(["abcD", "abcD", "abcDef"])
        sizes = {label: draw.choice([2, 3, 1, 2, 3, 0]) for label in labels}
        batch, terms = draw.shape(0, 2), []
        for _ in range(count):
            rank = draw.choice([2, 3, 1, 3, 0] if len(labels) < 6 else [4, 3])
            term = [labels[k] for k in draw.permutation(len(labels))[:rank]]
            term = _repeat_at_times(draw, term)
            parts = [[sizes[label]] for label in term]
            if len(term) < 4 and draw.integer(0, 2) == 2:
                at, own = draw.integer(0, len(term)), batch[draw.integer(0, len(batch)) :]
                term.insert(at, "...")
                parts.insert(at, [draw.choice([size, size, 1]) for size in own])
            draw.operand(dtype, [size for part in parts for size in part])
            terms.append(term)
        used = list(dict.fromkeys(label for term in terms for label in term))
        output = [used[k] for k in draw.permutation(len(used))]
        output = _repeat_at_times(draw, [c for c in output if c == "..." or draw.integer(0, 2) < 2])
        return cls(equation=f"{','.join(map(''.join, terms))}->{''.join(output)}")


def _repeat_at_times(draw: Draw, term: list[str]) -> list[str]:
    labels = [label for label in term if label != "..."]
    if labels and draw.integer(0, 7) == 7:
        term.insert(draw.integer(0, len(term)), draw.choice(labels))
    return term
