import json
import pickle

import polars as pl
import pytest

import fairweigh as fw
from fairweigh.data.simulate.county import simulate_county
from fairweigh.instruments import load_instrument

DANE = {
    "violent_offense": ["ViolentMisdemeanorCharge", "ViolentFelonyCharge"],
    "pending_charge": "PendingChargeAtTimeOfOffense",
    "prior_misdemeanor": "PriorMisdemeanorConviction",
    "prior_felony": "PriorFelonyConviction",
    "violent_convictions": "PriorViolentConviction",
    "recent_ftas": "PriorFTAInPast2Years",
    "older_fta": "PriorFTAOlderThan2Years",
    "prior_incarceration": "PriorSentenceToIncarceration",
}
CLEAN = dict.fromkeys(DANE, 0) | {"age": 30}


def people(**columns):
    """People with no PSA points, but for these columns."""
    return pl.DataFrame(columns).with_columns(**{name: pl.lit(v) for name, v in CLEAN.items() if name not in columns})


def psa(data, **options):
    return fw.score(data, instrument="psa", **options)


def notes(result):
    return {note.code: note.n for note in result.notes}


@pytest.fixture(scope="module")
def county():
    return simulate_county(1500).cases


def test_dane(real_data):
    path = real_data("dane_psa.csv")
    result = psa(path, columns=DANE, recorded={"fta": "FTAScore", "nca": "NCAScore", "nvca": "NVCAFlag"}, keep="Age")
    assert result.tables["audit"].filter(status="same")["n"].to_list() == [1891, 1863, 1886]
    assert result.cases["fta"].to_list() == pl.read_csv(path)["FTAScore"].to_list()
    differing = result.cases.filter(nca_audit="differs")
    assert differing.select("nca_difference", "nca_explanation").unique().rows() == [
        (1, 'Age at arrest taken as "22 or less"')
    ]
    assert differing.filter("nca_at_edge")["Age"].to_list() == ["23"] * 27
    assert notes(result) == {"caution": 42}
    assert result.cases.filter(Age="17")["nca"].null_count() == 0


def test_yes_and_no_in_any_spelling():
    spelled = ["Y", "yes", "1", "TRUE", " true ", "1.0", "N", "No", "0", "false"]
    assert psa(people(pending_charge=spelled)).cases["nca_raw"].to_list() == [3] * 6 + [0] * 4
    for typed in ([True, False, None], [1.0, 0.0, float("nan")], pl.Series(["Y", "N", None], dtype=pl.Categorical)):
        assert psa(people(pending_charge=typed)).cases["nca_raw"].to_list() == [3, 0, None]


def test_a_label_outranks_its_code():
    result = psa(people(pending_charge=[1, 2]), value_labels={"pending_charge": {1: "No", 2: "Yes"}})
    assert result.cases["nca_raw"].to_list() == [0, 3]


def test_a_stretch_counts_only_inside_one_band():
    assert psa(people(recent_ftas=["2+", "3 or more", "0"], age=["23-40", "15 or younger", "21"])).cases[
        "nca_raw"
    ].to_list() == [2, 4, 2]


@pytest.mark.parametrize(
    ("column", "answer"),
    [
        ("older_fta", "maybe"),
        ("older_fta", "2"),
        ("age", "22.5"),
        ("age", "999"),
        ("age", "inf"),
        ("recent_ftas", "-1"),
        ("recent_ftas", "1+"),
    ],
)
def test_an_answer_in_no_band_is_named(column, answer, tmp_path):
    people(**{column: [str(CLEAN[column])] * 6000 + [answer]}).write_csv(path := tmp_path / "late.csv")
    with pytest.raises(fw.InputError) as error:
        psa(path)
    assert f'late.csv: column "{column}"' in str(error.value)
    assert f'"{answer}" (row 6002)' in str(error.value)
    assert psa(path, missing=answer).cases["blanks"][-1] == 1


def test_a_blank_gives_a_range_and_a_category_only_where_both_ends_agree():
    result = psa(people(violent_offense=[None, None], pending_charge=[0, 1], prior_felony=[0, 1]))
    found = result.cases.select(
        "nvca_raw", "nvca_raw_low", "nvca_raw_high", "nvca_category", "nvca_points_violent_offense"
    )
    assert found.rows() == [(None, 0, 2, "not flagged", None), (None, 2, 4, None, None)]
    assert notes(result) == {"blank_answers": 2}


def test_any_of_several_columns():
    data = people(a=[1, 0, None, None], b=[None, 0, 1, 0])
    assert psa(data, columns={"older_fta": ["a", "b"]}).cases["fta_raw"].to_list() == [1, 0, 1, None]


def test_a_question_with_no_column_is_refused_unless_declared():
    data = people(age=[30]).drop("older_fta")
    with pytest.raises(fw.InputError, match='no column for "older_fta"'):
        psa(data)
    assert psa(data, unanswered="older_fta").cases.select("fta_low", "fta_high", "nca").row(0) == (1, 2, 1)
    assert psa(data, unanswered=list(CLEAN)).cases.select("fta_low", "fta_high").rows() == [(1, 6)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"aeg": "age"}}, 'Did you mean "age"'),
        ({"columns": {"age": "agee"}}, 'no column "agee"'),
        ({"columns": {"age": ["age", "age"]}}, "takes one column"),
        ({"recorded": {"ftaa": "age"}}, 'Did you mean "fta"'),
        ({"recorded": {"nvca_category": "age"}}, "must hold the categories"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(fw.InputError, match=message):
        psa(people(age=[30]), **options)


def test_impossible_answers_get_no_score_and_are_counted():
    result = psa(people(prior_incarceration=[1, 0, 0], case=["007", "7", "8"], fta=[1, 1, 1]), keep=["case", "fta"])
    assert result.cases.select("row", "case", "input_fta", "nca", "nca_points_age").rows() == [
        (1, "007", 1, None, None),
        (2, "7", 1, 1, 0),
        (3, "8", 1, 1, 0),
    ]
    assert result.tables["rows"]["n"].to_list() == [3, 1, 2]
    assert notes(result) == {"impossible": 1}


def test_a_count_that_looks_like_yes_and_no_is_noted():
    assert "count_looks_like_yes_no" in notes(psa(people(recent_ftas=[0, 1] * 20)))
    assert not notes(psa(people(recent_ftas=[0, 1, 2] * 20)))


def test_audit_by_hand():
    data = people(
        older_fta=[0, 0, None, None, 0, 0], prior_incarceration=[0, 0, 0, 0, 0, 1], recorded=[0, 7, 1, 5, None, 0]
    )
    found = psa(data, recorded={"fta_raw": "recorded"}).cases
    assert found.select("fta_raw_audit", "fta_raw_difference", "fta_raw_explanation", "fta_raw_could_be").rows() == [
        ("same", 0, None, None),
        ("differs", 7, "No single answer", None),
        ("within the range that blanks leave", None, None, None),
        ("differs", 4, 'Failures to appear in the last two years taken as "2 or more"', "recent_ftas"),
        ("not recorded", None, None, None),
        ("not scored", None, None, None),
    ]


def test_audit_of_a_flag_and_of_a_category():
    data = people(
        violent_offense=[1, 0],
        pending_charge=[1, 0],
        prior_felony=[1, 0],
        flag=["Yes", "Yes"],
        level=["Not Flagged"] * 2,
    )
    found = psa(data, recorded={"nvca": "flag", "nvca_category": "level"}).cases
    assert found.select("nvca_difference", "nvca_category_difference").rows() == [(0, -1), (1, 0)]


def test_audit_finds_the_planted_slip(county):
    result = fw.score(county, instrument="cpat-r", recorded={"cpat_r": "recorded_score"})
    differing = result.cases.filter(cpat_r_audit="differs", blanks=0)
    assert differing.height > 20
    assert differing["cpat_r_difference"].unique().to_list() == [-3]
    assert result.tables["explanations"]["explanation"].to_list() == ['Prior arrests taken as "1 or less"']


def test_row_order_and_pandas_change_nothing(county):
    import pandas as pd

    options = {"instrument": "cpat-r", "recorded": {"cpat_r": "recorded_score"}}
    first, second = fw.score(county, **options), fw.score(pd.DataFrame(county.reverse().to_dicts()), **options)
    assert first.cases.drop("row").equals(second.cases.drop("row").reverse())
    assert all(table.equals(second.tables[name]) for name, table in first.tables.items())


@pytest.mark.parametrize(("rows", "min_cell"), [(1, 0), (40, 11), (2000, 11), (2000, 10_000)])
def test_the_report_has_no_ids_or_small_counts(county, rows, min_cell, tmp_path):
    options = {"recorded": {"cpat_r": "recorded_score"}, "keep": "case", "min_cell": min_cell}
    result = pickle.loads(pickle.dumps(fw.score(county.head(rows), instrument="cpat-r", **options)))
    assert "CR0" not in result.save(tmp_path / "report.html").read_text()
    tables = json.loads(result.save(tmp_path / "report.json").read_text())["tables"]
    assert not any(0 < (row.get("n") or 0) < min_cell for table in tables.values() for row in table)


def test_the_count_of_blanks_does_not_give_away_a_small_count(tmp_path):
    data = pl.DataFrame({"on_supervision": ["no"] * 200 + ["yes"] * 3 + [None] * 15}).with_columns(
        **dict.fromkeys((question.name for question in load_instrument("vprai-r").questions[1:]), 0)
    )
    saved = json.loads(fw.score(data, instrument="vprai-r").save(tmp_path / "scores.json").read_text())
    assert [row["n"] for row in saved["tables"]["blanks"]] == [None]
    assert not any("15" in note["text"] for note in saved["notes"])
