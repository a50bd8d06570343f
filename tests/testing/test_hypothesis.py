"""Hypothesis's settings apply, and its database keeps counterexamples and verdicts."""

import contextlib
import importlib
import json
import sys

import hypothesis
import pytest
from hypothesis.database import InMemoryExampleDatabase

from canon import ops, rule, variables
from canon.cli import main
from canon.rewrite.engine import discovery
from canon.testing import check

x = variables("x")


@rule(ops.Neg(ops.Neg(x)))
def cancel_negations(x):
    return x


@rule(ops.Abs(x))
def wrong_at_rank_four(x):
    return x if x.ranked and x.rank == 4 else ops.Abs(-x)


@contextlib.contextmanager
def profile(**settings):
    previous = hypothesis.settings.get_current_profile_name()
    hypothesis.settings.register_profile(
        "trial", derandomize=False, **{"database": None, **settings}
    )
    hypothesis.settings.load_profile("trial")
    try:
        yield
    finally:
        hypothesis.settings.load_profile(previous)


def test_a_profile_says_how_many_examples_hypothesis_draws():
    drawn = []

    @rule(ops.Neg(ops.Neg(x)))
    def counting(x):
        drawn.append(hypothesis.currently_in_test_context())
        return x

    with profile(max_examples=70):
        assert check(counting, firings=5)
    assert 50 <= sum(drawn) <= 140
    drawn.clear()
    with profile(phases=[hypothesis.Phase.shrink]):
        assert check(counting, firings=5)
    assert drawn and not any(drawn)


def test_the_seed_of_the_pytest_plugin_replaces_the_default_one(pytester):
    pytester.makepyfile(
        """
        from canon import ops, rule
        from canon.testing import check

        def test_seeds():
            right = rule(ops.Abs)(lambda x: ops.Abs(-x))
            assert [check(right, firings=2, seed=seed).seed for seed in (0, 5)] == [77, 5]
        """
    )
    pytester.runpytest_subprocess("--hypothesis-seed=77").assert_outcomes(passed=1)


def test_the_last_counterexample_is_tried_first():
    with profile(database=InMemoryExampleDatabase()):
        first, again = (check(wrong_at_rank_four, seed=seed) for seed in (0, 1))
    assert first.attempts > again.attempts == 1
    assert first.details == again.details


RULES = """
from canon import Op, ops, rule
import sign_of_rules

class Same(Op):
    exact = True

    def evaluate(self, x):
        return x

def _flipped(x):
    return -x

@rule(ops.Abs)
def calls(x):
    return ops.Abs(_flipped(x))

@rule(ops.Abs)
def imports(x):
    return ops.Abs(x * sign_of_rules.SIGN)

@rule(Same)
def own_op(x):
    return x
"""


@pytest.fixture
def checked(tmp_path, capsys, monkeypatch):
    """Checks the files as a new process would, and gives the rules that were not cached."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def run(*flags, rules=RULES, sign=-1):
        (tmp_path / "cached_rules.py").write_text(rules)
        (tmp_path / "sign_of_rules.py").write_text(f"SIGN = {sign}")
        discovery._import_file.cache_clear()
        importlib.invalidate_caches()
        for name in ("cached_rules", "sign_of_rules"):
            sys.modules.pop(name, None)
        path = str(tmp_path / "cached_rules.py")
        main(["check", path, "--json", "--jobs", "1", "--firings", "5", *flags])
        verdicts = json.loads(capsys.readouterr().out)
        return {v["rule"]: v["verdict"] for v in verdicts if not v["cached"]}

    with profile(database=InMemoryExampleDatabase()):
        assert len(run()) == 3
        yield run


def test_a_rule_that_has_not_changed_is_not_checked_again(checked):
    assert checked() == {}
    assert len(checked("--seed", "1")) == len(checked("--no-cache")) == 3


def test_an_edit_has_just_the_rules_that_rest_on_it_checked_again(checked):
    assert checked(rules=RULES.replace("return -x", "return x + x")) == {"calls": "refuted"}
    assert checked(sign=2) == {"calls": "passed", "imports": "refuted"}
    other_meaning = RULES.replace("        return x", "        return x[()] * 0")
    assert checked(rules=other_meaning) == {"imports": "passed", "own_op": "refuted"}


def test_a_rule_that_reads_what_is_not_code_is_always_checked(checked):
    rules = RULES.replace("    return -x", "    import math; return -x")
    assert checked(rules=rules) == checked(rules=rules) == {"calls": "passed"}
