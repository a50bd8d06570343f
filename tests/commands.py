"""Runs the canon command in this process, and writes the files that it is given."""

import contextlib
import io
import json
import textwrap
from pathlib import Path
from typing import NamedTuple

from canon.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
TRANSFORMER = EXAMPLES / "transformer.pb"
# A TensorFlow loop that takes the sine of its input three times.
LOOP = """canon 1
def proceed(i: int32[()], x: float32[...]):
    three = Const(int32[()], 3)
    less = tf.Less(i, three)
    return {"less": less}
def body(i: int32[()], x: float32[...]):
    one = Const(int32[()], 1)
    j = tf.AddV2(i, one)
    inner = tf.Sin(x)
    return {"j": j, "x": inner}
def main(a: float32[n]):
    zero = Const(int32[()], 0)
    count, y = tf.While(zero, a, cond=proceed, body=body) @ "loop"
    return {"y": y}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def canon(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(map(str, arguments)))
    return Outcome(status, out.getvalue(), err.getvalue())


def program(signature, *lines):
    """The text form of a graph whose output is `y`."""
    return "\n    ".join([f"canon 1\ndef main({signature}):", *lines, 'return {"y": y}\n'])


def write(path, text):
    path.write_text(textwrap.dedent(text), "utf-8")
    return path


def rules_file(path, text):
    """A file of rules, with the names that they need."""
    head = "from canon import *\nfrom canon.ops import *\nx, y, c = variables('x y c')\n"
    return write(path, head + textwrap.dedent(text))
