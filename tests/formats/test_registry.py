"""A front end and a file format from outside the package, on the public API alone."""

import numpy as np
import onnxruntime
import pytest
from commands import canon, write

import canon as library
from canon.formats.registry import FORMATS

PLUGIN = """
import numpy as np

import canon
from canon import CanonError, Graph, Op, ops, placeholder, rule


class _Toy(Op):
    dialect = "toy"

    @classmethod
    def generate(cls, draw):
        x = draw.operand(canon.FLOATS)
        if len(cls.operand_names) > 1 and draw.present():
            draw.operand(x.dtype, ())
        return cls()


class Twice(_Toy):
    def evaluate(self, x):
        return x + x


class Flip(_Toy):
    def evaluate(self, x):
        return x.T


class Shift(_Toy):
    def evaluate(self, x, by=None):
        return x + (1 if by is None else by)


@rule(Twice)
def lower_twice(x):
    return x * 2


@rule(Flip)
def lower_flip(x):
    return ops.transpose(x, range(x.rank)[::-1])


@rule(Shift)
def lower_shift(x, by=None):
    return x + (1 if by is None else by)


def read(path):
    inputs = {name: placeholder(name, np.float32) for name in "xb"}
    values = dict(inputs)
    for line in path.read_text().splitlines():
        name, kind, *operands = line.split()
        if kind not in globals():
            raise CanonError(f"no op {kind}")
        values[name] = globals()[kind](*[values[operand] for operand in operands])
    return Graph(inputs.values(), {name: values[name] for name in "yz"})


def write(graph, path):
    path.write_text(" ".join(node.kind for node in graph.ordered()))
    path.with_suffix(".names").write_text(" ".join(graph.outputs))


canon.register_format(".toy", read=read)
canon.register_format(".ops", write=write)
"""
MODEL = "a Twice x\nc Flip a\ny Shift c\nz Shift y b\n"
BOUND = ["--load", "toy.py", "--input", "x=1,n", "--const", "b=10"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "toy.py", PLUGIN)
    write(tmp_path / "m.TOY", MODEL)
    built_in = dict(FORMATS)
    yield tmp_path
    FORMATS.clear()
    FORMATS.update(built_in)


def test_opt_converts_its_file():
    assert canon("opt", "m.TOY", *BOUND, "--output", "z", "--verify", "-o", "m.onnx").status == 0
    (z,) = onnxruntime.InferenceSession("m.onnx").run(None, {"x": np.float32([[1, 2]])})
    assert z.tolist() == [[13], [15]]


def test_its_rules_wait_and_are_checked_like_any_other():
    status, _, err = canon("opt", "m.TOY", "--load", "toy.py", "-o", "m.ops")
    assert status == 1 and "waits for the rank of input 'x'" in err
    assert canon("check", "toy.py", "--firings", "20").status == 0


def test_every_command_takes_the_file():
    np.savez("in.npz", x=[[1, 2]])
    assert "[[3.]\n [5.]]" in canon("run", "m.TOY", *BOUND, "--feed", "in.npz").out
    assert canon("show", "m.TOY", *BOUND, "--json").json["ops"]["toy.Shift"] == 2
    assert "fired 2 times" in canon("why", "m.TOY", "lower_shift", *BOUND).out
    assert canon("diff", "m.TOY", "m.TOY", *BOUND).status == 0
    assert canon("view", "m.TOY", *BOUND, "-o", "m.html").status == 0


def test_a_writers_files_arrive_together(folder):
    assert canon("opt", "m.TOY", *BOUND, "-o", "m.ops").status == 0
    assert (folder / "m.ops").read_text().startswith("Input ")
    assert (folder / "m.names").read_text() == "y z"


@pytest.mark.parametrize(
    ("name", "message"), [("bad.toy", "bad.toy: no op Thrice"), ("no.toy", "cannot read no.toy")]
)
def test_a_readers_error_names_the_file(folder, name, message):
    write(folder / "bad.toy", "y Thrice x")
    status, _, err = canon("show", name, "--load", "toy.py")
    assert status == 2 and message in err


@pytest.mark.parametrize("suffix", [".onnx", ".CANON", "toy", ".a.b"])
def test_a_built_in_or_malformed_suffix_is_refused(suffix):
    with pytest.raises(library.CanonError, match=r"built in|needs a suffix"):
        library.register_format(suffix, write=print)
