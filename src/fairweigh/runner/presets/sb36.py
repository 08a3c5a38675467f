"""The validation and the yearly tables of California Penal Code section 1320.35 (Senate Bill 36 of 2019)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairweigh.data.reading import Data
from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Heading
from fairweigh.report.tables import rows_table
from fairweigh.runner.presets import wording
from fairweigh.runner.presets.measures import DISCLOSURE, MeasureOptions, Wanted, measure
from fairweigh.studies.options import Column, option
from fairweigh.studies.story import Story
from fairweigh.studies.study import Analysis, Study, Tables

if TYPE_CHECKING:
    from fairweigh.runner.plan import Step

MIN_CELL, FEWEST_TO_VALIDATE, FEWEST_TO_TEST_BIAS = 30, 200, 1000
NO_GROUPS = {"by": (), "intersections": False, "reference": ()}
NO_BIAS_TESTS = Note(
    "no_bias_tests",
    f"Groups are not compared, because there are fewer than {FEWEST_TO_TEST_BIAS:,} cases with a known outcome. "
    "That is not evidence that the score works equally for them.",
)

_COMPARED = ("gender", "race", "offense_type")
_OUTCOMES = ("appearance", "safety")


class Sb36Options(MeasureOptions):
    gender: Column | None = option("The person's gender.", None)
    race: Column | None = option("The person's race or ethnicity.", None)
    age: Column | None = option("Age in years, or an age group.", None)
    zip_code: Column | None = option("The ZIP code of residence.", None)
    offense_type: Column | None = option("The type of the most serious charge.", None)
    charge_level: Column | None = option("Felony or misdemeanor.", None)
    release_type: Column | None = option("How the person was released.", None)
    supervision_level: Column | None = option("The level of supervision, blank for none.", None)
    days: Column | None = option("Days on release, for which the validation's logistic models adjust.", None)
    validated: bool = option("Whether the file has a validation. It is set for you.", False, advanced=True)


def _each(title: str, measures: tuple[str, ...], *roles: str) -> list[Wanted]:
    names = ("ZIP code" if role == "zip_code" else role.replace("_", " ") for role in roles)
    return [Wanted(f"{title}, by {name}", measures, role) for name, role in zip(names, roles, strict=True)]


WANTED = {
    "Who was assessed": [
        *_each("Cases assessed", ("assessed",), "age", "zip_code", "gender", "race"),
        *_each("Cases assessed", ("assessed",), "risk_level", "charge_level", "decision"),
        *_each("Risk levels", ("risk_levels",), "gender", "race"),
    ],
    "Release": [
        *_each("Release", ("release",), "gender", "race", "zip_code", "offense_type"),
        Wanted("Decisions that differ from the recommendation", ("departure",)),
    ],
    "Outcomes": [
        *_each("Appearance and new charges", _OUTCOMES, "offense_type", "release_type", "risk_level"),
        *_each("Success", ("success",), "risk_level"),
    ],
    "Supervision": [
        *_each("Cases", ("assessed",), "supervision_level"),
        *_each("Appearance and new charges", _OUTCOMES, "supervision_level"),
    ],
}


def governed(steps: Sequence["Step"]) -> Iterator["Step"]:
    """The steps under this preset's rules, if one of them is this preset.

    Each validation of the same data compares the groups that the law names, and adjusts for days on release.
    """
    preset = next((step for step in steps if step.study == "sb36"), None)
    validations = [step for step in steps if preset and step.study == "validate" and step.data == preset.data]
    for step in steps:
        given: Any = step.options
        if step is preset:
            changes = {"validated": bool(validations), "min_cell": max(MIN_CELL, given.min_cell)}
        elif preset and step in validations:
            named: Any = preset.options
            by = dict.fromkeys([*given.by, *filter(None, map(named.column_of, _COMPARED))])
            changes = {"by": tuple(by), "adjust": tuple(dict.fromkeys([*given.adjust, *filter(None, [named.days])]))}
        else:
            changes = {}
        yield replace(step, options=given.model_copy(update=changes), sb36=step in validations)


def analyze(data: Data, options: Sb36Options) -> Analysis:
    return measure(data, options, [one for part in WANTED.values() for one in part])


def tell(tables: Tables, options: Sb36Options) -> Story:
    section = [] if options.validated else ["a [validate] section"]
    lacking = [
        ("Validation", section),
        ("Logistic models adjusted for days on release", section + ["days"] * (not options.days)),
    ]
    lacking += [
        (f"Accuracy, by {role.replace('_', ' ')}", section + [role] * (not options.column_of(role)))
        for role in _COMPARED
    ]
    lacking += [(one.title, one.lacks(options)) for part in WANTED.values() for one in part]
    body: list[Block] = [wording.missing_table(lacking, "sb36")]
    for heading, part in WANTED.items():
        made = [
            table for one in part for table in wording.shown(one, tables, options, main=one.measures == ("success",))
        ]
        body += [Heading(heading), *made] if made else []
    rules = (
        f"The sample rules follow published California practice: no validation with fewer than {FEWEST_TO_VALIDATE} "
        f"cases, no comparison of groups with fewer than {FEWEST_TO_TEST_BIAS:,}, and no figures about fewer than "
        f"{options.min_cell} people."
    )
    return Story(
        "California SB 36 tables",
        f"Assessments in {options.year}" if options.year else "All assessments in the data, whatever their year",
        [wording.headline(tables, options), wording.completeness(lacking)],
        [*body, rows_table(tables["rows"])],
        [
            (
                "These tables are modeled on Penal Code section 1320.35. They do not show that any law has been "
                "complied with."
            ),
            *wording.LIMITS,
        ],
        [*wording.methods(options), rules],
    )


STUDY = Study("sb36", Sb36Options, analyze, DISCLOSURE, tell)
