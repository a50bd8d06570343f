"""A dialect that has nothing to do with TensorFlow: logic gates, compiled to NAND alone.

canon check examples/gates.py
canon opt examples/gates.canon --load examples/gates.py --verify --print-after tidy
"""

import numpy as np

from canon import Op, Phase, Pipeline, rule, variables


class _Gate(Op):
    """A name with an underscore makes a family, which patterns can use but graphs cannot."""

    dialect = "gates"

    def infer(self, *wires):
        return wires[0]

    @classmethod
    def generate(cls, draw):
        shape = draw.shape()
        for _ in cls.operand_names:
            draw.operand(np.dtype(bool), shape)
        return cls()


class Not(_Gate):
    def evaluate(self, a):
        return ~a


class And(_Gate):
    commutative = True

    def evaluate(self, a, b):
        return a & b


class Xor(_Gate):
    commutative = True

    def evaluate(self, a, b):
        return a ^ b


class Nand(_Gate):
    commutative = True

    def evaluate(self, a, b):
        return ~(a & b)


@rule(Not)
def lower_not_gate(a):
    return Nand(a, a)


@rule(And)
def lower_and_gate(a, b):
    return Not(Nand(a, b))


@rule(Xor)
def lower_xor_gate(a, b):
    both = Nand(a, b)
    return Nand(Nand(a, both), Nand(b, both))


a = variables("a")
inverse = Nand(a, a)


@rule(Nand(inverse, inverse))
def cancel_inverters(a):
    return a


# A loaded file that defines a pipeline replaces the standard one. A run is complete when only
# ops of the target are left.
PIPELINE = Pipeline(
    [
        Phase("lower", [lower_not_gate, lower_and_gate, lower_xor_gate]),
        Phase("tidy", [cancel_inverters]),
    ],
    target=[Nand],
)
