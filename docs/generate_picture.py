"""Writes viewer.png, the README's picture of `canon view`. Run it with `make picture`."""

import tempfile
from pathlib import Path

from commands import TRANSFORMER, canon
from viewing import browser, find, follow


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, browser("chromium") as running:
        path = Path(folder, "page.html")
        shapes = ["--input", "ids=batch,8", "--input", "mask=batch,8"]
        assert canon("view", TRANSFORMER, *shapes, "-o", path).status == 0
        page = running.new_page(viewport={"width": 1360, "height": 900})
        page.goto(path.as_uri())
        find(page, "LayerNorm")
        follow(page, "#made a:has-text('fuse_layer_norm')", "fuse_layer_norm")
        page.locator("#after .node", has_text="LayerNorm").click()
        page.evaluate("document.getElementById('details').scrollTop = 0")
        page.screenshot(path=Path(__file__).with_name("viewer.png"))


if __name__ == "__main__":
    main()
