import os
import subprocess
import sys
import tomllib

import pytest
from commands import EXAMPLES, program, rules_file, write

import canon
from canon import Observer, Phase, Pipeline, RuleSet, graph_pass, rule
from canon.ops import Neg
from canon.rewrite.engine.discovery import extend, load_module

NEGATE = "@rule(Neg(Neg(x)))\ndef {}(x): return x\n"


def names(pipeline):
    return [member.name for member in pipeline.rules]


def with_installed(folder, entry, *arguments):
    """Run Python with a package whose metadata is in `folder`, as pip would have left it."""
    (metadata := folder / "plugin-1.dist-info").mkdir()
    write(metadata / "METADATA", "Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
    write(metadata / "entry_points.txt", f"[canon.passes]\nplugin = {entry}\n")
    path = os.pathsep.join(map(str, [folder, EXAMPLES, EXAMPLES / "plugin"]))
    line, environment = [sys.executable, *arguments], os.environ | {"PYTHONPATH": path}
    return subprocess.run(line, capture_output=True, text=True, env=environment, cwd=folder)


def test_the_example_package_adds_its_pass(tmp_path):
    project = tomllib.loads((EXAMPLES / "plugin" / "pyproject.toml").read_text())["project"]
    (entry,) = project["entry-points"]["canon.passes"].values()
    write(tmp_path / "m.canon", program("a: float32[2]", "n = tf.Neg(a)", "y = tf.Cos(n)"))
    arguments = ["-m", "canon", "why", "m.canon", "drop_sign_under_even_function"]
    assert "fired 1 time" in with_installed(tmp_path, entry, *arguments).stdout


def test_load_knows_the_ops_of_an_installed_package(tmp_path):
    model = str(EXAMPLES / "custom_op.pbtxt")
    script = f"import canon; print(canon.canonicalize(canon.load({model!r})))"
    assert with_installed(tmp_path, "custom_op", "-c", script).stdout.startswith("canonical")


def test_a_package_may_build_on_the_standard_pipeline(tmp_path):
    text = NEGATE.format("mine") + "OWN = standard_pipeline().add(mine, after='lower')"
    rules_file(tmp_path / "builder.py", text)
    listed = with_installed(tmp_path, "builder:OWN", "-m", "canon", "list", "rules").stdout
    assert "pass mine, in phase mine" in listed and "lower_squared_difference" in listed


@pytest.mark.parametrize(
    ("entry", "first"),
    [("builder", "builder"), ("builder:OWN", "builder"), ("kit.entry", "kit.builder")],
)
def test_a_package_is_kept_if_the_user_imports_it_first(tmp_path, entry, first):
    text = NEGATE.format("mine") + "OWN = standard_pipeline().add(mine, after='lower')"
    (tmp_path / "kit").mkdir()
    write(tmp_path / "kit" / "entry.py", "from .builder import OWN")
    for folder in (tmp_path, tmp_path / "kit"):
        rules_file(folder / "builder.py", text)
    script = f"import {first}, canon; print([r.name for r in canon.standard_pipeline().rules])"
    assert with_installed(tmp_path, entry, "-c", script).stdout.count("'mine'") == 1


def test_a_broken_package_is_named(tmp_path):
    done = with_installed(tmp_path, "absent", "-m", "canon", "list", "rules")
    assert done.returncode == 2 and "entry point 'plugin' failed" in done.stderr


@pytest.mark.parametrize("order", [1, -1])
def test_a_pipeline_in_one_file_keeps_the_rules_of_another(tmp_path, order):
    leader = NEGATE.format("led") + "OWN = Pipeline([Phase('only', [led])])"
    files = [
        rules_file(tmp_path / "a.py", NEGATE.format("added")),
        rules_file(tmp_path / "b.py", leader),
    ]
    pipeline = extend(canon.standard_pipeline(), *map(load_module, files[::order]))
    assert names(pipeline) == ["added", "led"]


def test_a_rule_that_its_own_files_pipeline_lacks_gets_a_warning(tmp_path):
    module = load_module(rules_file(tmp_path / "a.py", NEGATE.format("stray") + "P = Pipeline([])"))
    with pytest.warns(UserWarning, match="stray does not run"):
        extend(canon.standard_pipeline(), module)


def test_an_imported_pipeline_does_not_take_charge(tmp_path):
    text = "from canon_passes.pipeline import STANDARD\n" + NEGATE.format("mine")
    module = load_module(rules_file(tmp_path / "imports.py", text))
    assert names(extend(canon.standard_pipeline(), module))[0] == "mine"


def test_a_file_may_have_the_name_of_a_module_and_is_run_once(tmp_path):
    path = rules_file(tmp_path / "math.py", NEGATE.format("mine"))
    assert load_module(path) is load_module(path) is not sys.modules["math"]


def test_hooks_come_round_phases_passes_and_rewrites():
    events = []

    class Log(Observer):
        pass

    for when in ("before", "after"):
        for what in ("phase", "pass", "rewrite"):

            def hook(self, subject, graph=None, when=when):
                events.append(f"{when} {getattr(subject, 'rule', subject)}")

            setattr(Log, f"{when}_{what}", hook)

    @rule(Neg)
    def drop(x):
        return x

    @graph_pass()
    def idle(graph):
        pass

    pipeline = Pipeline([Phase("phase", [RuleSet("set", [drop]), idle])])
    graph = canon.text.loads(program("a: float32[2]", "y = Neg(a)"))
    canon.canonicalize(graph, pipeline, observers=[Log()])
    assert ", ".join(events) == (
        "before phase, before set, before drop, after drop, before idle, after idle, "
        "after set, after phase"
    )


def test_a_broken_package_gives_its_file_and_line(tmp_path):
    path = write(tmp_path / "broken.py", "import canon\n\ncanon.graph_pass('order')\n")
    done = with_installed(tmp_path, "broken", "-m", "canon", "list", "rules")
    assert f"failed: {path}:3: graph_pass takes its settings by keyword" in done.stderr


def test_graph_pass_needs_no_parentheses():
    @graph_pass
    def bare(graph):
        pass

    assert canon.standard_pipeline().add(bare).passes[0].name == "bare"
