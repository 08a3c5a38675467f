"""The page as an analyst meets it."""

import json
import shlex
import zipfile
from hashlib import sha256

import polars as pl
import psutil
import pytest
import xlsxwriter
from playwright.sync_api import expect

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.report.formats import render

PLAIN = {"score": "score", "outcome": "fta"}
ENDLESS = {"score": "risk", "outcome": "fta", "by": ["race", "sex"], "person": "person", "resamples": 100_000}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.parquet"
    frame = simulate_cases(100_000, people=80_000)
    frame.with_columns(pl.col("risk") * (1 - pl.int_range(pl.len()) / 1e7)).write_parquet(path)
    return path


def ready(tab, data, options=PLAIN):
    tab.upload(data)
    tab.ask("validate")
    tab.fill(**options)
    return tab


def chosen(tab, name):
    return tab.field(name).locator("summary").first


def working(app):
    """The app's processes that have a run's folder open."""
    return [one for one in app.family() if one.status() != psutil.STATUS_ZOMBIE and "run-" in one.cwd()]


def test_every_download_opens_and_the_command_and_study_file_repeat_the_run(tab, pretrial, tmp_path, monkeypatch):
    ready(tab, pretrial, PLAIN | {"title": "Year 5: it's <b>ours</b>"}).report()
    library = fw.validate(pretrial, **PLAIN, title="Year 5: it's <b>ours</b>").report
    html = tab.download("Web page").read_bytes()
    assert sha256(html).digest() == sha256(render(library, ".html")).digest()
    assert tab.download("PDF").read_bytes().startswith(b"%PDF")
    assert "word/document.xml" in zipfile.ZipFile(tab.download("Word")).namelist()
    assert "xl/workbook.xml" in zipfile.ZipFile(tab.download("Excel")).namelist()
    figures = zipfile.ZipFile(tab.download("SVG", "Download the figures")).namelist()
    assert len(figures) == html.count(b"<figure>") > 0

    tab.page.get_by_text("Repeat this run").click()
    assert tab.faults() == []
    monkeypatch.chdir(tmp_path)
    tab.download(pretrial.name, "The files").rename(pretrial.name)
    main(shlex.split(tab.page.locator("#command").inner_text().replace("report.html", "command.json"))[1:])
    assert sha256((tmp_path / "command.json").read_bytes()).digest() == sha256(render(library, ".json")).digest()
    study_file = tab.download("Download the study file", "The study file").read_text()
    (tmp_path / "study.toml").write_text(study_file.replace("report.html", "file.json"))
    main(["run", "study.toml"])
    repeated = json.loads((tmp_path / "file.json").read_bytes())["tables"]
    assert json.loads(render(library, ".json"))["tables"]["auc"] in repeated.values()


def test_the_keyboard_alone_confirms_suggestions_and_reaches_the_report(tab, pretrial):
    keys, focused = tab.page.keyboard, tab.page.locator(":focus")

    def tab_to(target):
        for _ in range(40):
            if target.evaluate("node => node === document.activeElement"):
                return
            keys.press("Tab")
        pytest.fail("Tab never reaches it")

    # Playwright starts to intercept file dialogs a moment after it gets a listener, and a key press can beat it.
    tab.page.on("filechooser", lambda _: None)
    tab_to(tab.page.locator("#data-file"))
    with tab.page.expect_file_chooser() as dialog:
        keys.press("Space")
    dialog.value.set_files(pretrial)
    expect(tab.page.locator("#preview-title")).to_contain_text("1,500 rows, 11 columns")
    tab_to(tab.page.get_by_role("radio", name="Does the score predict"))
    keys.press("Space")
    expect(chosen(tab, "score")).to_have_text("None")  # Nothing is chosen for the user.
    tab_to(tab.page.get_by_role("button", name="Use score for Score"))
    keys.press("Enter")
    expect(chosen(tab, "score")).to_have_text("score")
    tab_to(chosen(tab, "outcome"))
    for key in ("Enter", "Tab", *"new", "Tab", "Space", "Escape"):
        keys.press(key, delay=20)
    expect(focused).to_have_text("new_arrest")
    tab_to(tab.page.locator("#run"))
    keys.press("Enter")
    tab.finish()
    expect(focused).to_contain_text("Read the report")
    expect(tab.page.locator("#spoken")).to_have_text("The report is ready.")


def test_an_error_stands_beside_its_field_and_a_reload_loses_nothing(tab, tmp_path):
    cases = simulate_cases(600).with_columns(pl.col("fta").cast(pl.String))
    cases[4, "fta"] = "Pending"
    cases.write_csv(data := tmp_path / "open.csv")
    ready(tab, data, PLAIN | {"by": "sex", "level": "95"}).start()
    expect(tab.field("level").locator(".problem")).to_have_text("This must be less than 1.")
    expect(tab.field("level").locator("input")).to_be_focused()
    tab.fill(level="0.9")
    tab.start()
    problem = tab.field("outcome").locator(".problem")
    expect(problem).to_contain_text('open.csv: column "fta" must hold two values')
    expect(problem).to_contain_text('1 row holds "Pending" (row 6)')
    assert "--" not in problem.inner_text()

    tab.page.reload()
    expect(problem).to_be_visible()
    assert tab.faults() == []
    tab.press("“Values that mean unknown”", problem)
    tab.page.keyboard.type("Pending")
    title = tab.report().locator("h1").inner_text()

    tab.page.reload()
    expect(tab.page.frame_locator("#report").locator("h1")).to_have_text(title)
    expect(chosen(tab, "by")).to_have_text("sex")
    expect(tab.field("level").locator("input")).to_have_value("0.9")
    expect(tab.page.locator("#stale")).to_be_hidden()
    tab.fill(by="race")
    expect(tab.page.locator("#stale")).to_be_visible()

    tab.page.set_viewport_size({"width": 320, "height": 640})
    chosen(tab, "by").click()
    assert not tab.overflows()
    assert tab.faults() == []


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("broken.xlsx", b"not a workbook", "broken.xlsx cannot be read as a .xlsx file"),
        ("header.csv", b"score,fta\n", "header.csv has a header but no rows"),
        ("photo.png", b"\x89PNG", "photo.png is not a kind of file that fairweigh reads"),
    ],
)
def test_a_bad_file_is_explained_and_another_can_follow(name, content, told, tab, pretrial, app, tmp_path):
    (bad := tmp_path / name).write_bytes(content)
    tab.add(bad)
    expect(tab.page.locator("#data-problem")).to_contain_text(told)
    assert str(app.temporary) not in tab.page.locator("#data-problem").inner_text()
    tab.upload(pretrial)
    assert tab.problems() == []


def test_a_file_past_the_limit_is_refused_before_it_is_sent(tab, tmp_path):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1_000_000_001)
    tab.add(huge)
    expect(tab.page.locator("#data-problem")).to_contain_text("larger than this page’s limit of 1,000 MB")


def test_a_dropped_files_text_stays_text(tab):
    markup = "<img src=x onerror=alert(1)>"
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    tab.ask("validate")
    tab.page.evaluate(drop, ["<i>.csv", f"{markup},__proto__\n<b>1,2\n<b>3,4\n"])
    expect(tab.page.locator("#preview th").first).to_contain_text(markup)
    tab.fill(score=markup)
    expect(chosen(tab, "score")).to_have_text(markup)
    expect(tab.page.locator("main :is(img, b, i)")).to_have_count(0)


def test_a_workbook_asks_for_its_sheet(tab, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "years.xlsx") as book:
        simulate_cases(50).write_excel(book, "2023")
        simulate_cases(300).write_excel(book, "2024")
    tab.add(path)
    tab.page.get_by_label("Which sheet holds the cases?").select_option("2024")
    expect(tab.page.locator("#preview-title")).to_contain_text("300 rows")
    tab.ask("validate")
    tab.fill(**PLAIN)
    tab.report()
    assert json.loads(tab.download("JSON").read_bytes())["tables"]["auc"][0]["n"] == 300


def test_two_tabs_run_at_once_and_cancel_stops_only_its_own_work(open_tab, app, pretrial, large):
    slow, quick = ready(open_tab(), large, ENDLESS), ready(open_tab(), pretrial)
    slow.start()
    expect(slow.page.locator("#stage")).not_to_have_text("Starting…")
    slow.page.reload()
    expect(slow.page.locator("#progress")).to_be_visible()
    (worker,) = working(app)
    worker.suspend()  # So that it is still at work however long the other tab takes.

    quick.report()
    assert working(app) == [worker]
    worker.resume()
    slow.press("Cancel")
    expect(slow.page.locator("#stopped")).to_contain_text("Canceled")
    assert not worker.is_running()
    assert list(app.temporary.rglob("run-*")) == []
    assert json.loads(quick.download("JSON").read_bytes())["tables"]["auc"][0]["n"] == 1500

    expect(chosen(slow, "by")).to_have_text("race, sex")
    expect(chosen(quick, "by")).to_have_text("None")
    slow.page.get_by_role("radio", name=pretrial.name).check()
    slow.fill(resamples=0)
    slow.report()


def test_a_worker_that_dies_is_reported(tab, app, large):
    ready(tab, large, ENDLESS).start()
    expect(tab.page.locator("#stage")).not_to_have_text("Starting…")
    working(app)[0].kill()
    expect(tab.page.locator("#problems")).to_contain_text("The work stopped before it was done")


def test_the_demo_leads_from_raw_records_to_cases_to_the_next_question(tab):
    tab.press("Use the demo’s simulated data")
    expect(tab.page.locator("#preview-title")).to_be_visible()
    tab.ask("prepare")
    tab.press("Fill in the demo’s choices")
    expect(tab.page.locator("#run")).to_be_focused()
    expect(tab.report().locator("h1")).to_contain_text("Simulated data")
    cases = pl.read_csv(tab.download("CSV", "Download a row for each case"), infer_schema=False)
    assert pl.read_csv(tab.download("CSV", "Download the records to check"), infer_schema=False).height > 0
    tab.press("Study these cases")
    expect(tab.page.locator("#preview-title")).to_contain_text(f"prepare-cases.parquet: {cases.height:,} rows")
