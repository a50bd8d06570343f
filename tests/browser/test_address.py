"""Every state has an address."""

import pytest
from commands import TRANSFORMER, canon
from viewing import address, box, expect, find, open_tab, texts, until


def screen(page):
    """The words on the screen, and where the cameras are."""
    layers = "[...document.querySelectorAll('.pane:not([hidden]) svg > g')]"
    matrices = f"{layers}.map(layer => layer.transform.baseVal[0].matrix)"
    places = page.evaluate(f"{matrices}.flatMap(m => [100 * m.a, m.e, m.f])")
    words = texts(page, ".pane:visible [data-box], #caption, #position, #details:visible")
    return words, places


def assert_shows(page, words, places):
    assert screen(page) == (words, pytest.approx(places, abs=1))


def test_reload_back_and_a_copied_link_show_the_same_again(page, transformer):
    page.goto(transformer)
    actions = [
        lambda: box(page, "layer_1").click(),
        lambda: box(page, "MatMul").click(),
        lambda: open_tab(page, "Rewrites"),
        lambda: page.select_option("#rule", "fuse_layer_norm"),
        lambda: page.click("#next"),
    ]
    seen = [(address(page), screen(page))]
    for act in actions:
        act()
        seen.append((address(page), screen(page)))
    assert len({url for url, _ in seen}) == len(seen)
    page.reload()
    assert_shows(page, *seen[-1][1])
    for url, shown in seen[-2::-1]:
        page.evaluate("history.back()")
        until(lambda url=url: address(page) == url)
        assert_shows(page, *shown)
    for url, shown in seen[1:]:
        page.goto("about:blank")
        page.goto(url)
        assert_shows(page, *shown)


def test_the_camera_and_the_search_are_in_the_address(page, transformer):
    page.goto(transformer)
    find(page, "softmax")
    page.locator("#graph button", has_text="+").click()
    until(lambda: "graph.at" in address(page))
    shown = screen(page)
    page.reload()
    assert_shows(page, *shown)
    assert page.input_value("#search") == "softmax"


def test_a_rewrite_is_reached_by_the_number_that_why_prints(view):
    last = canon("why", TRANSFORMER, "fuse_layer_norm", "--json").json["fired"][-1]
    number = last["reason"].split()[1]
    page = view(TRANSFORMER, at=f"rewrite={number}")
    assert page.inner_text("#heading") == f"{number}. fuse_layer_norm"
    assert last["node"] in page.inner_text("#place")
    open_tab(page, "Source")
    for typed, heading in [(number, f"{number}. fuse_layer_norm"), ("9999", "no rewrite 9999")]:
        page.fill("#number", typed)
        page.press("#number", "Enter")
        expect(page.locator("#heading")).to_contain_text(heading)


def test_an_address_from_another_page_shows_the_overview(page, transformer):
    page.goto(f"{transformer}#view=what&node=length&trace=99999&graph.open=7777_x&graph.at=1_z")
    assert page.inner_text("#heading") == "The result graph" and box(page, "layer_0").is_visible()
