"""A branch that is invalid on its operands fails the runs that take it, and no others."""

import numpy as np
import pytest
from onnx_running import exported, run

import canon
from canon import CanonError
from canon.text import loads

BRANCHES = """canon 1
def invalid(a: pending):
    shape = Const(int32[1], [7])
    y = tf.Reshape(a, shape) @ "misfit"
    return {"0": y}
def valid(a: pending):
    y = tf.Neg(a)
    return {"0": y}
"""


def choice(then_branch, else_branch):
    return loads(f"""{BRANCHES}
def main(p: bool[()], x: float32[2]):
    y = tf.If(p, x, then_branch={then_branch}, else_branch={else_branch}) @ "cond"
    return {{"y": y}}
""")


@pytest.mark.parametrize("safe", [False, True])
def test_only_a_run_that_takes_the_branch_fails(safe):
    graph = choice("valid", "invalid") if safe else choice("invalid", "valid")
    with pytest.warns(UserWarning, match="a run that takes one branch of 'cond' .* 'misfit'"):
        assert canon.canonicalize(graph).complete
    model, x = exported(graph)[0], np.array([1, 2], "f")
    assert str(graph.outputs["y"].facts) == "float32[2]"
    for runner in (lambda feeds: canon.evaluate(graph, feeds), lambda feeds: run(model, feeds)):
        assert runner({"p": np.array(safe), "x": x})[0].tolist() == [-1, -2]
        with pytest.raises(Exception, match="invalid branch: 'misfit'"):
            runner({"p": np.array(not safe), "x": x})


def test_a_model_with_no_valid_branch_is_refused():
    with pytest.raises(CanonError, match="misfit"):
        canon.canonicalize(choice("invalid", "invalid"))
