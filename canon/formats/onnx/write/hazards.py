"""Keeps out of a program what ONNX Runtime would rewrite wrongly as it loads the file.

The guards work on instructions, so they hold whichever emitters the parts of a pattern came from.
Each keeps every value, and most break their pattern with a copy that the runtime does not see
through. docs/onnx.md lists them.
"""

from __future__ import annotations

from collections.abc import Callable

import attrs
import numpy as np

from ....ir import Array
from ....ir.dtype import BOOL, FLOAT32, FLOAT64, FLOATS, INDICES
from ..emit.builder import Builder
from ..program import Block, Instruction, Wire
from .outlook import NEUTRAL, Outlook

_Guard = Callable[[Builder, Outlook, Instruction], None]
_GUARDS: dict[str, list[_Guard]] = {}
_CALL = "any call of a function"
_MOVES = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze")


def avoid_hazards(program: Builder, *, is_function: bool = False) -> None:
    """Apply the guards to every instruction of the pruned `program`."""
    outlook = Outlook(program)

    def visit(block: Block) -> None:
        s = Builder(program.opset, program)
        for instruction in block.instructions:
            for inner in instruction.blocks:
                visit(inner)
            s.source, start = instruction.results[0].source, len(s.instructions)
            for guard in _GUARDS.get(_CALL if instruction.function else instruction.kind, ()):
                guard(s, outlook, instruction)
            s.instructions.append(instruction)
            for added in s.instructions[start:]:
                outlook.record(added)
        block.instructions = s.instructions

    visit(program)
    if is_function:
        _dequantized_results(program, outlook)


def _guards(*kinds: str) -> Callable[[_Guard], _Guard]:
    """Register a guard. It may change an instruction of `kinds`, and emit others before it."""

    def register(guard: _Guard) -> _Guard:
        for kind in kinds:
            _GUARDS.setdefault(kind, []).append(guard)
        return guard

    return register


def _copy(s: Builder, wire: Wire) -> Wire:
    """The values of `wire`, by an instruction that the runtime keeps. It would drop an Identity."""
    if wire.dtype in FLOATS or (s.has("Max.integers") and wire.dtype in s.runs("Max")):
        return s.Max(wire)
    if wire.dtype == BOOL:
        return s.And(wire, wire)
    return s.Neg(s.Neg(wire)) if wire.dtype in INDICES else s.Mul(wire, 1)  # Dropped in those.


def _separate(s: Builder, reader: Instruction, fuses: Callable[[Wire], bool]) -> None:
    """Give `reader` a copy of each operand through which it `fuses`."""
    reader.inputs = tuple(_copy(s, x) if x and fuses(x) else x for x in reader.inputs)


@_guards("Mul")
def _reciprocal_times(s: Builder, outlook: Outlook, product: Instruction) -> None:
    """DivMulFusion makes b / a of (1 / a) * b, even in integers, and forgets the rank of the 1."""

    def is_reciprocal(x: Wire) -> bool:
        return any(map(may_be_reciprocal, outlook.makers(x, "Div")))

    def may_be_reciprocal(div: Instruction) -> bool:
        top, bottom = div.inputs
        # A size over a number is folded along with the size.
        of_a_size = top and bottom and top.tensor is None and bottom.tensor is not None
        return not of_a_size and outlook.may_be(top, 1)

    dtype = product.results[0].dtype
    if dtype in FLOATS or dtype in INDICES:
        _separate(s, product, is_reciprocal)


@_guards("Clip")
def _clipped_relu(s: Builder, outlook: Outlook, clip: Instruction) -> None:
    """FuseReluClip throws on float64."""
    _separate(s, clip, lambda x: x.dtype == FLOAT64 and any(outlook.makers(x, "Relu")))


@_guards("Where")
def _negated_choice(s: Builder, outlook: Outlook, where: Instruction) -> None:
    """NotWhereFusion swaps the sides, and Where turns a -0 on its first side into 0."""
    if where.results[0].dtype in FLOATS and not s.had("Where"):
        _separate(s, where, lambda x: x.dtype == BOOL and any(outlook.makers(x, "Not")))


@_guards("ReduceMean")
def _mean_of_powers(s: Builder, outlook: Outlook, mean: Instruction) -> None:
    """LayerNormFusion checks neither the exponent, the order of x - mean, nor epsilon's rank."""
    _separate(s, mean, lambda x: x not in s.fusable and any(outlook.makers(x, "Pow")))


@_guards("Add", "Mul")
def _gated_scalar(s: Builder, outlook: Outlook, reader: Instruction) -> None:
    """The fusions of GELU and x * sigmoid(x) refuse a scalar x, or forget a constant's rank."""
    node = reader.results[0].source
    shape = node.results[0].facts.shape if node else None
    gates = ("Erf", "Tanh") if reader.kind == "Add" else ("Sigmoid",)
    if not s.had(*gates) if shape is None else len(shape) < 2:
        _separate(s, reader, lambda x: any(any(outlook.makers(x, gate)) for gate in gates))


@_guards("Mul")
def _shared_half_of_gelu(s: Builder, outlook: Outlook, product: Instruction) -> None:
    """FastGeluFusion removes the x / 2 of x / 2 * (tanh(...) + 1), whatever else reads it."""

    def is_gate(x: Wire | None) -> bool:
        terms = [term for add in outlook.makers(x, "Add") for term in add.inputs]
        return any(any(outlook.makers(term, "Tanh")) for term in terms)

    def is_shared(x: Wire) -> bool:
        products = [mul.results[0] for mul in outlook.makers(x, "Mul")]
        return any(max(outlook.uses[x], outlook.uses[wire]) > 1 for wire in products)

    if any(map(is_gate, product.inputs)):
        _separate(s, product, is_shared)


@_guards("MatMul")
def _cast_of_transposed_batch(s: Builder, outlook: Outlook, product: Instruction) -> None:
    """MatmulTransposeFusion swaps such a Cast and Transpose, and the process may then crash."""

    def fuses(x: Wire) -> bool:
        return x.dtype in FLOATS and any(
            len(perm := transpose.attributes["perm"]) > 2 and perm[0] != 0
            for cast in outlook.makers(x, "Cast", scaled=True)
            for transpose in outlook.makers(cast.inputs[0], "Transpose")
        )

    _separate(s, product, fuses)


def _comes_from(
    outlook: Outlook, x: Wire | None, *kinds: str, through: tuple[str, ...] = _MOVES
) -> bool:
    """Whether `x` is the result of one of `kinds`, with only instructions of `through` between."""
    waiting, seen = [x], {x}
    while waiting:
        x = waiting.pop()
        if any(any(outlook.makers(x, kind)) for kind in kinds):
            return True
        earlier = {maker.inputs[0] for kind in through for maker in outlook.makers(x, kind)} - seen
        seen |= earlier
        waiting += earlier
    return False


@_guards("MatMul", "Gemm")
def _dequantized_weights(s: Builder, outlook: Outlook, product: Instruction) -> None:
    """Float times dequantized weights becomes MatMulNBits, which rounds the floats to 8 bits."""
    x, weights, *others = product.inputs
    kind = "DequantizeLinear"
    if weights is None or s.had(kind) or not _comes_from(outlook, weights, kind):
        return
    if not _comes_from(outlook, x, kind):
        product.inputs = (x, _copy(s, weights), *others)


@_guards(_CALL)
def _dequantized_arguments(s: Builder, outlook: Outlook, call: Instruction) -> None:
    """The runtime inlines a function first, so the product may be within it."""
    assert call.function is not None
    kind = "DequantizeLinear"
    if s.had(kind) or not any(_comes_from(outlook, x, kind) for x in call.inputs):
        return
    blocks = [block for body in (call.function, *call.function.bodies()) for block in body.walk()]
    if any(each.kind in ("MatMul", "Gemm") for block in blocks for each in block.instructions):
        _separate(s, call, lambda x: _comes_from(outlook, x, kind))


def _dequantized_results(body: Builder, outlook: Outlook) -> None:
    """Likewise the product may be in any caller of the function that has this `body`."""
    s, kind = Builder(body.opset, body), "DequantizeLinear"
    for k, port in enumerate(body.outputs):
        if not s.had(kind) and _comes_from(outlook, port.wire, kind):
            body.outputs[k] = attrs.evolve(port, wire=_copy(s, port.wire))
    body.instructions += s.instructions


@_guards("QuantizeLinear")
def _quantized_layer(s: Builder, outlook: Outlook, quantize: Instruction) -> None:
    """WeightBiasQuantization rounds the float weights of a layer that leads to this."""
    x, *others = quantize.inputs
    layers, between = ("Conv", "ConvTranspose", "Gemm", "MatMul"), (*_MOVES, "Clip", "Relu", "Add")
    if x and not s.had("QuantizeLinear") and _comes_from(outlook, x, *layers, through=between):
        quantize.inputs = (_copy(s, x), *others)


@_guards("If", "Loop", "Scan")
def _captured_cast(s: Builder, outlook: Outlook, owner: Instruction) -> None:
    """A Cast that undoes another is removed though a block reads it, even with no optimizer."""

    def undoes(cast: Instruction) -> bool:
        return any(outlook.makers(cast.inputs[0], "Cast"))

    for block in owner.blocks:
        exposed = [x for x in block.captures() if any(map(undoes, outlook.makers(x, "Cast")))]
        block.rewire({x: _copy(s, x) for x in exposed})


@_guards("Resize")
def _transposed_resize(s: Builder, outlook: Outlook, resize: Instruction) -> None:
    """TransposeOptimizer moves a linear Resize into layouts that its kernel refuses."""
    x, *others = resize.inputs
    if resize.attributes["mode"] == "nearest" or x not in outlook.scrambled:
        return
    # A Transpose would be moved past a Max, but not past a triangle that holds every cell.
    if s.has("Trilu"):
        resize.inputs = (s.Trilu(x, np.int64(np.iinfo(np.int32).max), upper=0), *others)
    else:
        resize.inputs = (s.Reshape(s.Flatten(x, axis=1), s.Shape(x)), *others)


@_guards(*NEUTRAL)
def _nearly_neutral(s: Builder, outlook: Outlook, instruction: Instruction) -> None:
    """NoopElimination compares in float32, so in float64 it drops x + 1e-60 and x * (1 + 1e-9)."""
    kind, (x, c) = instruction.kind, instruction.inputs
    if kind in ("Add", "Mul") and _rounded_to(x, NEUTRAL[kind]) is not None:
        x, c = c, x
    if (array := _rounded_to(c, NEUTRAL[kind])) is None:
        return
    if kind in ("Mul", "Div"):  # x * c = -x * -c
        instruction.inputs = (s.Neg(x), s.constant(-array))
    else:  # x + c = c - -x
        instruction.kind = "Sub"
        instruction.inputs = (s.constant(array if kind == "Add" else -array), s.Neg(x))


def _rounded_to(wire: Wire | None, number: int) -> Array | None:
    """The float64 constant `wire`, if it is one element that is `number` in float32 alone."""
    if wire is None or wire.tensor is None or wire.dtype != FLOAT64:
        return None
    array = wire.tensor.array
    if array.size != 1 or array.item() == number:
        return None
    with np.errstate(all="ignore"):
        return array if array.astype(FLOAT32).item() == number else None
