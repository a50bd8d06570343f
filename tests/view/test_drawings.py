import json
import re

from commands import TRANSFORMER, program, rules_file, write
from commands import canon as command

import canon
from canon.text import loads


def page_data(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def test_dot_has_a_node_for_each_node_and_an_edge_for_each_operand(tmp_path):
    graph = loads(program("a: float32[n]", r'd = Sub(a, a) @ "say \"\\N\" &lt;"', "y = Exp(d)"))
    canon.save(graph, tmp_path / "g.dot")
    assert (tmp_path / "g.dot").read_text().splitlines()[2:] == [
        r'  n0 [label="Input\nfloat32[n]\na", style=bold]',
        r'  n1 [label="Sub\nfloat32[n]\nsay \"\\N\" &amp;lt;"]',
        "  n0 -> n1 [headlabel=0]",
        "  n0 -> n1 [headlabel=1]",
        r'  n2 [label="Exp\nfloat32[n]\ny"]',
        "  n1 -> n2",
        r'  n3 [label="Output\nfloat32[n]\ny", style=bold]',
        "  n2 -> n3",
        "}",
    ]


def test_a_notebook_draws_small_graphs_only():
    assert "<iframe" in loads(program("a: float32[n]", "y = Exp(a)"))._repr_html_()
    assert canon.load(TRANSFORMER)._repr_html_() is None


def test_the_page_has_a_step_for_each_rewrite_and_is_the_same_each_time(tmp_path):
    for name in ("a.html", "b.html"):
        assert command("view", TRANSFORMER, "-o", tmp_path / name).status == 0
    steps = page_data(tmp_path / "a.html")["steps"]
    count = command("opt", TRANSFORMER, "--json").json["rewrites"]
    assert [step["rewrite"] for step in steps if "rewrite" in step] == [*range(1, count + 1)]
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_rules_that_undo_each_other_still_get_their_page(tmp_path):
    text = "@rule(Sin)\ndef ping(x): return Cos(x)\n@rule(Cos)\ndef pong(x): return Sin(x)"
    model = write(tmp_path / "m.canon", program("a: float32[n]", "y = Sin(a)"))
    rules = rules_file(tmp_path / "cycle.py", text)
    outcome = command("view", model, "--load", rules, "-o", tmp_path / "p.html")
    assert outcome.status == 2 and "undo each other" in outcome.err
    steps = page_data(tmp_path / "p.html")["steps"]
    assert [step["rule"] for step in steps[:3]] == ["ping", "pong", "ping"]


def test_what_a_pass_did_before_it_raised_is_a_step(tmp_path):
    text = """
        @graph_pass()
        def half_done(graph):
            graph.replace({graph.outputs["y"]: Cos(graph.inputs["a"])})
            raise KeyError("late")
    """
    model = write(tmp_path / "m.canon", program("a: float32[n]", "y = Sin(a)"))
    rules = rules_file(tmp_path / "raising.py", text)
    assert command("view", model, "--load", rules, "-o", tmp_path / "p.html").status == 2
    assert [step["rule"] for step in page_data(tmp_path / "p.html")["steps"]] == ["half_done"]
