"""Failures to appear, gathered from every system that records them."""

from dataclasses import dataclass

import numpy as np

from fairweigh.errors import InputError
from fairweigh.studies.prepare.linking import How, link_warrants, row_with_id
from fairweigh.studies.prepare.records import EARLIEST_DAY, YES, Reader, Records
from fairweigh.studies.prepare.tables import read_warrants
from fairweigh.studies.prepare.timeline import NEVER, NONE, Timeline, pick


@dataclass(frozen=True)
class Ftas:
    """Timelines of failures to appear.

    `of_case` is owned by court rows, and `of_person` by people. The `possible` ones have a blank type, or could
    belong to more than one case. `doubted_cases` marks the court rows that a record with no usable date, or about
    someone else, names. `unusable` lists the person behind each record that no count includes.
    """

    of_case: Timeline
    of_person: Timeline
    possible_of_case: Timeline
    possible_of_person: Timeline
    doubted_cases: np.ndarray
    unusable: np.ndarray
    how: np.ndarray


def read_ftas(reader: Reader, court: Records) -> Ftas:
    parts, doubted = [], np.zeros(len(court) + 1, bool)
    for name, table in reader.description.named_warrants.items():
        records = read_warrants(reader, table, name)
        links = link_warrants(reader, records, court)
        day = records["day"]
        undated = (day == NEVER) | (day < EARLIEST_DAY)
        sound = pick(court["sound"], links.row, False)
        early = sound & ~undated & (day < pick(court["filed"], links.row, NEVER))
        late = sound & (day > pick(court["disposed"], links.row, NEVER))
        records.report(undated, "Date is blank, or 1900 or earlier")
        records.report(early, "Dated before its case was filed")
        records.report(late, "Dated after its case was disposed")
        records.report(links.how == How.AMBIGUOUS, "Could belong to more than one case")
        records.report(links.how == How.UNLINKED, "No court case matches")
        named = row_with_id(court["case"], records["case"], reader.sizes["case"])
        doubted[named[undated | early | (links.how == How.AMBIGUOUS)]] = True
        person = np.where(links.row == NONE, records["person"], pick(court["person"], links.row, NONE))
        parts.append((person, links.row, day, records["fta"] == YES, undated | early, late, links.how))
    person, row, day, sure, wrong, late, how = map(np.concatenate, zip(*parts, strict=True))
    if (how == How.UNLINKED).any() and not (how < How.UNLINKED).any():
        raise InputError(
            "No failure to appear under [[warrants]] matches a court case, so every case would seem to have none. "
            "Check that those tables and the court's write their ids in the same way.",
            option="data",
        )
    dated = ~wrong & ~late
    return Ftas(
        of_case=Timeline.of(row, day, dated & sure),
        of_person=Timeline.of(person, day, dated & sure, daily=True),
        possible_of_case=Timeline.of(row, day, dated & ~sure),
        possible_of_person=Timeline.of(person, day, dated & (how == How.AMBIGUOUS)),
        doubted_cases=doubted[:-1],
        unusable=person[wrong | ~sure],
        how=how,
    )
