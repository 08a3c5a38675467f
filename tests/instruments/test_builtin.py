"""Each built-in's range and edges. The expected totals are worked by hand from the published weights."""

import itertools

import polars as pl
import pytest

from fairweigh.instruments import builtin_names, load_instrument, load_plan, score_answers

# The answers that give no points, and for each item a change that gives some.
CPAT_NONE = {
    "employed_or_student": "yes",
    "substance_problem": "no",
    "prior_arrests": 1,
    "arrest_last_year": "no",
    "age_first_arrest": 21,
    "prior_fta": "no",
    "fta_last_year": "no",
    "pending_charge_level": "none",
    "active_warrant": "no",
}
CPAT = {
    "jobless": ("employed_or_student", "no"),
    "substance": ("substance_problem", "yes"),
    "arrests": ("prior_arrests", 2),
    "recent": ("arrest_last_year", "yes"),
    "young": ("age_first_arrest", 20),
    "fta": ("prior_fta", "yes"),
    "recent_fta": ("fta_last_year", "yes"),
    "misdemeanor": ("pending_charge_level", "misdemeanor"),
    "felony": ("pending_charge_level", "felony"),
    "warrant": ("active_warrant", "yes"),
}
VPRAI_NONE = {
    "on_supervision": 0,
    "felony_drug_theft_fraud": 0,
    "pending_charge": 0,
    "prior_conviction": 0,
    "prior_ftas": 1,
    "violent_convictions": 1,
    "unemployed": 0,
    "drug_abuse_history": 0,
}


def scored(name, answers):
    return score_answers(load_instrument(name), pl.DataFrame([answers])).row(0, named=True)


def test_ranges():
    ranges = {name: {s.name: (s.raw_range, s.range) for s in load_plan(name).scales} for name in builtin_names()}
    assert ranges == {
        "cpat-r": {"cpat_r": ((0, 20), (0, 20))},
        "cpat-r-pilot": {"cpat_r_pilot": ((0, 22), (0, 22))},
        "psa": {"fta": ((0, 7), (1, 6)), "nca": ((0, 13), (1, 6)), "nvca": ((0, 7), (0, 1))},
        "vprai-r": {"vprai_r": ((0, 14), (0, 14))},
    }


@pytest.mark.parametrize("name", builtin_names())
def test_each_says_that_no_official_sheet_was_seen(name):
    assert load_instrument(name).source
    assert "No official scoring sheet" in load_instrument(name).checked


@pytest.mark.parametrize(
    ("items", "total", "category"),
    [
        ("", 0, "1"),
        ("misdemeanor", 1, "1"),
        ("jobless felony arrests", 2 + 2 + 3, "1"),
        ("warrant recent fta", 2 + 3 + 3, "2"),
        ("substance young arrests fta recent_fta", 1 + 1 + 3 + 3 + 3, "2"),
        ("arrests recent fta recent_fta", 12, "3"),
        ("arrests recent fta recent_fta jobless", 12 + 2, "3"),
        ("arrests recent fta recent_fta warrant misdemeanor", 12 + 2 + 1, "4"),
        ("jobless substance arrests recent young fta recent_fta felony warrant", 20, "4"),
    ],
)
def test_cpat_r_edges(items, total, category):
    person = scored("cpat-r", CPAT_NONE | dict(CPAT[item] for item in items.split()))
    assert (person["cpat_r"], person["cpat_r_category"]) == (total, category)


@pytest.mark.parametrize(
    ("change", "points"),
    [
        *((CPAT[item], 3) for item in ("arrests", "recent", "fta", "recent_fta")),
        *((CPAT[item], 2) for item in ("jobless", "felony", "warrant")),
        *((CPAT[item], 1) for item in ("young", "misdemeanor")),
        (("substance_problem_ever", "yes"), 1),
        (("year_at_residence", "no"), 1),
        (("prior_violent_arrest", "yes"), 1),
    ],
)
def test_pilot_weights(change, points):
    none = CPAT_NONE | {"substance_problem_ever": "no", "year_at_residence": "yes", "prior_violent_arrest": "no"}
    person = scored("cpat-r-pilot", none | dict([change]))
    assert person["cpat_r_pilot"] == points
    assert "cpat_r_pilot_category" not in person


def test_vprai_r_everywhere():
    weights = [2, 3, 2, 2, 1, 1, 1, 2]
    marks = list(itertools.product([0, 1], repeat=8))
    answers = pl.DataFrame(
        [{q: none + mark for (q, none), mark in zip(VPRAI_NONE.items(), row, strict=True)} for row in marks]
    )
    found = score_answers(load_instrument("vprai-r"), answers)
    totals = [sum(weight * mark for weight, mark in zip(weights, row, strict=True)) for row in marks]
    assert found["vprai_r"].to_list() == totals
    assert set(totals) == set(range(15))
    assert found["vprai_r_category"].to_list() == ["111223344556666"[total] for total in totals]


def psa_by_hand(age, violent, pending, misdemeanor, felony, violent_priors, recent, older, jailed):
    convicted, violence = misdemeanor or felony, [0, 1, 1, 2, 2][violent_priors]
    if not convicted and (violent_priors or jailed):
        return (None,) * 6
    fta = pending + convicted + [0, 2, 4, 4][recent] + older
    nca = 2 * (age <= 22) + 3 * pending + misdemeanor + felony + violence + [0, 1, 2, 2][recent] + 2 * jailed
    nvca = 2 * violent + (violent and age <= 20) + pending + convicted + violence
    return fta, int("12344556"[fta]), nca, int("12233445566666"[nca]), nvca, int(nvca >= 4)


def test_psa_everywhere():
    no_yes = [0, 1]
    rows = list(itertools.product([17, 20, 21, 22, 23], *[no_yes] * 4, range(5), range(4), no_yes, no_yes))
    psa = load_instrument("psa")
    answers = pl.DataFrame(rows, schema=[question.name for question in psa.questions], orient="row")
    found = score_answers(psa, answers).select("fta_raw", "fta", "nca_raw", "nca", "nvca_raw", "nvca")
    assert found.rows() == [psa_by_hand(*row) for row in rows]
    assert set(found["nca_raw"].drop_nulls()) == set(range(14))
