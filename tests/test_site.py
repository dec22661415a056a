"""The rendered site as a reader sees it, with nothing but our own server reachable."""

import shutil
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse
from zipfile import ZipFile

import pytest

from tools.sync import notebooks

pytestmark = pytest.mark.site
NBS = Path(__file__).parents[1] / "nbs"
SITE = NBS / "_site"
PAGES = [path.relative_to(NBS).with_suffix(".html").as_posix() for path in notebooks()]
PAGES += sorted(f"api/{path.name}" for path in SITE.glob("api/*.html"))
LESSONS = [name for name in PAGES if name[0].isdigit()]
PHONE, LAPTOP = 390, 1280
FAULTS = (Path(__file__).parent / "page_faults.js").read_text(encoding="utf-8")


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def visit():
    from playwright.sync_api import sync_playwright

    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.fail("Install Chromium, so that `chromium` is on the PATH.")
    # One folder up, since a project's site is published under a path.
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=NBS))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, errors = f"http://127.0.0.1:{server.server_port}/_site/", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.route(lambda url: not url.startswith(home), lambda route: route.abort())
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("response", lambda r: r.status >= 400 and errors.append(r.url))
        page.on(
            "request",
            lambda r: r.url.startswith((home, "data:")) or errors.append(r.url),
        )

        def go(name, width=PHONE):
            errors.clear()
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(home + name)
            assert not errors
            return page

        yield go
    server.shutdown()


@cache
def text_of(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", PAGES)
def test_a_page(visit, name):
    page = visit(name, LAPTOP)
    assert page.evaluate(FAULTS) == []
    page.set_viewport_size({"width": PHONE, "height": 800})
    assert page.evaluate(FAULTS) == []
    links = page.eval_on_selector_all("main a[href]", "all => all.map(a => a.href)")
    for link in (link for link in map(urlparse, links) if link.hostname == "127.0.0.1"):
        target = NBS / unquote(link.path).lstrip("/")
        target = target / "index.html" if target.is_dir() else target
        assert target.exists(), link.path
        assert not link.fragment or f'id="{unquote(link.fragment)}"' in text_of(target)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (
            "main table { overflow-x: hidden !important; width: 50px !important }",
            "cut off",
        ),
        (".scroll-cue { display: none !important }", "without a cue"),
        ("main img { max-width: none !important; width: 900px }", "off the page"),
    ],
)
def test_the_check_sees_damage(visit, damage, fault):
    page = visit("04_dro.html")
    page.add_style_tag(content=damage)
    assert any(fault in found for found in page.evaluate(FAULTS))


def test_the_sidebar_lists_every_page(visit):
    links = visit("index.html", LAPTOP).eval_on_selector_all(
        "#quarto-sidebar a[href]",
        "all => all.map(a => a.pathname.slice(7) || 'index.html')",
    )
    assert set(links) == set(PAGES) and [n for n in links if n in LESSONS] == LESSONS


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_hides_its_solutions_and_offers_its_notebook(visit, name):
    page = visit(name)
    solutions = page.locator("details.solution")
    assert solutions.count() >= 3 and not solutions.locator(".cell:visible").count()
    for solution in solutions.all():
        solution.locator("summary").first.click()
        assert solution.locator(".cell-output:visible").count()
    with page.expect_download() as download:
        page.get_by_role("link", name="this notebook").click()
    assert '"id": "set-up"' in text_of(Path(download.value.path()))


def test_the_zip_holds_the_lessons_and_the_wheel():
    (wheel,) = SITE.glob("downloads/*.whl")
    names = set(ZipFile(SITE / "downloads/course.zip").namelist())
    assert {wheel.name, *(name.replace(".html", ".ipynb") for name in LESSONS)} <= names


def test_formulas_use_the_fonts_that_the_site_ships(visit):
    loaded = visit("11_groupdro_vrex_irm.html").evaluate(
        "document.fonts.ready.then(all => [...all].filter(f => f.status == 'loaded').map(f => f.family))"
    )
    assert {"KaTeX_Main", "KaTeX_Math"} <= set(loaded)


@pytest.mark.parametrize("width", [PHONE, LAPTOP])
def test_a_search_result_lands_below_the_top_bar(visit, width):
    page = visit("index.html", width)
    page.locator("#quarto-search button").first.click()
    page.locator("input.aa-Input").fill("Wasserstein distance")
    page.locator(".aa-Item a[href*='04_dro'][href*='#']").first.click()
    page.wait_for_url("**/04_dro.html*")
    page.wait_for_timeout(1500)  # the page scrolls smoothly
    heading = page.locator(
        f"#{urlparse(page.url).fragment} > :is(h2, h3)"
    ).bounding_box()
    bar = page.locator("#quarto-header").bounding_box()
    assert bar["y"] + bar["height"] <= heading["y"] < 400


@pytest.mark.parametrize("name", ["03_gradframe", "04_dro", "16_spurious_features"])
def test_each_slider_changes_the_figure(visit, name):
    page = visit(f"{name}.html")
    figure, seen = page.locator("figure.explorer"), set()
    for slider in figure.locator("input").all():
        seen.add(figure.locator("img").screenshot())
        slider.fill("0")
        assert figure.locator("img").screenshot() not in seen
    assert seen
