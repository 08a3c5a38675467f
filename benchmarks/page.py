"""What the page adds to each study's own time: from the click to the report shown in Chromium, beside the library.

Both sides have run the study before, read the same file, and end with the HTML report. Needs `chromium` on PATH.
"""

import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from harness import FAIRWEIGH, SMOKE, record, seconds
from playwright.sync_api import sync_playwright

import fairweigh as fw
from fairweigh.data.simulate import cohorts, county, pretrial, programs, releases, scales, sentences
from fairweigh.report.formats import render
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.web.orders import entries_of

ROWS = (1000,) if SMOKE else (1000, 10_000)
MOST_ADDED = 1.0

# The slower studies' samplers and resamples are cut short, which changes nothing that the page does.
EXAMPLES = {
    "validate": (pretrial.simulate_cases, {"score": "score", "outcome": "fta", "by": ["race", "sex"]}),
    "score": (lambda rows: county.simulate_county(rows).cases, {"instrument": "cpat-r"}),
    "prepare": (county.simulate_county, {"by": "race"}),
    "individual": (
        releases.simulate_releases,
        {"outcome": "fta", "person": "person", "predictors": releases.PREDICTORS, "date": "date", "compare": False},
    ),
    "sentences": (sentences.simulate_sentences, sentences.OPTIONS | {"sweeps": 100, "alphas": 0.1}),
    "drift": (
        cohorts.release_cohorts,
        {"outcome": "rearrested", "cohort": "year", "train_until": "2013", "score": "score", "by": "sex"},
    ),
    "program": (
        programs.program_cases,
        {"outcome": "rearrested", "treatment": "joined", "predictors": programs.PREDICTORS},
    ),
    "build": (scales.planted_scale, {"outcome": "rearrested", "predictors": scales.PREDICTORS, "refits": 0}),
}

FILL = """([study, entries]) => {
    const state = JSON.parse(sessionStorage.getItem(location.pathname));
    state.forms = { [study]: { entries, problems: [] } };
    sessionStorage.setItem(location.pathname, JSON.stringify(state));
}"""
CLICK_TO_REPORT = """() => new Promise((shown, failed) => {
    const start = performance.now();
    const problems = document.getElementById("problems");
    const refused = () => problems.textContent && failed(problems.textContent);
    new MutationObserver(refused).observe(problems, { childList: true });
    const painted = () => requestAnimationFrame(() => setTimeout(() => shown((performance.now() - start) / 1000)));
    document.addEventListener("load", ({ target }) => target.id === "report" && painted(), true);
    document.getElementById("run").click();
})"""


def written(study, rows, folder):
    simulated = EXAMPLES[study][0](rows)
    if study == "prepare":
        return simulated.write(folder)
    simulated.write_csv(folder / "cases.csv")
    return folder / "cases.csv"


def fill_in(page, study, data):
    """Upload the files and fill in the form. Returns the seconds until the file was ready to study."""
    page.locator(f'input[name="question"][value="{study}"]').check()
    page.locator(f'#fields[data-study="{study}"]').wait_for(state="attached")
    start = time.perf_counter()
    page.locator("#data-file").set_input_files(list(data.parent.iterdir()))
    page.locator("#files :checked" if study == "prepare" else "#preview-title").wait_for()
    uploading = time.perf_counter() - start
    page.evaluate(FILL, [study, entries_of(study, EXAMPLES[study][1])])
    page.reload()
    page.locator("#run").wait_for()
    return uploading


def measure(page, study, rows, folder):
    data, repeats = written(study, rows, folder), 2 if rows == ROWS[0] and not SMOKE else 1
    uploading = fill_in(page, study, data)
    # At the first size each side runs twice, and the first run, which loads compiled code, is the slower.
    library = seconds(lambda: render(getattr(fw, study)(data, **EXAMPLES[study][1]).report, ".html"), repeats)
    through_page = min(page.evaluate(CLICK_TO_REPORT) for _ in range(repeats))
    added = through_page - library
    verdict = "met" if added < MOST_ADDED else "MISSED"
    print(
        f"| {study} through the page, {rows:,} {'people' if study in ('score', 'prepare') else 'rows'} "
        f"(upload and preview {uploading:.2f} s) | {through_page:.3g} s | library {library:.3g} s | {added:+.2f} s "
        f"| under +{MOST_ADDED:g} s {verdict} |",
        flush=True,
    )


def main():
    start = time.perf_counter()
    app = subprocess.Popen([FAIRWEIGH, "app", "--no-browser"], stdout=subprocess.PIPE, text=True)
    try:
        address = re.search(r"http://\S+", app.stdout.readline())[0]
        record("fairweigh app, until it listens", f"{time.perf_counter() - start:.2g} s")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            for study in QUESTIONS:
                for rows in ROWS:
                    with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
                        page.goto(address)
                        measure(page, study, rows, Path(folder))
        server = psutil.Process(app.pid)
        held = [sum(one.memory_info().rss for one in part) / 2**20 for part in ([server], server.children())]
        record("Memory held after every run", "server {:.0f} MB, worker {:.0f} MB".format(*held))
    finally:
        app.terminate()
        app.wait()


if __name__ == "__main__":
    main()
