"""Where a node came from, and what became of it."""

from commands import LOOP, TRANSFORMER, program
from viewing import CHOSEN, box, find, follow, open_tab, texts

import canon

SCOPE = "layer_0/attention_norm/"


def test_a_result_node_leads_to_its_source_nodes_and_its_rewrites(page, transformer):
    spelt = [n.name for n in canon.load(TRANSFORMER) if SCOPE in n.name and n.kind != "Const"]
    page.goto(transformer)
    find(page, "LayerNorm")
    assert sorted(texts(page, "#sources .name")) == sorted(spelt)
    assert {"lower_mean", "fuse_layer_norm", "fuse_norm_bias"} < set(texts(page, "#made .title"))
    assert all(name.startswith(SCOPE) for name in texts(page, "#made .name"))
    follow(page, "#made a:has-text('fuse_layer_norm')", "fuse_layer_norm")
    assert "LayerNorm" in texts(page, "#after .added .op")
    follow(page, "#sources a", "The source graph")
    assert page.locator(".node[data-marks~=related]").count() == len(spelt)


def test_a_source_node_leads_to_what_became_of_it(page, transformer):
    page.goto(f"{transformer}#view=source")
    find(page, f"{SCOPE}batchnorm/Rsqrt")
    assert "fuse_layer_norm" in texts(page, "#fate .title")
    follow(page, "#results a", "The result graph")
    assert texts(page, f"{CHOSEN} .op") == ["LayerNorm"]


def test_a_node_that_was_dropped_or_merged_says_by_which_step(view):
    lines = ["p = Exp(a)", "q = Exp(a)", "same = tf.Identity(q)", "y = Add(p, same)"]
    page = view(program("a: float32[n]", *lines), at="view=source")
    box(page, "same").click()
    assert "Became no node" in page.text_content("#details")
    assert page.locator("#fate a").count() == 1
    box(page, "q").click()
    assert texts(page, "#fate .title") == ["merge_duplicates"]
    assert texts(page, "#results .name") == ["p"]


def test_a_node_in_a_body_is_traced_through_the_lowering_of_its_loop(view):
    page = view(LOOP)
    find(page, "inner")
    assert texts(page, f"{CHOSEN} .op") == ["Sin"]
    assert texts(page, "#sources .title") == ["tf.Sin"]
    assert "lower_while" in texts(page, "#made .title")


def test_a_click_on_a_node_tells_of_that_node_and_moves_nothing(view):
    lines = ["add = tf.Exp(a)", "add_1 = tf.Sin(add)", "y = tf.Cos(add_1)"]
    page = view(program("a: float32[n]", *lines))
    open_tab(page, "Rewrites")
    place = box(page, "Exp", "#after").bounding_box()
    box(page, "Exp", "#after").click()
    assert texts(page, "#made .name") == ["add"]
    assert page.inner_text("#position") == "1 of 3"
    assert page.locator(f"#after {CHOSEN} text").first.text_content() == "Exp"
    assert abs(box(page, "Exp", "#after").bounding_box()["x"] - place["x"]) < 3
