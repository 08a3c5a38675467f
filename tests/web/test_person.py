"""The scoring form."""

from playwright.sync_api import expect

import fairweigh as fw
from fairweigh.instruments import instrument_toml, load_instrument
from fairweigh.report.formats import render


def opened(tab, source):
    tab.page.get_by_role("link", name="Score one person").click()
    tab.enter(tab.field("source"), source)
    return tab.page.frame_locator("#sheet-frame")


def test_the_sheet_follows_the_answers_and_equals_the_librarys(tab):
    sheet = opened(tab, "psa")
    fta = sheet.locator(".finding").first
    expect(fta).to_contain_text("between 0 and 7")
    tab.enter(tab.field("recent_ftas"), 2)
    tab.enter(tab.field("pending_charge"), "yes")
    expect(fta).to_contain_text("between 5 and 7")  # 4 points, and 1.
    expect(tab.page.locator("#spoken")).to_contain_text("between 5 and 7")

    tab.page.reload()
    expect(fta).to_contain_text("between 5 and 7")
    expected = fw.case("psa", {"recent_ftas": "2", "pending_charge": "yes"})
    assert tab.download("Web page", "Download this sheet").read_bytes() == render(expected, ".html")
    assert tab.download("PDF", "Download this sheet").read_bytes().startswith(b"%PDF")
    assert tab.faults() == []
    tab.page.set_viewport_size({"width": 320, "height": 640})
    expect(tab.page.locator("#verdict")).to_be_in_viewport()
    assert not tab.overflows()

    tab.press("Clear the answers")
    expect(fta).to_contain_text("between 0 and 7")


def test_a_bad_answer_is_named_and_no_earlier_sheet_stands_beside_it(tab):
    sheet = opened(tab, "psa")
    expect(sheet.locator("h1")).to_be_visible()
    tab.enter(tab.field("age"), "twenty")
    expect(tab.field("age").locator(".problem")).to_contain_text("twenty")
    expect(tab.page.locator("#sheet-frame")).to_be_hidden()
    tab.enter(tab.field("age"), 20)
    expect(tab.page.locator("#sheet-frame")).to_be_visible()
    assert tab.problems() == []


def test_an_agencys_own_instrument_gets_a_form(tab, tmp_path):
    own = load_instrument("vprai-r").model_copy(update={"title": "<u>Our</u> scale"})
    (path := tmp_path / "ours.toml").write_text(instrument_toml(own))
    expect(opened(tab, path).locator("h1")).to_have_text("<u>Our</u> scale")
    expect(tab.page.locator("#answers .field")).to_have_count(len(own.questions))

    (path := tmp_path / "typo.toml").write_text("format = ")
    tab.enter(tab.field("source"), path)
    expect(tab.field("source").locator(".problem")).to_contain_text("typo.toml is not valid TOML")
    expect(tab.page.locator("#sheet")).to_be_hidden()
