"""Runs that are stuck, or that fail."""

from commands import EXAMPLES, TRANSFORMER, program, rules_file
from viewing import CHOSEN, follow, in_sight, texts


def test_a_stuck_graph_opens_on_its_cause(view):
    page = view(program("a: float32[...]", "m = tf.BatchMatMulV2(a, a, adj_y=True)", "y = Exp(m)"))
    assert "waits for the rank of input 'a'" in page.inner_text("#about")
    assert texts(page, f"{CHOSEN}[data-marks~=waiting] .op") == ["tf.BatchMatMulV2"]
    page.click("#dismiss")
    assert page.is_hidden("#inspector")


def test_an_unsupported_op_shows_its_attributes(view):
    page = view(EXAMPLES / "custom_op.pbtxt")
    assert texts(page, f"{CHOSEN} .attributes") == ["T=float32, sharpness=1.5"]


def test_a_failed_run_opens_at_the_failure_with_all_that_is_left(view, tmp_path):
    text = """
        from canon.dialects import tensorflow as tf
        @rule(tf.Softmax(x))
        def faulty(x):
            return x.rank and 1 / 0
    """
    page = view(TRANSFORMER, "--load", rules_file(tmp_path / "r.py", text), status=2)
    assert page.inner_text("#heading") == "The run failed here"
    assert "rule faulty at 'layer_0/Softmax'" in page.inner_text("#about")
    assert texts(page, f"{CHOSEN} .op") == ["tf.Softmax"] and in_sight(page, page.locator(CHOSEN))
    left = page.evaluate(
        "[...GRAPHS.result.byId.values()].filter(e => /^tf/.test(e.node.op)).length"
    )
    assert left > 100 and f"Waiting ({left})" in texts(page, "#tabs button")
    follow(page, "#onward", ". lower_")
    count, _, total = page.inner_text("#position").split()
    assert count == total


def test_rules_that_undo_each_other_lead_to_their_last_steps(view, tmp_path):
    text = "@rule(Sin)\ndef ping(x): return Cos(x)\n@rule(Cos)\ndef pong(x): return Sin(x)"
    rules = rules_file(tmp_path / "r.py", text)
    page = view(program("a: float32[n]", "y = Sin(a)"), "--load", rules, status=2)
    assert "undo each other" in page.inner_text("#about")
    follow(page, "#onward", "ng")
    assert set(texts(page, "#list .title")) == {"ping", "pong"}
