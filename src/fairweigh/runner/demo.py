"""The demonstration: simulated files, and a study file that runs every study on them."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from fairweigh.data.simulate.county import simulate_county
from fairweigh.data.simulate.programs import program_cases
from fairweigh.data.simulate.sentences import simulate_sentences
from fairweigh.errors import InputError
from fairweigh.files import FilePath, make_folder, write_whole
from fairweigh.runner.plan import SectionKeys
from fairweigh.studies.catalog import QUESTIONS, study_named

STUDY_FILE = "study.toml"


@dataclass(frozen=True)
class Example:
    """A file, and the options with which one study runs on it."""

    data: Path
    options: dict[str, Any]


def write_demo(folder: FilePath) -> Path:
    """Write the data and the study file, and return the latter. A folder with anything else in it is refused."""
    path, text = Path(folder, STUDY_FILE), _study_text().encode()
    is_ours = path.is_file() and path.read_bytes() == text
    if Path(folder).is_dir() and any(Path(folder).iterdir()) and not is_ours:
        message = f"{folder} holds other files, or a study file that was edited. Name another folder, or remove it."
        raise InputError(message, option="folder")
    write_whole(make_folder(folder) / STUDY_FILE, text)
    write_demo_data(folder)
    return path


def write_demo_data(folder: FilePath) -> dict[str, Example]:
    """Write the simulated files, and give each study's example. `cases.csv` is already prepared and scored."""
    place, sections = make_folder(folder).resolve(), tomllib.loads(_study_text())
    county, scoring = simulate_county(), study_named("score")
    county.write(place / "records")
    scores = scoring.function()(county.cases, instrument=sections["score"]["instrument"]).cases
    assert scores is not None
    tables = {
        "cases": county.cases.hstack(scores.select("cpat_r", "cpat_r_category")),
        "sentences": simulate_sentences(5000),
        "program": program_cases(4000),
    }
    for name, table in tables.items():
        write_whole(place / f"{name}.csv", table.write_csv().encode())
    return {
        study: Example(
            place / sections[study].get("data", "cases.csv"),
            {key: value for key, value in sections[study].items() if key not in SectionKeys.model_fields},
        )
        for study in QUESTIONS
    }


def _study_text() -> str:
    return files(__package__).joinpath("demo.toml").read_text(encoding="utf-8")
