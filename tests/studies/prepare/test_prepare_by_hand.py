"""A few records at a time. Days are numbered from the start of 2020, and the records end on day 1000."""

from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairweigh as fw

SCHEMAS = {
    "assessments": ["person", "case", "date", "answer"],
    "bookings": ["id", "person", "case", "date", "released", "type"],
    "court": ["case", "person", "filed", "disposed", "disposition", "sentence_days"],
    "charges": ["booking", "case", "code"],
    "warrants": ["case", "person", "date"],
}
# The case "c" of the person "p": booked on day 100, assessed on 101, released on 102 and disposed on 200.
ASSESSED, BOOKED, FILED = ("p", "c", 101, "x"), ("b", "p", "c", 100, 102, "new"), ("c", "p", 100, 200, "guilty", 0)
# Someone else, so that every table and label exists.
OTHER = {
    "assessments": [("z", "z", 1, "x")],
    "bookings": [("z", "z", "z", 1, 1, "new")],
    "court": [("z", "z", 1, 9, "guilty", 0)],
    "charges": [("z", None, "assault")],
    "warrants": [("z", "z", 5)],
}


def day(number):
    return None if number is None else date(2020, 1, 1) + timedelta(number)


def described(*, alone=False, extra=None, **rows):
    usual = {} if alone else {"assessments": [ASSESSED], "bookings": [BOOKED], "court": [FILED]}
    description = {"format": 1, "as_of": day(1000)}
    for name, columns in SCHEMAS.items():
        frame = pl.DataFrame(OTHER[name] + usual.get(name, []) + rows.get(name, []), schema=columns, orient="row")
        dates = [pl.Series(c, map(day, frame[c])) for c in columns if c in ("date", "released", "filed", "disposed")]
        description[name] = {"file": frame.with_columns(dates)} | {c: c for c in columns if c != "answer"}
    description["bookings"] |= {"arrests": "new", "not_arrests": ["warrant", "transfer", "sentence"]}
    description["court"] |= {"convictions": "guilty"}
    description["charges"] |= {"ranking": ["assault", "theft"], "flags": {"violent": ["assault"]}}
    for key, value in (extra or {}).items():
        description[key] = description[key] | value if key in SCHEMAS and value else value
    return description


def case(name="c", **records):
    return fw.prepare(described(**records)).cases.row(by_predicate=pl.col("case") == name, named=True)


def lost(**records):
    return dict(fw.prepare(described(**records)).tables["rows"].filter(kind="dropped").select("step", "n").rows())


def arrest(on, id_="b2", kind="new", case_=None):
    return id_, "p", case_, on, on, kind


@pytest.mark.parametrize(("on", "counts"), [(102, False), (103, True), (200, True), (201, False)])
def test_the_window_is_the_day_after_release_through_the_day_of_disposition(on, counts):
    found = case(bookings=[arrest(on)], warrants=[("c", "p", on)], charges=[("b2", None, "assault")])
    for outcome in ("fta", "new_arrest", "new_violent_arrest", "fta_or_new_arrest"):
        assert (found[outcome], found[f"{outcome}_days"]) == (counts, on - 102 if counts else 98)
    assert found["days_at_risk"] == 98


@pytest.mark.parametrize("left", [200, 230, None, 1001])
def test_someone_held_until_disposition_has_no_outcome(left):
    found = case(alone=True, assessments=[ASSESSED], court=[FILED], bookings=[("b", "p", "c", 100, left, "new")])
    assert (found["released"], found["days_at_risk"], found["fta"], found["new_arrest"]) == (False, None, None, None)


def test_a_transfer_out_is_not_a_release():
    assert not case(extra={"bookings": {"release_type": "person", "not_released": "p"}})["released"]


@pytest.mark.parametrize("disposed", [None, 1001])
def test_an_open_case_is_followed_to_the_end_of_the_records(disposed):
    court = [("c", "p", 100, disposed, "guilty", 0)]
    found = case(
        alone=True, assessments=[ASSESSED], bookings=[BOOKED, arrest(1001)], court=court, warrants=[("c", "p", 1000)]
    )
    assert [found[key] for key in ("open", "days_at_risk", "fta", "new_arrest", "disposition")] == [
        True,
        898,
        True,
        False,
        None,
    ]


def test_a_fixed_follow_up():
    found = case(bookings=[arrest(133)], warrants=[("c", "p", 132)], extra={"rules": {"follow_up_days": 30}})
    assert (found["days_at_risk"], found["fta"], found["new_arrest"]) == (30, True, False)


@pytest.mark.parametrize(
    "booking", [*(arrest(150, kind=kind) for kind in ("warrant", "transfer", "sentence")), arrest(150, case_="c")]
)
def test_bookings_that_are_not_new_arrests(booking):
    assert case(bookings=[booking])["new_arrest"] is False


SECOND = {"assessments": [("p", "d", 120, "x")], "court": [("d", "p", 120, 300, "dismissed", 0)]}


def test_overlapping_cases_share_an_arrest_but_not_a_failure_to_appear():
    records = SECOND | {"bookings": [arrest(120, "bd", case_="d"), arrest(150)], "warrants": [("d", "p", 160)]}
    first, second = case(**records), case("d", **records)
    assert (first["new_arrest_days"], first["fta"], first["history_pending_cases"]) == (18, False, 0)
    assert (second["new_arrest_days"], second["fta"], second["history_pending_cases"]) == (30, True, 1)


@pytest.mark.parametrize(
    ("on", "first", "second"), [(110, True, False), (160, None, None), (200, None, None), (201, False, True)]
)
def test_a_failure_to_appear_with_no_case_id_needs_just_one_pending_case(on, first, second):
    records = SECOND | {"bookings": [arrest(120, "bd", case_="d")], "warrants": [(None, "p", on)]}
    assert (case(**records)["fta"], case("d", **records)["fta"]) == (first, second)


def test_a_doubtful_record_makes_an_outcome_blank_and_never_no():
    assert case(bookings=[arrest(150, kind=None)])["new_arrest"] is None
    assert case(bookings=[arrest(150), arrest(250)])["new_arrest"] is None  # One id, two dates.
    assert case(bookings=[arrest(None)])["new_arrest"] is None
    for warrant in (("c", "p", None), ("c", "p", 50), ("c", "q", 150)):
        assert case(warrants=[warrant])["fta"] is None
        assert case(warrants=[warrant, ("c", "p", 160)])["fta"] is True
    uncharged = case(bookings=[arrest(150)])
    assert (uncharged["new_arrest"], uncharged["new_violent_arrest"]) == (True, None)


@pytest.mark.parametrize(("on", "counted"), [(100, 1), (101, 0), (102, 0)])
def test_history_stops_before_the_day_of_assessment(on, counted):
    found = case(
        court=[("old", "p", 10, on, "guilty", 14)], warrants=[("old", "p", on)], charges=[(None, "old", "assault")]
    )
    for name in ("convictions", "violent_convictions", "incarcerations", "ftas"):
        assert found[f"history_{name}"] == counted
    assert (found["history_pending_cases"], found["history_arrests"]) == (1, 0)


def test_years_are_counted_from_the_anniversary():
    two_years = (date(2018, 4, 11) - date(2020, 1, 1)).days  # Day 101 is April 11.
    warrants = [(None, "p", on) for on in (two_years - 1, two_years, two_years, 50)]
    own = [{"name": "middle", "count": "ftas", "within_years": 2, "older_than_years": 1, "any": True}]
    found = case(warrants=warrants, extra={"history": own})
    assert [found[f"history_{name}"] for name in ("ftas", "ftas_last_year", "ftas_last_two_years", "older_ftas")] == [
        3,
        1,
        2,
        1,
    ]
    assert found["middle"] is True


def test_a_charge_that_was_dropped_is_no_conviction():
    description = described(
        court=[("old", "p", 10, 20, "guilty", 0)], charges=[(None, "old", "assault"), (None, "old", "theft")]
    )
    charges = description["charges"]
    charges |= {"file": charges["file"].with_columns(won=pl.col("code") == "theft"), "convicted": "won"}
    description["history"] = [{"name": "other", "count": "convictions", "without_flag": "violent"}]
    assert fw.prepare(description).cases.filter(case="c").select("history_violent_convictions", "other").row(0) == (
        0,
        1,
    )


@pytest.mark.parametrize(
    ("codes", "top", "violent"),
    [
        (["zoning", "theft", "ASSAULT"], "ASSAULT", True),
        (["abc", "theft"], "theft", False),
        (["b", "a"], "a", False),
        ([], None, None),
    ],
)
def test_most_serious_charge(codes, top, violent):
    found = case(charges=[("b", None, code) if place % 2 else (None, "c", code) for place, code in enumerate(codes)])
    assert (found["top_charge"], found["charge_violent"]) == (top, violent)


@pytest.mark.parametrize(("on", "linked"), [(97, False), (98, True), (102, True), (103, False)])
def test_linking_by_person_within_two_days(on, linked):
    losses = lost(alone=True, assessments=[("p", None, on, "x")], bookings=[BOOKED], court=[FILED])
    assert losses == ({} if linked else {"No booking for a new arrest matches": 1})


@pytest.mark.parametrize(
    ("assessments", "bookings", "court", "reason"),
    [
        ([("p", None, 101, "x")], [BOOKED, arrest(103)], [FILED], "Its booking is ambiguous"),
        ([("007", "c", 101, "x")], [("b", "7", "c", 100, 102, "new")], [FILED], "Its booking is ambiguous"),
        ([ASSESSED], [BOOKED, ("b", "p", "c", 100, 105, "new")], [FILED], "Its booking is ambiguous"),
        ([("p", None, 100, "x")], [arrest(100)], [FILED, ("d", "p", 102, 200, None, 0)], "Its court case is ambiguous"),
        ([ASSESSED], [BOOKED], [FILED, ("c", "p", 100, 300, "guilty", 0)], "Its court case is ambiguous"),
        ([ASSESSED], [BOOKED], [("c", "q", 100, 200, "guilty", 0)], "Its court case is ambiguous"),
        ([ASSESSED], [BOOKED], [], "No court case matches"),
        ([ASSESSED], [("b", "p", "c", 100, 99, "new")], [FILED], "Its dates are impossible"),
        ([ASSESSED], [BOOKED], [("c", "p", 100, 99, "guilty", 0)], "Its dates are impossible"),
        ([("p", "c", 150, "x")], [BOOKED], [FILED], "Its dates are impossible"),
        ([("p", "c", 1001, "x")], [BOOKED], [FILED], "Dated after the records end"),
        ([ASSESSED, ASSESSED], [BOOKED, BOOKED], [FILED, FILED], "Repeats another row"),
        ([ASSESSED, ("p", None, 102, "y")], [BOOKED], [FILED], "The case is already counted"),
    ],
)
def test_a_row_that_cannot_be_used_is_counted_and_listed(assessments, bookings, court, reason):
    result = fw.prepare(described(alone=True, assessments=assessments, bookings=bookings, court=court))
    assert result.tables["rows"].filter(kind="dropped").select("step", "n").rows() == [(reason, 1)]
    listed = result.tables["problems"].filter(table="assessments")
    assert listed.select("row", "problem").rows() == [(len(assessments) + 1, reason)]


def test_two_different_assessments_on_one_day_are_both_set_aside():
    assert lost(assessments=[("p", "c", 101, "y")]) == {"Differs from another row for its case and day": 2}


def test_a_blank_person_or_date_links_to_nothing():
    assert lost(assessments=[(None, None, 100, "x"), ("p", None, None, "x")]) == {"Person or date is unusable": 2}
    assert case(bookings=[("b2", "p", None, None, None, "new")], charges=[("b", "c", "theft")])["unusable_records"] == 1


def test_without_assessments_each_arrest_is_a_case():
    result = fw.prepare(described(bookings=[arrest(150, kind="warrant")], extra={"assessments": None}), by="type")
    assert result.cases["case"].to_list() == ["c", "z"]
    assert result.tables["attrition"].filter(group="warrant", step="Not a new arrest")["n"].to_list() == [1]


def test_only_the_jail_and_the_court():
    cases = fw.prepare(described(extra={"assessments": None, "charges": None, "warrants": []})).cases
    assert cases["new_arrest"].to_list() == [False, False]
    assert not {"fta", "history_ftas", "new_violent_arrest"} & set(cases.columns)


def test_nothing_links(tmp_path):
    result = fw.prepare(described(extra={"assessments": {"person": "answer"}}), by="case", min_cell=0)
    assert result.cases.is_empty()
    assert "No row became a case" in result.save(tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"bookings": {"relased": "x"}}, 'bookings.relased" is not a known key. Did you mean "released"'),
        ({"bookings": {"released": "releasd"}}, 'The bookings table has no column "releasd"'),
        ({"bookings": {"not_arrests": []}}, 'must hold the types that you listed, but 1 row holds "warrant"'),
        ({"court": {"convictions": "gilty"}}, 'Did you mean "guilty"'),
        ({"charges": {"flags": {"violent": ["asault"]}}}, 'Did you mean "assault"'),
        ({"history": [{"name": "x", "count": "arrests", "flag": "violnt"}]}, 'Did you mean "violent"'),
        ({"history": [{"name": "fta", "count": "arrests"}]}, 'would be named "fta"'),
        ({"bookings": {"release_type": "type", "not_released": "warant"}}, 'Did you mean "warrant"'),
        ({"charges": {"ranking": ["asault"]}}, 'listed in "ranking".*Did you mean "assault"'),
        ({"bookings": {"type": None, "arrests": [], "not_arrests": []}}, "set all_arrests = true"),
        ({"warrants": {"case": "date"}}, "every case would seem to have none"),
        ({"format": 2}, "later fairweigh"),
    ],
)
def test_a_bad_description_is_refused(extra, message):
    with pytest.raises(fw.InputError, match=message):
        fw.prepare(described(bookings=[arrest(150, kind="warrant")], extra=extra))


def test_day_and_month_are_not_guessed():
    description = described()
    description["court"]["file"] = description["court"]["file"].with_columns(pl.col("filed").dt.to_string("%m/%d/%Y"))
    with pytest.raises(fw.InputError, match='date_order = "mdy"'):
        fw.prepare(description)
    assert fw.prepare(description | {"date_order": "mdy"}).cases["filed"][0] == day(100)


@pytest.mark.parametrize(("kind", "case_"), [("warrant", "c"), ("new", "c"), ("new", None)])
def test_a_charge_from_a_later_booking_is_not_among_the_cases_charges(kind, case_):
    charges = [("b", "c", "theft"), ("b2", case_, "assault")]
    found = case(bookings=[arrest(150, kind=kind, case_="c")], charges=charges)
    assert (found["top_charge"], found["charge_violent"]) == ("theft", False)


@pytest.mark.parametrize(("on", "violent"), [(99, 1), (100, 0), (150, 0)])
def test_a_pending_case_is_flagged_only_once_the_charge_is_booked(on, violent):
    found = case(
        court=[("old", "p", 10, 300, "guilty", 0)],
        bookings=[arrest(on, kind="warrant", case_="old")],
        charges=[(None, "old", "theft"), ("b2", "old", "assault")],
        extra={"history": [{"name": "other", "count": "pending_cases", "without_flag": "violent"}]},
    )
    assert (found["history_violent_pending_cases"], found["other"]) == (violent, 1 - violent)


def test_a_table_may_be_declared_to_hold_only_arrests():
    declared = {"bookings": {"type": None, "arrests": [], "not_arrests": [], "all_arrests": True}}
    assert case(bookings=[arrest(150, kind="warrant")], extra=declared)["new_arrest"] is True


def test_failures_to_appear_that_match_no_case_are_counted_in_a_note():
    notes = fw.prepare(described(warrants=[("20-c", "p", 150)])).notes
    assert [note.n for note in notes if note.code == "unlinked_ftas"] == [1]


@settings(max_examples=150, deadline=None)
@given(st.data())
def test_a_damaged_description_is_refused_or_usable(data):
    history = [{"name": "x", "count": "arrests", "flag": "violent", "within_years": 2, "any": True}]
    extra = {"rules": {"booking_days": 2, "follow_up_days": 30}, "history": history, "missing": ["?"]}
    content = described(extra=extra | {"bookings": {"keep": "type", "born": None}, "charges": {"rank_by": None}})
    holders = [content, *(part for part in content.values() if isinstance(part, dict)), history[0]]
    holder = data.draw(st.sampled_from([*holders, content["charges"]["flags"]]))
    odd = [None, "", "x", "\0", ".", "p", "person", "date", "case", 0, -1, 0.5, 36500, 1e300, True, [], {}, [1, "a"]]
    key, value = data.draw(st.sampled_from(list(holder))), data.draw(st.sampled_from([*odd, day(0), date.max]))
    if value is None:
        del holder[key]
    else:
        holder[key] = value
    try:
        result = fw.prepare(content)
    except fw.InputError:
        return
    assert result.report.blocks
    assert result.tables["rows"].filter(kind="used")["n"].item() == result.cases.height


def test_case_ids_match_in_any_letter_case():
    assert case(warrants=[("C", None, 150)])["fta"] is True


def test_a_date_that_stands_for_none_can_be_declared_missing():
    description = described(extra={"missing": "1/1/1900"})
    description["court"]["file"] = description["court"]["file"].with_columns(disposed=pl.lit("1/1/1900"))
    assert fw.prepare(description).cases["open"].to_list() == [True, True]
