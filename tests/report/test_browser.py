"""Reports as Chromium shows them."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

import emmareport
from tests.builds import write_crowded
from tests.conftest import ROOT

pytestmark = pytest.mark.browser

OPEN_FOLDS = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


@pytest.fixture(scope="module", params=["sample", "crowded"])
def report(request, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp(request.param), ROOT / "sample_data"
    options, limit = {"sequences": data / "globins.fasta", "annotations": data / "globins.csv"}, 2e6
    if request.param == "crowded":
        options, limit = write_crowded(folder), 7e6
    emmareport.build(**options | {"output": folder / "report.html", "quiet": True})
    assert (folder / "report.html").stat().st_size <= limit
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "These tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, report):
    page = browser.new_page()

    def open_at(width):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(report.as_uri())
        return page

    open_at.page = page
    yield open_at
    page.close()


def test_no_request_script_console_message_or_broken_anchor(visit, report):
    requests, messages = [], []
    visit.page.on("request", lambda request: requests.append(request.url))
    visit.page.on("console", lambda message: messages.append(message.text))
    page = visit(1400)
    page.evaluate(OPEN_FOLDS)
    assert (requests, messages, page.locator("script").count()) == ([report.as_uri()], [], 0)
    links = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
    targets = page.eval_on_selector_all("[id]", "all => all.map(element => '#' + element.id)")
    assert len(set(targets)) == len(targets)
    assert set(links) == set(targets)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'")


@pytest.mark.parametrize("width", [390, 1400])
def test_the_page_never_scrolls_sideways(visit, width):
    page = visit(width)
    page.evaluate(OPEN_FOLDS)
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_print_opens_the_folds_and_fits_the_paper(visit):
    page = visit(690)  # A4 without its margins
    folded = "[...document.querySelectorAll('details figure')].map(f => f.checkVisibility())"
    assert set(page.evaluate(folded)) == {False}
    page.emulate_media(media="print")
    assert set(page.evaluate(folded)) == {True}
    assert page.evaluate("document.documentElement.scrollWidth") == 690


def test_no_serious_accessibility_violation(visit):
    page = visit(390)
    page.evaluate(OPEN_FOLDS)
    # Later rows repeat the markup of the first ones, and would take minutes.
    page.evaluate("document.querySelectorAll('tr:nth-child(n+9)').forEach(row => row.remove())")
    violations = Axe().run(page).response["violations"]
    assert [v["id"] for v in violations if v["impact"] in ("serious", "critical")] == []
