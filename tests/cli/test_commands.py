import io
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from commands import EXAMPLES, TRANSFORMER, canon, program, rules_file, write

from canon.cli import COMMANDS, main, options, watching

SQUARE = program("a: float32[n], b: float32[n]", "y = tf.SquaredDifference(a, b)")
STUCK = program("a: float32[...]", "y = tf.BatchMatMulV2(a, a, adj_y=True)")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "square.canon", SQUARE)
    write(tmp_path / "stuck.canon", STUCK)
    np.savez("in.npz", a=[1.0, 5.0], b=[4.0, 3.0])
    return tmp_path


def test_opt_writes_onnx_and_sums_up(folder):
    status, out, err = canon("opt", "square.canon", "-o", "square.onnx", "--only", "lower")
    assert (status, err) == (0, "")
    assert [line.split() for line in out.splitlines()] == [
        ["before", "1", "nodes", "1", "ops", "1", "tf.SquaredDifference"],
        ["after", "2", "nodes", "2", "ops", "1", "Mul,", "1", "Sub"],
        ["canonical", "after", "1", "rewrite"],
        ["wrote", "square.onnx"],
    ]
    assert (folder / "square.onnx").stat().st_size


def test_a_graph_that_is_not_canonical_is_written_as_text_but_never_as_onnx(folder):
    write(folder / "old.onnx", "precious")
    status, _, err = canon("opt", "stuck.canon", "-o", "old.onnx")
    assert status == 1
    assert err.startswith("error: not canonical") and "--input a=" in err
    assert (folder / "old.onnx").read_text() == "precious"
    assert canon("opt", "stuck.canon", "-o", "left.canon").status == 1
    assert "tf.BatchMatMulV2" in (folder / "left.canon").read_text()


@pytest.mark.parametrize("shape", ["batch,4", "[2, 4]", "?,4", "-1,4", "(None,4,)"])
def test_a_shape_from_the_command_line_ends_the_wait(shape):
    assert canon("opt", "stuck.canon", "--input", f"a={shape}").status == 0


@pytest.mark.parametrize("value", ["[4, 3]", "b.npy"])
def test_const_binds_an_input(value):
    np.save("b.npy", [4.0, 3.0])
    np.savez("a.npz", a=[1.0, 5.0])
    out = canon("run", "square.canon", "--const", f"b={value}", "--feed", "a.npz").out
    assert out == "y float32[2]\n[9. 4.]\n"


def test_run_stores_outputs_under_any_name(folder):
    write(folder / "named.canon", SQUARE.replace('{"y": y}', '{"file": y, "a/b:0": a}'))
    assert canon("run", "named.canon", "--feed", "in.npz", "-o", "out.npz").status == 0
    with np.load("out.npz") as stored:
        assert [(k, v.tolist()) for k, v in stored.items()] == [("file", [9, 4]), ("a/b:0", [1, 5])]


def test_json_has_the_counts_of_each_rule_and_nothing_else_is_printed(folder):
    noisy = rules_file(folder / "noisy.py", "print('hello')\n@rule(Sub)\ndef idle(x, y): print(x)")
    outcome = canon("opt", "square.canon", "--json", "--print-after", "lower", "--load", noisy)
    counts = outcome.json["rules"]["lower_squared_difference"]
    assert (counts["tries"], counts["firings"], counts["deferrals"]) == (1, 1, 0)
    assert outcome.json["after"] == {"nodes": 2, "ops": {"Mul": 1, "Sub": 1}}
    assert "# after lower" in outcome.err


def test_stats_is_a_table():
    rows = [line.split() for line in canon("opt", "square.canon", "--stats").out.splitlines()]
    assert rows[0] == ["rule", "tries", "firings", "deferrals", "ms"]
    assert rows[1][:4] == ["lower_squared_difference", "1", "1", "0"]


@pytest.mark.parametrize("name", ["lower", "lower_tensorflow", "lower_squared_difference"])
def test_print_after_takes_a_phase_a_pass_or_a_rule(name):
    assert "= Sub(a, b)" in canon("opt", "square.canon", "--print-after", name).out


@pytest.mark.parametrize(
    "flags",
    [["--limit", "0"], ["--disable", "lower_squared_difference"], ["--only", "lower_unary"]],
)
def test_rules_can_be_kept_from_firing(flags):
    outcome = canon("opt", "square.canon", "--json", *flags)
    assert (outcome.status, outcome.json["rewrites"]) == (1, 0)


def test_show_names_what_is_unsupported(folder):
    text = (EXAMPLES / "custom_op.pbtxt").read_text().replace("GatedUnit", "Unheard")
    shown = canon("show", write(folder / "m.pbtxt", text), "--json").json
    assert shown["inputs"] == {"x": "float32[x.0, 8]"}
    assert shown["ops"] == {"tf.Tanh": 1, "tf.Unheard": 1}
    assert shown["unsupported"][0].startswith("tf.Unheard is not supported (1 node, 'gate')")


def test_list_has_ops_and_loaded_rules():
    assert "\n  Transpose(x, perm=)" in canon("list", "ops").out
    listed = canon("list", "rules", "--json", "--load", EXAMPLES / "wrong_rule.py").json
    assert {"drop_scale", "lower_squared_difference"} <= {entry["rule"] for entry in listed}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("otp", "did you mean 'opt'"),
        ("opt", "required: MODEL"),
        ("opt missing.pb", "missing.pb"),
        ("opt square.canon --verif", "unrecognized"),
        ("opt square.canon -o out.txt", "must end in .onnx"),
        ("opt square.canon -o no/such/folder.onnx", "cannot write"),
        ("opt square.canon -o out.onnx --opset 3", "opset"),
        ("opt square.canon --limit -1", "whole number"),
        ("opt square.canon --input a=1x2", "'1x2' in 'a=1x2' is not a size"),
        ("opt square.canon --input a=1 --input a=2", "twice"),
        ("opt square.canon --const b", "NAME="),
        ("opt square.canon --const b=[[1],[1,2]]", "cannot read"),
        ("opt square.canon --const b=missing.npy", "cannot read missing.npy"),
        ("opt square.canon --disable lower_squared_diference", "mean 'lower_squared_difference'"),
        ("opt square.canon --disable fold_constants", "part of every run"),
        ("opt square.canon --print-after lowr", "did you mean 'lower'"),
        ("opt square.canon --load missing.py", "no such file"),
        ("opt square.canon --load no_such_module", "No module named"),
        ("opt square.canon --feed square.canon", "numpy.savez"),
        ("opt stuck.canon --input a=2,2 --feed in.npz", "cannot verify with in.npz"),
        ("run square.canon", "input 'a' (float32[n]) is not fed"),
        ("why square.canon lower_squared", "there is no rule"),
        ("why square.canon lower_tensorflow", "holds several rules"),
        ("why square.canon lower_squared_difference z", "there is no node 'z'"),
        ("view square.canon -o page.dot", "must end in .html"),
        ("list opps", "invalid choice"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(line, message):
    status, _, err = canon(*line.split())
    assert status == 2
    assert err.startswith("error: ") and err.count("\n") == 1 and message in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@rule(Transpose(x, prem=c))\ndef f(x): pass", "bad.py:4: there is no Transpose attr"),
        ("@rule(Neg(x))\ndef f(z): pass", "bad.py:4: rule f: the parameter 'z'"),
        ("def f(:", "line 4"),
        ("raise SystemExit(0)", "bad.py:4: SystemExit"),
        (
            "@rule(Sub)\ndef f(x, y):\n  return 1 / 0",
            "rule f at 'y' (Sub) raised ZeroDivisionError",
        ),
    ],
)
def test_a_mistake_in_a_rules_file_is_reported_with_its_line(folder, text, message):
    status, _, err = canon("opt", "square.canon", "--load", rules_file(folder / "bad.py", text))
    assert status == 2 and message in err


def test_a_mistake_in_an_op_is_reported_with_its_line(folder):
    ops = rules_file(folder / "ops.py", "class Odd(Op):\n  def evaluate(self, x): return x.missing")
    write(folder / "odd.canon", program("a: float32[n]", "y = user.Odd(a)"))
    status, _, err = canon("run", "odd.canon", "--load", ops, "--feed", "in.npz")
    assert status == 2 and "ops.py:5: AttributeError in evaluate" in err


def test_a_file_that_adds_nothing_gets_a_warning(folder):
    empty = rules_file(folder / "empty.py", "def forgot_the_decorator(x): return x")
    status, _, err = canon("opt", "square.canon", "--load", empty)
    assert status == 0 and err.startswith("warning: ") and "has no public rule" in err


def test_a_warning_is_a_plain_line(folder):
    text = "import warnings\nwarnings.warn('mind the gap')\n@rule(Neg)\ndef idle(x): pass"
    outcome = canon("opt", "square.canon", "--load", rules_file(folder / "warns.py", text))
    assert outcome.err == "warning: mind the gap\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_shows_an_example(command):
    status, out, _ = canon(command, "--help")
    assert status == 0 and f"\n  canon {command} " in out


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def on_terminal(monkeypatch):
    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", screen := Terminal())
            patch.setattr(sys, "stderr", screen)
            main(list(map(str, arguments)))
        return screen.getvalue()

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    return run


def test_colour_is_for_terminals_that_want_it(on_terminal, monkeypatch):
    assert "\x1b[32mcanonical" in on_terminal("opt", "square.canon")
    assert "\x1b" not in canon("opt", "square.canon").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in on_terminal("opt", "square.canon")


def test_a_long_run_shows_a_bar_on_a_terminal_alone(on_terminal, monkeypatch):
    monkeypatch.setattr(watching, "_PATIENCE", 0)
    assert "nodes/s" in on_terminal("opt", TRANSFORMER)
    assert canon("opt", TRANSFORMER).err == ""


def test_a_long_job_with_no_steps_shows_a_clock(on_terminal, monkeypatch):
    def slow_load(*arguments, **keywords):
        for _ in range(6000):
            if "reading" not in sys.stderr.getvalue():
                time.sleep(0.01)
        return load(*arguments, **keywords)

    load = options.load
    monkeypatch.setattr(watching, "_PATIENCE", 0)
    monkeypatch.setattr(options, "load", slow_load)
    assert "reading: 00:0" in on_terminal("show", "square.canon")


def test_control_characters_in_names_do_not_reach_the_terminal(folder):
    write(folder / "odd.canon", SQUARE.replace('"y"', r'"\x1b[2J"'))
    assert r"\x1b[2J" in canon("show", "odd.canon").out


def test_a_closed_pipe_and_a_narrow_encoding_change_nothing(folder):
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "canon", "opt", "stuck.canon", "--stats", "-o", "é.canon"]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, text=True, env=narrow)
    os.close(writer)
    assert done.returncode == 1 and done.stderr.startswith("error: not canonical")
    assert "Error" not in done.stderr and (folder / "é.canon").exists()


def test_an_onnx_model_does_not_pay_for_tensorflow():
    script = (
        "import sys, canon; from canon.cli import main\n"
        f"main(['opt', {str(EXAMPLES / 'encoder.onnx')!r}, '-o', 'out.onnx'])\n"
        "print([name for name in sys.modules if 'tensorflow.' in name])\n"
        "print(canon.dialects.tensorflow.Conv2D.name)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.endswith("wrote out.onnx\n[]\ntf.Conv2D\n")


def test_help_and_opt_import_only_what_they_need():
    script = (
        "import sys; from canon.cli import main\n"
        "main(['--help']); main(['opt', 'square.canon'])\n"
        "print({'onnx', 'hypothesis', 'tqdm', 'canon.differential'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")
