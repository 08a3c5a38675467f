import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.studies.sentences import federal_codes
from fairweigh.studies.sentences.options import SentencesOptions
from fairweigh.studies.sentences.records import ROW, SENTENCE, read_records


def commission(**columns):
    """A simulated file in the Commission's codes. The first rows of a column may be given."""
    rng, n = np.random.default_rng(0), 400
    low = rng.choice([0, 24, 120, 9996], n)
    filled = {
        "SENTTOT": np.minimum(low, 300) + rng.integers(1, 40, n) * 1.0,
        "SENTIMP": np.ones(n, int),
        "TOTPRISN": np.ones(n, int),
        "XMINSOR": low,
        "XMAXSOR": np.minimum(low + 6, 9996),
        "OFFGUIDE": rng.choice([10, 17], n),
        "DISTRICT": rng.choice([0, 42, 96, 21], n),
        "MONSEX": rng.integers(2, size=n),
        "MONRACE": rng.integers(1, 3, n),
        "UNUSED": np.zeros(n),
    }
    lists = {name: values.tolist() for name, values in filled.items()}
    return pl.DataFrame(lists | {name: [*first, *lists[name][len(first) :]] for name, first in columns.items()})


def records(data, **options):
    return read_records(data, SentencesOptions(**options))


def test_probation_life_and_the_cap():
    frame = commission(
        SENTTOT=[None, None, None, 470.0, 470.0, 500.0, 2640.0, 0.03, None, 12.0, None],
        SENTIMP=[0, 3, 4, 1, 1, 1, 1, 1, 1, 1, 1],
        TOTPRISN=[0, 0, 0, 9996, 470, 500, 2640, 9992, 9998, 9997, None],
    )
    found = records(frame)
    assert found.frame.sort(ROW)[SENTENCE][:9].to_list() == [0, 0, 0, 540, 470, 500, 540, 0.03, 540]
    assert found.rows["n"].to_list() == [400, 2, 398]
    assert records(frame.drop("TOTPRISN")).frame.sort(ROW)[SENTENCE][3:6].to_list() == [540, 540, 500]
    with pytest.raises(fw.InputError, match="SENTIMP"):
        records(frame.drop("SENTIMP"))


def test_codes_are_labeled_and_only_needed_columns_are_read(tmp_path):
    commission().write_csv(tmp_path / "fy.csv")
    found = records(tmp_path / "fy.csv")
    assert set(found.frame["DISTRICT"]) == {"Maine", "Texas, Western", "Louisiana, Middle", "Code 21"}
    assert set(found.frame["OFFGUIDE"]) == {"Drug trafficking", "Immigration"}
    assert "UNUSED" not in found.source.table.frame.columns
    assert len(federal_codes.CODES["DISTRICT"]) == 94


def test_a_factor_can_be_moved_but_not_put_in_both_lists():
    assert "DISTRICT" not in records(commission(), relevant=["XMINSOR", "district"]).options.irrelevant
    with pytest.raises(fw.InputError, match="both"):
        records(commission(), relevant=["XMINSOR", "DISTRICT"], irrelevant="DISTRICT")
    with pytest.raises(fw.InputError, match='"sentence" is required'):
        records(commission(), preset="none")


def test_justfair_adds_the_judges_and_the_papers_interactions(tmp_path):
    odd = pl.int_range(400) % 2 == 1
    frame = (
        commission()
        .rename({"SENTTOT": "SENTTOT0"})
        .with_columns(
            MONCIRC=pl.int_range(400) % 3,
            Gender=pl.when(odd).then(pl.lit("Female")).otherwise(pl.lit("Male")),
            RaceorEthnicity=pl.when(odd).then(pl.lit("White")).otherwise(pl.lit("Hispanic")),
            PartyofAppointingPresident1=pl.when(odd).then(pl.lit("Democratic")).otherwise(pl.lit("Republican")),
            CommissionDate1=pl.when(odd).then(pl.lit("1994-03-01")).otherwise(pl.lit("6/7/2010")),
            judge_clean_full="Judge " + (pl.int_range(400) % 10).cast(pl.String),
        )
    )
    result = fw.sentences(frame, sweeps=40, alphas=())
    terms = result.tables["factors"].filter(role="irrelevant")["factor"].to_list()
    assert terms[-4:] == [
        "PreBooker",
        "MONRACE:RaceorEthnicity",
        "MONSEX:Gender",
        "MONCIRC:PartyofAppointingPresident1",
    ]
    assert result.tables["rates"].filter(by="PreBooker")["n"].to_list() == [200, 200]
    assert result.tables["rates"].filter(label="Judge").height == 10
    model = result.save_model(tmp_path / "model.npz")
    by_code = fw.case(model, {"XMINSOR": 9996, "XMAXSOR": 9996, "OFFGUIDE": 10, "DISTRICT": 42, "SENTTOT0": 470})
    by_name = {"xminsor": "life", "xmaxsor": "Life", "offguide": "drug trafficking", "district": "Texas, Western"}
    assert by_code.tables["case"].equals(fw.case(model, by_name | {"sentence": "life"}).tables["case"])
    assert "9996" not in repr(fw.case(model, by_name))
    assert by_code.tables["case"]["sentence"][0] == 540


def test_totprisn_as_the_sentence_has_its_codes_read():
    found = records(commission(TOTPRISN=[9992, 9996, 9997, 9998, 470]), sentence="TOTPRISN")
    assert found.frame.sort(ROW)[SENTENCE][:4].to_list() == [0, 540, 540, 470]


def test_gender_is_the_judges_only_in_justfair():
    frame = commission().with_columns(gender=pl.col("MONSEX"))
    assert "Gender" not in records(frame).options.irrelevant
    assert records(frame, irrelevant="gender").options.label("gender") == "gender"


def test_missing_minimums_and_unknown_codes_are_noted():
    frame = commission().with_columns(CIRCDIST=pl.int_range(400) % 3)
    assert {note.code for note in records(frame, irrelevant="CIRCDIST").notes} == {"no_minimums", "numeric_factor"}
    assert not records(frame.with_columns(STATMIN=0, AGE=pl.col("CIRCDIST") + 30)).notes
