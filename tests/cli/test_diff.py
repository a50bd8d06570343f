import pytest

from canon.cli import main

MODEL = """canon 1
def main(x: float32[n, 2], y: float32[n, 2]):
    w = Const(float32[1, 2], [3.0, {weight}])
    {name} = Mul(x, w)
    e = {op}({name})
    z = Add({operands})
    return {{"z": z}}
"""
FIRST = {"weight": 4.0, "name": "scaled", "op": "Exp", "operands": "e, y"}


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"name": "other", "operands": "y, e"}, 0, ["equal"]),
        ({"weight": 4.5}, 1, ["'scaled' (Mul)", "4.0 at [0, 1]", "4.5 at [0, 1]"]),
        ({"op": "Tanh"}, 1, ["output 'z' differs", "'e' = Exp", "'e' = Tanh"]),
    ],
)
def test_diff_shows_where_two_forms_first_part(tmp_path, capsys, changes, status, words):
    a, b = tmp_path / "a.canon", tmp_path / "b.canon"
    a.write_text(MODEL.format(**FIRST))
    b.write_text(MODEL.format(**FIRST | changes))
    assert main(["diff", str(a), str(b)]) == status
    printed = capsys.readouterr().out
    assert [word for word in words if word not in printed] == []
