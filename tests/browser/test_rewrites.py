"""The Rewrites tab."""

import json

import pytest
from commands import LOOP, TRANSFORMER, program, rules_file
from viewing import box, open_tab, texts

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
# For each step, the nodes that the screen has in red and in green, and those that the data has.
EVERY_STEP = """() => STEPS.map(step => {
  address.go(stepState(step), { replace: true });
  const sides = [["before", "removed"], ["after", "added"]];
  for (const button of document.querySelectorAll(".pane:not([hidden]) .tools button")) {
    if (button.textContent === "Unfold" && !button.hidden) button.click();
  }
  const sorted = ids => [...new Set(ids)].sort((a, b) => a - b);
  return [
    sides.map(([id, role]) => sorted([...$(id).querySelectorAll(`.node.${role}`)]
      .map(element => Number(element.dataset.node)))),
    sides.map(([, role]) => sorted(changedBy(step, role).keys())),
  ];
})"""


@pytest.mark.parametrize("window", ["chromium"], indirect=True)  # It takes seconds.
@pytest.mark.parametrize("model", [TRANSFORMER, LOOP], ids=["transformer", "loop"])
def test_every_step_is_drawn_with_all_that_it_changed(view, model):
    shown, recorded = zip(*view(model).evaluate(EVERY_STEP), strict=True)
    assert shown == recorded and all(removed or added for removed, added in shown)


def test_a_rewrite_is_drawn_before_and_after_with_shapes(page, transformer):
    page.goto(f"{transformer}#view=rewrites")
    page.select_option("#rule", "lower_squared_difference")
    assert texts(page, "#before .removed .op") == ["tf.SquaredDifference"]
    assert texts(page, "#before .removed .types.later") == ["float32[batch, 8, 16]"]
    assert texts(page, "#after .added .op") == ["Sub", "Mul"]
    assert texts(page, "#after .added .types") == ["float32[batch, 8, 16]"] * 2
    assert set(texts(page, "#list .title")) == {"lower_squared_difference"}


def test_sizes_are_drawn_as_they_joined_the_graph(view):
    page = view(program("a: float32[m, n]", "y = tf.Shape(a)"), at="rewrite=1")
    assert sorted(texts(page, "#after .added .op")) == ["Cast", "Concat", "Dim", "Dim"]


def test_a_merge_of_duplicates_is_a_step(view):
    page = view(program("a: float32[n]", "p = Exp(a)", "q = Exp(a)", "y = Sub(p, q)"))
    open_tab(page, "Rewrites")
    page.check("#merges")
    assert page.inner_text("#heading") == "Merge 1. merge_duplicates"
    assert texts(page, "#before .removed .name") + texts(page, "#after .kept .name") == ["q", "p"]


def test_users_that_are_left_out_are_counted(view):
    users = ["u0 = Cos(e)", *[f"u{k} = Add(e, u{k - 1})" for k in range(1, 20)]]
    page = view(program("a: float32[n]", "e = tf.Exp(a)", *users, "y = Sin(u19)"), at="rewrite=1")
    assert page.inner_text("#change") == "Removes 1 node, adds 1. Not drawn: 14 more users."


def test_keys_and_buttons_step_through_the_rewrites(page, transformer):
    page.goto(f"{transformer}#rewrite=1")
    for key, number in [("ArrowDown", 2), ("PageDown", 22), ("ArrowLeft", 21), ("Home", 1)]:
        page.keyboard.press(key)
        assert page.inner_text("#heading").startswith(f"{number}. ")
        assert texts(page, "#list [aria-selected=true] .number") == [str(number)]
    page.click("#next")
    assert page.inner_text("#position").startswith("2 of ")


def test_the_keys_go_on_working_in_the_menu_of_rules(page, transformer):
    page.goto(f"{transformer}#view=rewrites")
    page.focus("#rule")
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    third = page.locator("#rule option").nth(3).get_attribute("value")
    assert page.input_value("#rule") == third and page.inner_text("#heading").endswith(third)


def test_a_filter_that_is_cleared_leaves_one_where_one_was(view):
    page = view(program("a: float32[n]", "first = tf.Exp(a)", "y = tf.Sin(first)"), at="rewrite=2")
    page.fill("#search", "FIRST")
    assert texts(page, "#list .name") == texts(page, "#before .removed .name") == ["first"]
    page.fill("#search", "no such node")
    assert page.inner_text("#heading") == "Nothing matches the filter."
    page.fill("#search", "")
    assert page.inner_text("#heading") == "2. lower_unary"


def test_a_whole_graph_pass_is_a_step(view, tmp_path):
    text = """
        @graph_pass()
        def swap(graph):
            graph.replace({n.results[0]: Cos(*n.operands) for n in graph if isinstance(n.op, Sin)})
    """
    rules = rules_file(tmp_path / "r.py", text)
    page = view(program("a: float32[n]", "y = Sin(a)"), "--load", rules, at="rewrite=1")
    assert texts(page, ".removed .op") + texts(page, ".added .op") == ["Sin", "Cos"]


def test_names_stay_text(view):
    page = view(program("a: float32[n]", f"y = tf.Exp(a) @ {json.dumps(MARKUP)}"), at="rewrite=1")
    assert MARKUP in page.inner_text("#place")
    box(page, "Exp", "#after").click()
    assert texts(page, "#sources .name") == [MARKUP]
    for tab in ("Waiting", "Source", "Result"):
        open_tab(page, tab)
    assert MARKUP in texts(page, "#list .name")
    assert (page.title(), page.locator("img").count()) == ("m.canon", 0)
