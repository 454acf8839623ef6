import shutil

import pytest
from playwright.sync_api import sync_playwright

import maskestra

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = "</script></li><img src=x onerror=\"document.title='run'\"> {{ 7 * 7 }} &amp; '"

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on the PATH")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    def said(n):
        guess = {"value": MARKUP if n % 3 else "b", "probability": (n * 7 % 30) / 30}
        gold = {"label": "b"} if n < 6 else {}
        return {"speaker": MARKUP, "text": f"{n} {MARKUP}", "predicted": {"label": guess}, **gold}

    links = [{"source": 0, "target": 3, "relation": MARKUP}]
    dialogue = {"id": MARKUP, "utterances": [said(n) for n in range(30)], "links": links}
    dialogue["predicted"] = {"summary": MARKUP, "links": links}
    path = tmp_path_factory.mktemp("page") / "result.html"
    maskestra.write([dialogue], path)
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=BROWSER).new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        page.goto(path.as_uri())
        yield page
        assert trouble == []


def shown(page):
    return [int(text.split()[0]) for text in page.locator("li:visible .text").all_inner_texts()]


def test_markup_stays_text(opened):
    assert opened.locator("img").count() == 0
    assert opened.locator("h2").inner_text() == MARKUP
    assert opened.locator(".text").first.inner_text() == f"0 {MARKUP}"
    assert MARKUP in opened.locator(".summary").inner_text()


def test_an_arc_runs_from_the_child_to_its_parent(opened):
    opened.locator(".arc[d]").wait_for()
    arc = opened.locator(".arc").bounding_box()
    parent, child = (opened.locator("li").nth(n).bounding_box() for n in (0, 3))
    assert parent["y"] < arc["y"] < parent["y"] + parent["height"]
    assert child["y"] < arc["y"] + arc["height"] < child["y"] + child["height"]


def test_the_filters(opened):
    opened.select_option("#least", "10")
    assert shown(opened) == [n for n in range(30) if n * 7 % 30 < 10]
    opened.select_option("#least", "")
    opened.select_option("#label", "label: b")
    assert shown(opened) == list(range(0, 30, 3))
    opened.select_option("#label", "")
    opened.check("#disagrees")
    assert shown(opened) == [1, 2, 4, 5]
    opened.uncheck("#disagrees")
    assert len(shown(opened)) == 30
