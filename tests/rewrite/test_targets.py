"""Named targets, their options and conditions, and rules that join one phase."""

import pytest
from commands import canon as command

import canon
from canon import CanonError, Graph, RuleSet, ops, placeholder, rule

PLUGIN = """
from typing import Literal
import canon
from canon import ops

@canon.rule(ops.Sin)
def swap(x):
    return ops.Cos(x)

@canon.target
def odd(swapping: bool = True, most=2, mode: Literal["1", "a"] = "a"):
    "Has cosines."
    pipeline = canon.standard_pipeline().add(*[swap] * swapping, into="simplify")
    return pipeline.require(ops.Unary, f"rank {most}", lambda node: node.results[0].rank <= most)
"""
MODEL = 'canon 1\ndef main(x: float32[n, 2]):\n    y = Sin(x)\n    return {"y": y}\n'


@pytest.fixture
def opt(tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "__init__.py").write_text(PLUGIN)
    (tmp_path / "m.canon").write_text(MODEL)
    return lambda *flags: command("opt", tmp_path / "m.canon", "--load", tmp_path / "odd", *flags)


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("", "Sin"),
        ("--target standard", "Sin"),
        ("--target odd --option mode=1", "Cos"),
        ("--target odd --option swapping=false", "Sin"),
    ],
)
def test_a_target_runs_only_when_it_is_chosen(opt, flags, kind):
    assert kind in opt("--json", *flags.split()).json["after"]["ops"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target od", "odd"),
        ("--target odd --option mots=1", "most"),
        ("--target odd --option most=many", "cannot have most=many"),
        ("--target odd --option mode=b", "expected one of '1', 'a'"),
        ("--option most=1", "--target"),
    ],
)
def test_a_wrong_name_or_option_is_an_error(opt, flags, message):
    status, _, err = opt(*flags.split())
    assert status == 2 and message in err


def test_the_report_names_the_condition_that_fails(opt, tmp_path):
    status, _, err = opt("--target", "odd", "--option", "most=1", "-o", tmp_path / "m.onnx")
    assert status == 1 and not (tmp_path / "m.onnx").exists()
    assert "Cos (1 node, 'y') fails the target's condition: rank 1" in err


def test_targets_are_listed_with_their_options(opt, tmp_path):
    out = command("list", "targets", "--load", tmp_path / "odd").out
    assert "standard" in out and "odd swapping=true most=2 mode=a" in out


def test_a_condition_that_lacks_a_fact_says_how_to_give_it():
    x = placeholder("x", "float32", ["n"])
    small = canon.standard_pipeline().require(
        ops.Sin, "short", lambda node: node.results[0].static_size(0) < 9
    )
    (cause,) = canon.canonicalize(Graph([x], {"y": ops.Sin(x)}), small).causes
    assert cause.kind == "condition" and "--input x=" in cause.message


@rule(ops.Sin)
def idle(x):
    return None


@pytest.mark.parametrize("phase", ["fuse", "decompose"])
def test_a_rule_joins_just_the_phase_that_it_names(phase):
    standard = canon.standard_pipeline()
    for added in (standard.add(idle, into=phase), standard.add(RuleSet("s", [idle], into=phase))):
        phases = added.enable("decompose")._awake().phases
        assert [each.name for each in phases if idle in each.rules] == [phase]
    with pytest.raises(CanonError, match="fuse"):
        standard.add(idle, into="fusee")


def test_an_enabled_phase_stays_before_what_builds_on_it():
    pipeline = canon.standard_pipeline().enable("decompose").add(idle, after="decompose")
    names = [phase.name for phase in pipeline.enable("decompose", "explicit_broadcasts").phases]
    assert names[-3:] == ["decompose", "idle", "explicit_broadcasts"]
