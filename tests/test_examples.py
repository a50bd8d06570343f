"""The examples for rule authors do what their docstrings say."""

import itertools

import numpy as np
import pytest
from commands import EXAMPLES, TRANSFORMER, canon, program, write

SOUND = ["custom_op.py", "fusion.py", "gates.py", "plugin/canon_even_functions.py"]


@pytest.mark.parametrize("name", SOUND)
def test_the_sound_examples_pass_the_checker(name):
    outcome = canon("check", EXAMPLES / name, "--jobs", 1, "--firings", 10)
    assert outcome.status == 0, outcome.out


def test_the_wrong_rule_is_refuted():
    (verdict,) = canon("check", EXAMPLES / "wrong_rule.py", "--json").json
    assert (verdict["rule"], verdict["verdict"]) == ("drop_scale", "refuted")


def test_the_custom_op_converts(tmp_path):
    flags = ["--load", EXAMPLES / "custom_op.py", "--verify", "-o", tmp_path / "gate.onnx"]
    assert canon("opt", EXAMPLES / "custom_op.pbtxt", *flags).status == 0


def test_the_fusion_finds_every_layer_norm():
    outcome = canon("opt", TRANSFORMER, "--load", EXAMPLES / "fusion.py", "--verify", "--json").json
    norms = outcome["before"]["ops"]["tf.SquaredDifference"]
    assert outcome["rules"]["fuse_moments_norm"]["firings"] == norms > 0
    assert outcome["verify"]["same"]


def test_an_op_that_infers_its_operands_type_does_not_pass_on_its_elements(tmp_path):
    text = program("", "c = Const(bool[2], [True, False])", "y = gates.Not(c)")
    flags = ["--load", EXAMPLES / "gates.py", "--print-after", "tidy"]
    assert "[False, True]" in canon("opt", write(tmp_path / "m.canon", text), *flags).out


def test_the_gates_become_a_half_adder_of_nands(tmp_path):
    rules, nands = ["--load", EXAMPLES / "gates.py"], tmp_path / "nands.canon"
    outcome = canon("opt", EXAMPLES / "gates.canon", *rules, "--json", "-o", nands)
    assert (outcome.status, outcome.json["after"]["ops"]) == (0, {"gates.Nand": 4})
    a, b = zip(*itertools.product([False, True], repeat=2), strict=True)
    np.savez(tmp_path / "in.npz", a=a, b=b)
    canon("run", nands, *rules, "--feed", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as out:
        assert (out["sum"].tolist(), out["no_carry"].tolist()) == ([0, 1, 1, 0], [1, 1, 1, 0])
