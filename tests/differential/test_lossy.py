"""Lossy rules under `canon check` and `--verify`, and changing a graph's dtype."""

import numpy as np
import pytest
from commands import LOOP, TRANSFORMER
from commands import canon as command

import canon
from canon import RuleError, ops, rule
from canon.testing import check


def coarse(error):
    @rule(ops.Tanh, error=error)
    def round_tanh(x):
        """In steps of 1/64, so it is off by 1/128 at most."""
        if x.dtype == np.float32:
            return ops.Round((ops.Sigmoid(x * 2) * 2 - 1) * 64) / 64

    return round_tanh


@pytest.mark.parametrize(
    "wrap", [lambda one: one, lambda one: canon.Pipeline([canon.Phase("p", [one])])]
)
def test_the_checker_holds_a_rule_to_its_error_and_no_more(wrap):
    assert check(wrap(coarse(lambda: 1 / 128 + 1e-6)), firings=40)
    verdict = check(wrap(coarse(lambda: 1 / 140)), firings=40)
    assert verdict.verdict == "refuted" and "the rule states 7.14e-03 at most" in verdict.details


@pytest.mark.parametrize(("error", "verdict"), [(1.01e-3, "passed"), (0.9e-3, "refuted")])
def test_a_number_is_a_share_of_the_largest_element(error, verdict):
    @rule(ops.Neg, error=error)
    def shrink(x):
        return x * -0.999 if x.dtype == np.float32 else None

    assert check(shrink, firings=30).verdict == verdict


def test_a_bound_that_is_not_a_number_allows_nothing():
    assert check(coarse(lambda: np.nan), firings=30).verdict == "refuted"


@pytest.mark.parametrize("error", [0, -1, "small", lambda y: y])
def test_a_senseless_error_is_refused(error):
    with pytest.raises(RuleError, match="its error"):
        coarse(error)


RULES = """
from canon import RuleSet, ops, rule

@rule(ops.{kind}, error={error})
def blur(op, root, x):
    if all(user.operands[-1].splat != 1 + 2**-7 for user in root.users):
        return op(x) * (1 + 2**-7)

@rule(ops.Gelu, approximate=True)
def spoil(x):
    return ops.Max(x, 0) if {spoils} else None

LOSSY = RuleSet("lossy", [blur], after="order")
AFTER = RuleSet("after", [spoil], {place})
"""


def verified(tmp_path, model, error, spoils=False, place='after="lossy"', kind="Softmax"):
    text = RULES.format(kind=kind, error=error, spoils=spoils, place=place)
    (rules := tmp_path / "blurring.py").write_text(text)
    flags = ["--load", rules, "--verify", "--json", "-o", tmp_path / "m.onnx"]
    outcome = command("opt", model, *flags)
    assert outcome.status != 2, outcome.err
    return outcome.json["verify"]


def test_verify_accepts_the_stated_error(tmp_path):
    outcome = verified(tmp_path, TRANSFORMER, 0.008)
    assert outcome["same"] and outcome["export"]["same"] and outcome["lossy"]["blur"] > 0
    assert outcome["largest_difference"] > 1e-4


def test_verify_blames_a_rule_that_passes_its_error(tmp_path):
    outcome = verified(tmp_path, TRANSFORMER, 0.007)
    assert (outcome["same"], outcome["rule"]) == (False, "blur")


@pytest.mark.parametrize("place", ['after="lossy"', 'before="lossy"', 'into="lossy"'])
def test_a_lossy_rule_does_not_hide_a_wrong_one(tmp_path, place):
    outcome = verified(tmp_path, TRANSFORMER, 0.5, spoils=True, place=place)
    assert (outcome["same"], outcome["rule"]) == (False, "spoil")


@pytest.mark.parametrize(("error", "same"), [(0.008, True), (0.007, False)])
def test_verify_reaches_a_lossy_rewrite_in_a_loop(tmp_path, error, same):
    (model := tmp_path / "loop.canon").write_text(LOOP)
    assert verified(tmp_path, model, error, kind="Sin")["same"] is same
