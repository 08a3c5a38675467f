"""Everything that can be taken away from a finished run. Each is written only when it is asked for."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairweigh.data.writing import write_cases
from fairweigh.runner.recipes import study_file_text
from fairweigh.web.orders import Order
from fairweigh.web.wording import CASE_FORMATS, FIGURE_FORMATS, FORMATS
from fairweigh.web.worker import Finished


@dataclass(frozen=True)
class Output:
    """The page has a line for each `group`, and hands a group's last output on to the next question."""

    group: str
    name: str
    title: str
    write: Callable[[Path], object]


def outputs_of(order: Order, finished: Finished) -> Iterator[Output]:
    study = order.study
    for suffix, title in FORMATS.items():
        yield Output("report", f"{study}-report{suffix}", title, partial(_report, finished))
    for kind, title in FIGURE_FORMATS.items() if finished.has_figures else ():
        yield Output("figures", f"{study}-figures-{kind}.zip", title, partial(_figures, finished, kind))
    for suffix, title in CASE_FORMATS.items():
        if finished.has_cases:
            yield Output("cases", f"{study}-cases{suffix}", title, lambda path: finished.result.save_cases(path))
        if study == "prepare":
            yield Output("problems", f"{study}-problems{suffix}", title, partial(_problems, finished))
        if study == "sentences":
            yield Output("clemency", f"clemency{suffix}", title, partial(_clemency, finished))
    if finished.has_model:
        what, suffix = ("instrument", ".toml") if study == "build" else ("model", ".npz")
        name, title = f"{study}-{what}{suffix}", f"Download the {what}"
        yield Output("model", name, title, lambda path: finished.result.save_model(path))
    yield Output("study", "study.toml", "Download the study file", partial(_study_file, order))


def _report(finished: Finished, path: Path) -> object:
    return path.write_bytes(finished.html) if path.suffix == ".html" else finished.result.save(path)


def _figures(finished: Finished, kind: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        finished.result.save_figures(folder, kind)
        shutil.make_archive(str(path.with_suffix("")), "zip", folder)


def _problems(finished: Finished, path: Path) -> None:
    write_cases(finished.result.tables["problems"], path)


def _clemency(finished: Finished, path: Path) -> None:
    from fairweigh.studies.sentences.clemency import clemency

    write_cases(clemency(finished.result), path)


def _study_file(order: Order, path: Path) -> None:
    path.write_bytes(study_file_text(order.study, order.data, order.given()).encode())
