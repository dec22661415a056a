"""The rendered site, in a real browser at a phone's width, with nothing but our own server reachable."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

pytestmark = pytest.mark.site
NBS = Path(__file__).parents[1] / "nbs"
PAGES = [f"{path.stem}.html" for path in sorted(NBS.glob("*.ipynb"))]


@pytest.fixture(scope="module")
def visit():
    from playwright.sync_api import sync_playwright

    if not (browser_path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.fail("Install Chromium, so that `chromium` is on the PATH.")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=NBS / "_site")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, errors = f"http://127.0.0.1:{server.server_port}/", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        page.route(lambda url: not url.startswith(home), lambda route: route.abort())
        page.on("pageerror", lambda error: errors.append(str(error)))

        def go(name, width=375):
            errors.clear()
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(home + name)
            assert not errors
            return page

        yield go
    server.shutdown()


@pytest.mark.parametrize("name", PAGES)
def test_a_page(visit, name):
    page = visit(name)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert (
        page.locator("h1:visible").count() >= 1
        and page.locator("span.math, merror").count() == 0
    )
    assert "#|" not in "".join(page.locator("main pre").all_text_contents())
    assert page.eval_on_selector_all(
        "main img",
        "all => all.every(i => i.alt && (i.naturalWidth || i.src.includes('colab')))",
    )
    for link in map(
        urlparse, page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")
    ):
        if link.hostname == "127.0.0.1":
            target = NBS / "_site" / (link.path.lstrip("/") or "index.html")
            assert target.suffix == ".html" and target.exists(), link.path
            assert (
                not link.fragment
                or f'id="{unquote(link.fragment)}"'
                in target.read_text(encoding="utf-8")
            ), link.geturl()


def test_the_sidebar_lists_every_page(visit):
    links = visit("index.html", 1300).eval_on_selector_all(
        "#quarto-sidebar a[href]",
        "all => all.map(a => a.pathname.slice(1) || 'index.html')",
    )
    assert [name for name in links if name != "index.html"] == PAGES[:-1]


def test_formulas_are_typeset(visit):
    assert (
        visit("07_dro.html")
        .locator('math[display="block"]')
        .first.bounding_box()["height"]
        > 20
    )


@pytest.mark.parametrize("width", [375, 1300])
def test_search(visit, width):
    page = visit("index.html", width)
    page.locator("#quarto-search button").first.click()
    page.locator("input.aa-Input").fill("Wasserstein")
    page.locator(".aa-Item a[href*='07_dro']").first.click()
    page.wait_for_url("**/07_dro.html*")
    assert "Wasserstein" in page.inner_text("main")


def test_the_sliders_move_the_points(visit):
    page = visit("14_simulations.html")
    before = page.locator("#prices .moved").get_attribute("d")
    page.locator("#prices input").first.fill("3")
    assert (
        "γ = (10, 0.1)" in page.inner_text("#prices output")
        and page.locator("#prices .moved").get_attribute("d") != before
    )
