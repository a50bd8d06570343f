"""Every test of the page runs in headless Chromium and Firefox, as installed on the machine."""

import pytest
from commands import TRANSFORMER, canon, write
from viewing import BROWSERS, browser


@pytest.fixture(scope="session", params=BROWSERS)
def window(request):
    """One page for all tests, since Firefox takes a second to open one."""
    with browser(request.param) as running:
        yield running.new_page(viewport={"width": 1400, "height": 900})


@pytest.fixture
def page(window):
    """A page that must raise no error and ask for nothing but its own file."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: ".html" in request.url or faults.append(request.url),
    }
    window.goto("about:blank")
    for event, listener in listeners.items():
        window.on(event, listener)
    yield window
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert not faults


@pytest.fixture(scope="session")
def transformer(tmp_path_factory):
    """The address of the example's page."""
    path = tmp_path_factory.mktemp("page") / "transformer.html"
    shapes = ["--input", "ids=batch,8", "--input", "mask=batch,8"]
    assert canon("view", TRANSFORMER, *shapes, "-o", path).status == 0
    return path.as_uri()


@pytest.fixture
def view(page, tmp_path):
    """Opens the page of a model, which is a file or the text form, at the address `at`."""

    def show(model, *flags, at="", status=0):
        model = write(tmp_path / "m.canon", model) if isinstance(model, str) else model
        assert canon("view", model, *flags, "-o", tmp_path / "page.html").status == status
        page.goto(f"{(tmp_path / 'page.html').as_uri()}#{at}")
        return page

    return show
