"""The commands on the ops and rules of a back end, with its target and without."""

import pytest
from commands import canon, program, rules_file, write

BACK_END = """
import numpy as np

class Base(Op, abstract=True):
    dialect = "test_engine"
    def evaluate(self, x): return np.sin(x)
    def infer(self, x): return Facts(x.dtype, x.shape)

class Sine(Base):
    def decompose(self, x): return Sin(x)

class Closed(Base):
    pass

@rule(Sin(x))
def select_sine(x): return Sine(x)

@rule(Cos(x))
def rare(x): return None

@target
def engine(more: bool = False, rank: int = 4):
    pipeline = standard_pipeline().add(select_sine, *[rare] * more, after="order").allow(Base)
    return pipeline.require(Sine, "a low rank", lambda node: node.results[0].rank <= rank)
"""
COMMON = [
    f"v{k + 1} = {op}(v{k})" for k, op in enumerate(["Exp", "Cos", "Tanh", "Erf", "Atan"] * 2)
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "m.canon", program("v0: float32[n, 2]", *COMMON, "y = Sin(v10)"))
    write(tmp_path / "closed.canon", program("a: float32[2]", "y = test_engine.Closed(a)"))
    back_end = rules_file(tmp_path / "engine.py", BACK_END)
    return lambda line: canon(*line.split(), "--load", back_end)


def test_a_file_is_read_back_without_its_target(run):
    assert run("opt m.canon --target engine -o m.onnx").status == 0
    assert run("diff m.onnx m.canon").out.startswith("equal")
    assert "Sin" in run("opt m.onnx --json").json["after"]["ops"]
    assert "test_engine.Sine" in run("opt m.onnx --target engine --json").json["after"]["ops"]


@pytest.mark.parametrize("line", ["opt closed.canon", "diff closed.canon closed.canon"])
def test_the_target_that_allows_an_op_is_named(run, line):
    status, _, err = run(line)
    assert status == 1 and "test_engine.Closed is allowed by --target engine\n" in err


@pytest.mark.parametrize(("name", "flags"), [("select_sine", ""), ("rare", " --option more=True")])
def test_why_names_the_target_that_has_a_rule(run, name, flags):
    assert run(f"why m.canon {name}").err.endswith(f"--target engine{flags}\n")
    assert run(f"why m.canon {name} --target engine{flags}").status == 0


def test_the_summary_has_each_op_that_is_not_canonical(run):
    assert "2 Tanh, 1 test_engine.Sine\n" in run("opt m.canon --target engine").out


def test_a_node_that_fails_a_condition_does_not_wait(run):
    err = run("opt m.canon --target engine --option rank=1").err
    assert err.startswith("error: 1 node fails a condition of the target\n")
