"""Whole graphs: their folds, their layout, the camera, and the notebook's drawing."""

import json
import random

import pytest
from commands import LOOP, program
from viewing import CHOSEN, box, expect, find, in_sight, open_tab, scale, texts, until

from canon.text import loads

# The boxes that overlap another, and those that an edge runs through. Text is not looked at.
CLASHES = """() => {
  const faces = [...document.querySelectorAll("#graph [data-box]:not(.open, .region)")].map(g => {
    const { e: x, f: y } = g.transform.baseVal[0].matrix;
    const { width, height } = g.querySelector(".face").getBBox();
    const id = g.dataset.box;
    return { id, left: x + 1, top: y + 1, right: x + width - 1, bottom: y + height - 1 };
  });
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const clashes = faces.filter(a => faces.some(b => a !== b && meet(a, b)));
  for (const path of document.querySelectorAll("#graph .edge path:not(.tip)")) {
    const length = path.getTotalLength();
    for (let k = 0; k <= 20; k++) {
      const { x, y } = path.getPointAtLength(length * k / 20);
      clashes.push(...faces.filter(a => meet(a, { left: x, right: x, top: y, bottom: y })));
    }
  }
  return [faces.length, clashes.map(face => face.id)];
}"""


def unfold(page, levels):
    for _ in range(levels):
        page.locator("#graph button", has_text="Unfold").click()


def test_a_model_opens_folded_by_scope_and_a_scope_opens_in_place(page, transformer):
    page.goto(transformer)
    assert texts(page, "#graph .scope") == ["embeddings", "layer_0", "layer_1"]
    assert texts(page, "#graph .op") == ["Input", "Input", "Output"]
    box(page, "layer_0").click()
    assert texts(page, "#graph .op").count("LayerNorm") == 2
    assert in_sight(page, box(page, "layer_0").locator(".toggle"))
    box(page, "layer_0").locator(".toggle").click()
    assert texts(page, "#graph .op") == ["Input", "Input", "Output"]


@pytest.mark.parametrize("graph", ["source", "result"])
def test_unfolded_a_graph_has_every_node_and_nothing_overlaps(page, transformer, graph):
    page.goto(f"{transformer}#view={graph}")
    unfold(page, 4)
    shown = page.evaluate(
        "new Set([...document.querySelectorAll('.node')].map(n => n.dataset.node)).size"
    )
    assert f"{shown} listed" == page.inner_text("#position")
    count, clashes = page.evaluate(CLASHES)
    assert count >= shown and not clashes


def test_scopes_that_feed_each_other_are_laid_out_too(view):
    choose, lines = random.Random(0), []
    for k in range(1, 90):
        first, second = k - 1, choose.randrange(k)
        name = f"{choose.choice('abcd')}/{choose.choice('xy')}/n{k}"
        lines.append(f'n{k} = Sub(n{first}, n{second}) @ "{name}"')
    page = view(program("n0: float32[n]", *lines, "y = Exp(n89)"), at="view=source")
    for least in (7, 11, 92):
        count, clashes = page.evaluate(CLASHES)
        assert count >= least and not clashes
        unfold(page, 1)


def test_thousands_of_nodes_with_no_scopes_fold_into_parts(view):
    chain = [f"n{k + 1} = tf.Sin(n{k})" for k in range(2999)]
    page = view(program("n0: float32[n]", *chain, "y = tf.Sin(n2999)"))
    assert page.locator("body *").count() < 1200
    find(page, "n2500")
    assert texts(page, f"{CHOSEN} .name") == ["n2500"] and in_sight(page, page.locator(CHOSEN))
    open_tab(page, "Rewrites")
    page.keyboard.press("End")
    assert page.inner_text("#position") == "3,000 of 3,000"


def test_text_starts_readable_and_the_zoom_is_bounded(page, transformer):
    page.goto(f"{transformer}#view=source")
    box(page, "layer_0").click()
    assert scale(page) >= 0.75 and not in_sight(page, box(page, "Output"))
    page.locator("#graph button", has_text="Fit").click()
    assert in_sight(page, box(page, "Output")) and in_sight(page, box(page, "Input"))
    fitted = scale(page)
    page.mouse.move(800, 500)
    for turn, bound in ((-200, 3), (200, fitted)):
        for _ in range(10):
            page.mouse.wheel(0, turn)
        until(lambda bound=bound: scale(page) == pytest.approx(bound))


def test_a_slow_drag_pans_and_is_no_click(page, transformer):
    page.goto(transformer)
    start = box(page, "Output").bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] + 32, start["y"] + 20, steps=12)
    page.mouse.up()
    assert box(page, "Output").bounding_box()["x"] == pytest.approx(start["x"] + 12, abs=1)
    assert page.is_hidden("#inspector")


def test_a_loop_opens_from_its_node(view):
    page = view(LOOP, at="view=source")
    assert "tf.Sin" not in texts(page, "#graph .op")
    box(page, "tf.While").locator(".toggle").click()
    assert sorted(texts(page, "#graph .region .scope")) == ["body", "cond"]
    assert "tf.Sin" in texts(page, "#graph .op")


def test_an_edge_says_which_result_it_carries(view):
    lines = ["p, q, r = tf.Unpack(a, num=3)", "y = tf.Sub(r, p)"]
    page = view(program("a: float32[3, n]", *lines), at="view=source")
    assert texts(page, "#graph .edge .result") == ["2", "0"]


def test_a_notebook_cell_draws_the_graph_and_opens_a_loop(page, tmp_path):
    name = '</script><img src=x onerror="document.title=1"><!--'
    graph = loads(LOOP.replace('"loop"', json.dumps(name)))
    (tmp_path / "cell.html").write_text(f"<!doctype html>{graph._repr_html_()}", "utf-8")
    page.goto((tmp_path / "cell.html").as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator(".op")).to_have_text(["Input", "tf.While", "Output"])
    drawing, window = frame.locator(".node").nth(1), page.locator("iframe").bounding_box()
    middle = pytest.approx(window["x"] + window["width"] / 2, abs=150)
    until(lambda: drawing.bounding_box()["x"] == middle)
    frame.locator(".toggle").click()
    expect(frame.locator(".op", has_text="tf.Sin")).to_be_visible()
    assert frame.locator("img").count() == 0
