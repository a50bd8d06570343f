import json

import pytest

from canon.cli import main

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
    ],
)
def test_bad_flags_are_usage_errors(rules, capsys, flags, message):
    assert main(["check", rules, *flags]) == 2
    assert message in capsys.readouterr().err
