"""Tests of the public study's report, which is rendered once."""

import pytest

from latex import compile_latex

pytestmark = pytest.mark.xdist_group("public report")


@pytest.fixture(scope="module")
def workspace(data, tmp_path_factory, run_in_workspace):
    directory = tmp_path_factory.mktemp("public")
    run_in_workspace(directory, "report", data / "study")
    return directory


def test_the_page_shows_findings_and_figures_in_an_offline_browser(workspace, open_offline):
    page = open_offline(workspace / "reports/study/index.html")
    text, headlines = page.inner_text("main"), page.inner_text(".headlines")
    assert "Neither gap is distinguishable from noise, after Holm's adjustment for 2 tests." in text
    assert "solo against default on telecom (subset): pass^1 is" in headlines
    assert "Averaged over airline, retail and telecom," in headlines
    assert "(higher on 13, lower on 11). The gap of +5.0 points (95% interval" in text
    assert "loses most on toggle_roaming and enable_roaming" in text
    assert "no run has repeated trials" in text
    assert "toggle_roaming is missed in 13 of 15 conversations by default and 4 of 15 solo" in text
    assert "enable_roaming is missed in 8 of 11 conversations by default and 0 of 11 solo" in text
    assert "toggle_roaming in 8 of 15 conversations, though stored checks show only 3" in text
    assert "import taulens" not in page.content()
    assert "ynthetic" not in text
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= 20
    page.click('nav >> text="The gap"')
    assert page.inner_text(":target") == "The gap"
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_a_lost_task_links_to_both_modes_side_by_side(workspace, open_offline):
    page = open_offline(workspace / "reports/study/index.html")
    page.click("summary >> text=Tasks lost and gained")
    page.locator("tr", has_text="lost").get_by_text("transcript").first.click()
    page.wait_for_url("**/conversations.html#*")
    dual, solo = page.locator(":target article").all()
    assert "Passed" in dual.inner_text()
    assert "/solo" in solo.inner_text()
    assert solo.locator(".missed").count() > 0
    assert dual.bounding_box()["y"] == solo.bounding_box()["y"]


def test_tables_and_numbers_compile_and_pdfs_have_no_type_3_font(workspace):
    figures = workspace / "figures/study"
    assert not any(b"/Type3" in file.read_bytes() for file in figures.glob("*.pdf"))
    assert "n = 20 to 40 tasks" in (figures / "scores.txt").read_text("utf-8")
    assert r"gap=+5.0" in compile_latex(figures, r"\typeout{gap=\tlGapGptFourOneTelecomSolo}")
