import json

import pytest

from canon.cli import check, main

RULES = """
from canon import RuleSet, ops, rule

@rule(ops.Abs)
def right(x):
    print("noise")
    return ops.Abs(-x)

@rule(ops.Neg)
def wrong(x):
    return x

@rule(ops.Floor)
def _private(x):
    return -ops.Ceil(-x)

in_a_set = RuleSet("in_a_set", [_private])
"""


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "rules_to_check.py"
    path.write_text(RULES)
    return str(path)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_json_has_one_verdict_for_each_public_rule_and_set(rules, capfd, jobs):
    assert main(["check", rules, "--json", "--firings", "10", "--jobs", jobs]) == 1
    verdicts = json.loads(capfd.readouterr().out)
    assert [(v["rule"], v["verdict"]) for v in verdicts] == [
        ("right", "passed"),
        ("wrong", "refuted"),
        ("in_a_set", "passed"),
    ]
    assert 10 <= verdicts[0]["firings"] < 30


def test_only_picks_rules_by_name(rules, capsys):
    assert main(["check", rules, "--only", "^ri", "--firings", "5"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "1 passed"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "("], "no regular expression"),
        (["--only", "absent"], "that matches 'absent'"),
        (["--firings", "0"], "at least 1"),
        (["--jobs", "0"], "at least 1"),
        (["--seconds", "0"], "above 0"),
        (["--seconds", "nan"], "above 0"),
    ],
)
def test_bad_flags_are_usage_errors(rules, capsys, flags, message):
    assert main(["check", rules, *flags]) == 2
    assert message in capsys.readouterr().err


CRASHING = """
import os
from canon import Op, ops, rule

class Broken(Op):
    def evaluate(self, x):
        return x

    @classmethod
    def generate(cls, draw):
        return draw.no_such_method()

@rule(Broken)
def ungenerated(x):
    return x

@rule(ops.Neg)
def fatal(x):
    os._exit(1)

@rule(ops.Floor)
def endless(x):
    while True:
        pass

@rule(ops.Abs)
def right(x):
    return ops.Abs(-x)
"""


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("ungenerated", ["--jobs", "1"], "no_such_method"),
        ("fatal", ["--jobs", "2"], "died"),
        ("endless", ["--jobs", "1", "--seconds", "2"], "did not end"),
    ],
)
def test_a_crash_is_the_verdict_of_its_rule_alone(
    tmp_path, capfd, monkeypatch, name, flags, message
):
    monkeypatch.setattr(check, "_GRACE_SECONDS", 0.1)
    path = tmp_path / f"crashing_{name}.py"
    path.write_text(CRASHING)
    only = ["--only", f"{name}|right", "--firings", "2"]
    assert main(["check", str(path), "--json", *only, *flags]) == 1
    crashed, other = json.loads(capfd.readouterr().out)
    assert (crashed["verdict"], other["verdict"]) == ("crashed", "passed")
    assert message in crashed["details"]


def test_a_pass_names_its_gaps_as_text_and_as_json(tmp_path, capsys):
    path = tmp_path / "rule_with_a_gap.py"
    path.write_text(
        "from canon import ops, rule\n@rule(ops.Abs)\ndef gap(x):\n"
        "    if x.node.name == 'never':\n        return x\n    return ops.Abs(-x)\n"
    )
    gap = "line 5 of rule_with_a_gap.py: return x"
    assert main(["check", str(path), "--firings", "10"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        f"    never reached: {gap}",
        "1 passed (1 with parts that were never reached)",
    ]
    assert main(["check", str(path), "--firings", "10", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["unreached"] == [gap]


def test_only_finds_a_rule_within_a_set(rules, capsys):
    assert main(["check", rules, "--only", "private", "--firings", "5", "--json"]) == 0
    assert [verdict["rule"] for verdict in json.loads(capsys.readouterr().out)] == ["_private"]


OPS = """
import numpy as np
from canon import Facts, Op, ops

class Sine(Op):
    dialect = "test_check"
    def evaluate(self, x): return np.sin(x)
    def infer(self, x): return Facts(x.dtype, x.shape)
    def decompose(self, x): return ops.Sin(x)

class Cosine(Op):
    dialect = "test_check"
    def evaluate(self, x): return np.cos(x)
    def infer(self, x): return Facts(x.dtype, x.shape)
    def decompose(self, x): return ops.Sin(x)
"""


def test_the_decomposition_of_each_op_is_checked(tmp_path, capsys):
    (path := tmp_path / "ops_to_check.py").write_text(OPS)
    assert main(["check", str(path), "--json", "--firings", "30", "--jobs", "1"]) == 1
    right, wrong = json.loads(capsys.readouterr().out)
    assert (right["rule"], right["verdict"]) == ("decompose of Sine", "passed")
    assert (wrong["rule"], wrong["verdict"]) == ("decompose of Cosine", "refuted")
    names = {}
    exec(f"import canon.testing\n{OPS}\n{wrong['details']}", names)
    with pytest.raises(AssertionError, match="decompose of Cosine is wrong"):
        names["test_Cosine"]()
