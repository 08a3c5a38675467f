"""A real `fairweigh app`, a real Chromium, and a user's hands."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page, expect, sync_playwright

from fairweigh.data.simulate.pretrial import simulate_cases

PATIENCE_MS = 240_000  # A study's first run compiles its loops.
expect.set_options(timeout=90_000)


@dataclass
class App:
    """`temporary` is the only place where it may keep anything."""

    process: subprocess.Popen
    address: str
    temporary: Path

    @classmethod
    def launch(cls, temporary, *flags, **environment):
        command = [sys.executable, "-m", "fairweigh", "app", *flags]
        environment = os.environ | {"TMPDIR": str(temporary), **environment}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        return cls(process, re.search(r"http://\S+", process.stdout.readline())[0], temporary)

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()


@dataclass
class Tab:
    """One tab, worked through its visible controls."""

    page: Page

    def field(self, name):
        return self.page.locator(f'[data-field="{name}"]').filter(visible=True)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def add(self, *paths):
        self.page.locator("#data-file").set_input_files(paths)

    def upload(self, path):
        self.add(path)
        expect(self.page.locator("#preview-title")).to_contain_text(path.name)

    def ask(self, study):
        self.page.locator(f'input[name="question"][value="{study}"]').check()
        expect(self.page.locator(f'#fields[data-study="{study}"]:not([aria-busy])')).to_be_visible()

    def fill(self, **options):
        for name, value in options.items():
            field = f'[data-field="{name}"]'
            self.page.locator(f"#fields:not([aria-busy]) {field}").wait_for(state="attached")
            if (folded := self.page.locator(f".fold:not([open]):has({field}) > summary")).count():
                folded.click()
            self.enter(self.field(name), value)

    def enter(self, field, value):
        control = field.locator("summary, select, input, [data-row]").first
        tag, kind = control.evaluate("node => [node.tagName, node.type]")
        values = [str(one) for one in (value if isinstance(value, list | tuple) else [value])]
        if isinstance(value, Path):
            field.locator("input[type=file]").set_input_files(value)
            expect(field.locator("option:checked")).to_contain_text(value.name)
        elif isinstance(value, dict) and tag == "SELECT":
            ((column, text),) = value.items()
            control.select_option(column)
            field.locator("input").fill(text)
        elif isinstance(value, dict):
            for row, chosen in value.items():
                self.enter(field.locator(f'[data-row="{row}"]'), chosen)
        elif tag == "SUMMARY":
            control.click()
            for one in values:
                if ":" in one:
                    field.get_by_role("searchbox").fill(one)
                field.locator(f"input[value={json.dumps(one, ensure_ascii=False)}]").check()
            self.press("Done", field)
        elif tag == "SELECT":
            control.select_option(value=values[0].lower() if isinstance(value, bool) else values[0])
        elif kind == "checkbox":
            control.set_checked(value)
        elif kind == "radio":
            field.locator(f"input[value={json.dumps(value)}]").check()
        else:
            for place, one in enumerate(values):
                if place:
                    self.press("Add another", field)
                field.locator("input[type=text]").nth(place).fill(one)

    def start(self):
        self.press("Make the report")

    def finish(self):
        expect(self.page.locator("#working")).to_be_hidden(timeout=PATIENCE_MS)

    def report(self):
        """Run the study, and return the report as it is shown."""
        self.start()
        self.finish()
        assert not self.problems(), self.page.locator("#problems").text_content()
        expect(self.page.locator("#stale")).to_be_hidden()
        report = self.page.frame_locator("#report")
        expect(report.locator("h1")).to_be_visible()
        return report

    def problems(self):
        return self.page.locator(".problem").filter(visible=True).all_inner_texts()

    def download(self, name, group="Download the report"):
        with self.page.expect_download(timeout=PATIENCE_MS) as saved:
            self.press(name, self.page.get_by_role("group", name=group, exact=True))
        path = Path(saved.value.path())
        return path.rename(path.with_name(f"{path.name}-{saved.value.suggested_filename}"))

    def faults(self):
        """Every finding of axe-core, of any gravity. A report is checked apart, since its frame runs no script."""
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
        return [(one["id"], one["impact"], one["nodes"][0]["html"]) for one in found]

    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    app = App.launch(tmp_path_factory.mktemp("app"), "--no-browser")
    yield app
    app.stop()


@pytest.fixture
def launch(tmp_path):
    """Starts an app of the test's own."""
    apps = []

    def start(*flags, **environment):
        (temporary := tmp_path / f"temporary-{len(apps)}").mkdir()
        apps.append(App.launch(temporary, *flags, **environment))
        return apps[-1]

    yield start
    for app in apps:
        app.stop()


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other tests need back.
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the page's tests need chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser.new_context(viewport={"width": 1200, "height": 800}, reduced_motion="reduce")
        browser.close()


@pytest.fixture
def open_tab(app, browser):
    """Opens tabs. The test fails if one throws, breaks its content policy, or asks anything of another address."""
    faults, pages = [], []

    def open_(address=app.address):
        pages.append(page := browser.new_page())
        own = (app.address, "blob:", "data:", "file:")
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith((address, *own)) or faults.append(request.url))
        page.goto(address)
        return Tab(page)

    yield open_
    for page in pages:
        page.close()
    for file in browser.request.get(f"{app.address}files").json():
        browser.request.delete(f"{app.address}files/{file['id']}")
    assert not faults


@pytest.fixture
def tab(open_tab):
    return open_tab()


@pytest.fixture(scope="session")
def pretrial(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "cases.csv"
    simulate_cases(1500).write_csv(path)
    return path
