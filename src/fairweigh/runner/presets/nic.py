"""The National Institute of Corrections' outcome measures for pretrial services, which it states as successes."""

from fairweigh.data.reading import Data
from fairweigh.report.blocks import Block, Heading
from fairweigh.report.tables import rows_table
from fairweigh.runner.presets import wording
from fairweigh.runner.presets.measures import DISCLOSURE, MeasureOptions, Wanted, measure
from fairweigh.studies.options import Columns, option
from fairweigh.studies.story import Story
from fairweigh.studies.study import Analysis, Study, Tables

MEASURES = ("appearance", "safety", "success", "concurrence")


class NicOptions(MeasureOptions):
    by: Columns = option("Further groups for which to give each measure.", ())


def _wanted(options: NicOptions) -> list[Wanted]:
    """The measures that the columns allow: overall, and then by each column that was named."""
    possible = tuple(name for name in MEASURES if not Wanted("", (name,)).lacks(options))
    roles = ["risk_level"] * bool(options.risk_level) + ["year"] * bool(options.date and not options.year)
    named = {role: role.replace("_", " ") for role in roles} | {
        f"by/{name}": options.label(name) for name in options.by
    }
    divided = (Wanted(f"The measures, by {name}", possible, role) for role, name in named.items())
    return [Wanted("The measures", possible), *divided] if possible else []


def analyze(data: Data, options: NicOptions) -> Analysis:
    return measure(data, options, _wanted(options))


def tell(tables: Tables, options: NicOptions) -> Story:
    lacking = [(wording.RATE_NAMES[name], Wanted("", (name,)).lacks(options)) for name in MEASURES]
    made = [table for one in _wanted(options) for table in wording.shown(one, tables, options, main=one.by is None)]
    body: list[Block] = [wording.missing_table(lacking, "nic"), Heading("Rates"), *made, rows_table(tables["rows"])]
    scope = "The Institute defines its measures for supervised defendants. These cover every case in the data."
    return Story(
        "National Institute of Corrections measures",
        f"Assessments in {options.year}" if options.year else "",
        [
            wording.headline(tables, options),
            *([wording.completeness(lacking)] if any(needs for _, needs in lacking) else []),
        ],
        body,
        [scope, *wording.LIMITS],
        wording.methods(options),
    )


STUDY = Study("nic", NicOptions, analyze, DISCLOSURE, tell)
