"""The page in headless Chromium: the one on PATH, or the one that CHROMIUM names."""

import json
import os
import shutil

import pytest
from commands import TRANSFORMER, canon, program, rules_file, write

from canon.text import loads

playwright = pytest.importorskip("playwright.sync_api", reason="`make test-browser` runs these")
FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
MARKUP = '</script><img src=x onerror="document.title=1"><!--'


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "install Chromium, or set CHROMIUM to its path"
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=FLAGS.split())


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask for nothing but its own file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.endswith(".html") or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def view(page, tmp_path):
    def show(model, *flags):
        model = write(tmp_path / "m.canon", model) if isinstance(model, str) else model
        assert canon("view", model, *flags, "-o", tmp_path / "page.html").status == 0
        page.goto((tmp_path / "page.html").as_uri())
        return page

    return show


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_a_rewrite_is_drawn_before_and_after_with_shapes(view):
    page = view(TRANSFORMER, "--input", "ids=batch,8", "--input", "mask=batch,8")
    page.select_option("#rule", "lower_squared_difference")
    assert texts(page, "#before .removed .op") == ["tf.SquaredDifference"]
    assert texts(page, "#after .added .op") == ["Sub", "Mul"]
    assert texts(page, "#after .added .types") == ["float32[batch, 8, 16]"] * 2
    assert set(texts(page, ".row .rule")) == {"lower_squared_difference"}


def test_keys_and_buttons_step_through_the_rewrites(view):
    page = view(TRANSFORMER)
    for key, number in [("ArrowDown", 2), ("PageDown", 22), ("ArrowLeft", 21), ("Home", 1)]:
        page.keyboard.press(key)
        assert page.inner_text("#heading").startswith(f"{number}. ")
    page.click("#next")
    assert page.inner_text("#position").startswith("2 of ")


def test_a_filter_by_node_keeps_its_rewrites(view):
    page = view(program("a: float32[n]", "first = tf.Exp(a)", "y = tf.Sin(first)"))
    page.fill("#search", "FIRST")
    assert texts(page, ".row .rule") == ["lower_unary"]
    assert texts(page, ".row .name") == ["first"]
    page.fill("#search", "no such node")
    assert page.inner_text("#heading") == "Nothing matches the filter."


def test_a_stuck_graph_opens_on_its_cause(view):
    page = view(program("a: float32[...]", "m = tf.BatchMatMulV2(a, a, adj_y=True)", "y = Exp(m)"))
    assert "waits for the rank of input 'a'" in page.inner_text("#about")
    assert texts(page, "#after .waiting.centre .op") == ["tf.BatchMatMulV2"]


def test_a_whole_graph_pass_is_a_step(view, tmp_path):
    text = """
        @graph_pass()
        def swap(graph):
            graph.replace({n.results[0]: Cos(*n.operands) for n in graph if isinstance(n.op, Sin)})
    """
    page = view(
        program("a: float32[n]", "y = Sin(a)"), "--load", rules_file(tmp_path / "r.py", text)
    )
    assert texts(page, ".removed .op") + texts(page, ".added .op") == ["Sin", "Cos"]


def test_names_stay_text(view):
    page = view(program("a: float32[n]", f"y = tf.Exp(a) @ {json.dumps(MARKUP)}"))
    assert MARKUP in page.inner_text("#place")
    for tab in ("Waiting", "Source", "Result"):
        page.get_by_role("tab", name=tab).click()
    assert MARKUP in texts(page, ".row .name")
    assert (page.title(), page.locator("img").count()) == ("m.canon", 0)


def test_a_long_run_draws_only_what_is_in_sight(view):
    chain = [f"n{k + 1} = tf.Sin(n{k})" for k in range(4999)]
    page = view(program("n0: float32[n]", *chain, "y = tf.Sin(n4999)"))
    page.keyboard.press("End")
    assert page.inner_text("#position").startswith("5,00")
    page.get_by_role("tab", name="Result").click()
    assert page.locator("body *").count() < 500


def test_a_notebook_cell_draws_the_graph(page):
    graph = loads(program("a: float32[n]", f"y = Exp(a) @ {json.dumps(MARKUP)}"))
    page.set_content(graph._repr_html_())
    ops = page.frame_locator("iframe").locator(".op")
    playwright.expect(ops).to_have_text(["Input", "Exp", "Output"])
