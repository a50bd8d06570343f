from typing import Literal

import attrs
import numpy as np
import pytest

from canon import CanonError, Op, const, ops, placeholder
from canon.ir import Tensor


class Scaled(Op):
    factor: float
    axes: tuple[int, ...] = ()
    mode: Literal["up", "down"] = "up"

    def evaluate(self, x):
        return x * self.factor


def test_equal_ops_are_one_frozen_attrs_object():
    op = Scaled(factor=2, axes=[np.int64(1)])
    assert op is Scaled(axes=(1,), factor=2.0, mode="up")
    assert attrs.evolve(op, factor=3) is Scaled(factor=3, axes=[1])
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        op.factor = 1


def test_the_two_zeros_are_different_attributes_and_constants():
    assert Scaled(factor=0.0) is not Scaled(factor=-0.0)
    assert const(0.0).op is not const(-0.0).op
    assert const(np.nan).op is const(np.nan).op


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, "needs the attribute 'factor'"),
        ({"factor": "2"}, "cannot have factor='2'"),
        ({"factor": 1, "axes": [1.5]}, "cannot have axes"),
        ({"factor": 1, "mode": "left"}, "one of 'up', 'down'"),
        ({"factr": 1}, "did you mean 'factor'"),
    ],
)
def test_bad_attributes_are_named(attributes, message):
    with pytest.raises(CanonError, match=message):
        Scaled(**attributes)


def test_an_op_without_inference_is_pending_and_so_are_its_users():
    assert (-Scaled(placeholder("x", "float32", [2]), factor=2)).pending


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: x + const([1, 2, 3], "float32"), "2 and 3 do not broadcast"),
        (lambda x: x + const(1), "dtypes differ"),
        (lambda x: ops.Neg(x, x), "takes 1 operand"),
        (lambda x: ops.cast(x, "int32") * 0.5, "cannot hold 0.5"),
        (lambda x: ops.reshape(x, [3]), "do not fill"),
    ],
)
def test_ill_typed_nodes_cannot_be_built(build, message):
    with pytest.raises(CanonError, match=message):
        build(placeholder("x", "float32", [2]))


def test_large_tensors_that_differ_only_at_the_end_are_different():
    a = np.zeros(5000)
    b = np.append(a[1:], 1.0)
    assert Tensor(a) == Tensor(np.broadcast_to(0.0, 5000))
    assert Tensor(b) == Tensor(b[::-1].copy()[::-1])
    assert Tensor(a) != Tensor(b)


def test_a_constant_does_not_follow_the_array_that_it_was_made_from():
    array = np.ones(3)
    value = const(array)
    array[0] = 5
    assert value.array.tolist() == [1, 1, 1]


def test_sizes_that_depend_on_data_are_never_taken_for_equal():
    x, y = (placeholder(name, "bool", [4]) for name in "xy")
    assert ops.NonZero(x).shape[0] != ops.NonZero(y).shape[0]


def test_shape_arithmetic_resolves_with_dynamic_sizes():
    x = placeholder("x", "float32", ["batch", "length", 8])
    batch, length, _ = ops.entries(ops.cast(ops.Shape(x), "int32"))
    assert str(ops.reshape(x, [batch * length, 8]).facts) == "float32[batch*length, 8]"


def test_integers_that_wrap_round_are_not_tracked():
    assert (const(2**30, "int32") * 4).facts.elements is None


@pytest.mark.parametrize("op", [ops.Neg, ops.Neg()])
def test_an_op_on_arrays_alone_points_to_const(op):
    with pytest.raises(CanonError, match=r"canon\.const\(array\)"):
        op(np.float32([1]))
