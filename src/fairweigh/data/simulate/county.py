"""The messy jail, court, charge, warrant and assessment tables of some simulated counties, with the truth."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
import polars as pl

from fairweigh.data.simulate.county_events import (
    AS_OF,
    CHARGES,
    COUNTIES,
    DECISIONS,
    FIRST_ASSESSMENT,
    NEVER,
    RACES,
    true_arrests,
)
from fairweigh.errors import InputError
from fairweigh.files import FilePath, write_whole

_DAYS = ("born", "booked", "assessed", "filed", "disposed", "left", "end", "fta_day", "new_arrest_day")
_OUTCOMES = ("fta", "new_arrest", "new_violent_arrest", "fta_or_new_arrest")
_FATES = {"fine": 0.975, "no_booking": 0.012, "twin_booking": 0.008, "left_before_booked": 0.005}

col = pl.col


@dataclass(frozen=True)
class County:
    """Simulated records, and what a faultless analyst would make of them.

    Attributes
    ----------
    tables
        The raw tables, by name.
    description
        The TOML that describes them to `prepare`.
    cases
        The true row for each case that can be linked, with the columns that `prepare` gives.
    lost
        Each `assessment_id` that cannot become a case, with the `reason`.
    """

    tables: dict[str, pl.DataFrame]
    description: str
    cases: pl.DataFrame
    lost: pl.DataFrame

    def write(self, folder: FilePath) -> Path:
        """Write a CSV file for each table, and return the path of their description, `records.toml`."""
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be made: {error.strerror}.") from None
        for name, table in self.tables.items():
            write_whole(Path(folder, f"{name}.csv"), table.write_csv().encode())
        return write_whole(Path(folder, "records.toml"), self.description.encode())


def simulate_county(people: int = 8000, *, seed: int = 0) -> County:
    """Simulate four counties' records: arrests from 2006, and CPAT-R assessments from 2016 to 2023.

    The tables have repeated rows, blank case numbers, stray spaces, mixed spellings of yes, month-first dates,
    bookings that are not arrests, failures to appear in two systems, ambiguous links and impossible dates. About
    1 in 50 recorded CPAT-R scores leaves out prior arrests.
    """
    if people < 1:
        raise InputError("A simulated county needs at least one person.", option="people")
    rng = np.random.default_rng(seed)
    arrests = _labeled(true_arrests(people, rng), rng)
    assessed = arrests.filter(col("assessed") >= FIRST_ASSESSMENT)
    answers = _answers(assessed, rng)
    assessments, repeats = _assessments(assessed, answers, rng)
    tables = {
        "assessments": assessments,
        "bookings": _bookings(arrests, rng),
        "court": _court(arrests),
        "charges": _charges(arrests, rng),
        **_warrants(arrests, rng),
    }
    reason = (
        pl.when(col("fate").is_in(["fine", "left_before_booked"]) & col("filed").is_null())
        .then(pl.lit("no_court_case"))
        .otherwise("fate")
    )
    lost = assessed.select("assessment_id", reason=reason)
    return County(
        tables={name: _untidy(table, rng) for name, table in tables.items()},
        description=resources.files(__package__).joinpath("county.toml").read_text(encoding="utf-8"),
        cases=_true_cases(assessed, answers).filter(lost["reason"] == "fine").sort("case"),
        lost=pl.concat([lost.filter(col("reason") != "fine"), repeats]).sort("assessment_id"),
    )


def _chance(table: pl.DataFrame, share: float, rng: np.random.Generator) -> pl.Series:
    return pl.Series(rng.random(table.height) < share)


def _named(codes: str, names: Iterable[str]) -> pl.Expr:
    return col(codes).replace_strict(dict(enumerate(names)), return_dtype=pl.String)


def _labeled(arrests: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Ids, dates and names, and which records will go wrong."""
    serial = pl.int_range(pl.len()).cast(pl.String).str.zfill(7)
    days = col(*_DAYS, "new_violent_arrest_day")
    arrests = arrests.with_columns(
        pl.when(days < NEVER).then(days).cast(pl.Int32).cast(pl.Date),
        person=col("person").cast(pl.String).str.zfill(7),
        case="CR" + serial,
        booking="B" + serial,
        assessment_id="A" + serial,
        county=_named("county", COUNTIES),
        race=_named("race", RACES),
        sex=_named("sex", ["Female", "Male"]),
        fate=pl.Series(list(_FATES))[rng.choice(len(_FATES), arrests.height, p=list(_FATES.values()))],
    )
    twin = col("fate") == "twin_booking"
    return arrests.with_columns(
        jail_case=pl.when(col("filed").is_not_null() & ~twin & _chance(arrests, 0.85, rng)).then("case"),
        agency_case=pl.when(col("filed").is_not_null() & ~twin & _chance(arrests, 0.7, rng)).then("case"),
    )


def _answers(assessed: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """The columns that the pretrial agency keeps. Its staff spell yes and no in three ways."""

    def yes_no(fact: pl.Expr) -> pl.Expr:
        return pl.when(fact).then(pl.lit("Yes")).otherwise(pl.lit("No"))

    def as_typed(fact: pl.Expr) -> pl.Expr:
        words = pl.Series(["No", "Yes", "N", "Y", "FALSE", "TRUE"])
        return pl.lit(words).gather(fact.cast(pl.Int64) + pl.Series(rng.choice([0, 0, 0, 2, 4], assessed.height)))

    slip = (col("history_arrests") >= 2) & _chance(assessed, 0.07, rng)
    return assessed.select(
        "county",
        "race",
        "sex",
        employed_or_student=pl.when(_chance(assessed, 0.992, rng)).then(yes_no(col("employed"))),
        substance_problem=pl.when(_chance(assessed, 0.992, rng)).then(yes_no(col("substance"))),
        prior_arrests="history_arrests",
        arrest_last_year=as_typed(col("history_arrests_last_year") > 0),
        age_first_arrest="age_at_first_arrest",
        prior_fta=yes_no(col("history_ftas") > 0),
        fta_last_year=yes_no(col("history_ftas_last_year") > 0),
        pending_charge_level=_named("pending", ["none", "misdemeanor", "felony"]),
        active_warrant=as_typed(col("warrant")),
        recorded_score=col("points") - 3 * slip.cast(pl.Int64),
        recommendation=_named("recommendation", DECISIONS),
        decision=_named("decision", DECISIONS),
    )


def _assessments(
    assessed: pl.DataFrame, answers: pl.DataFrame, rng: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The agency's table, and which of its rows are a second assessment in one case."""
    stray = col("fate") == "no_booking"
    table = assessed.select(
        "assessment_id",
        person_id=pl.when(stray).then("X" + col("person")).otherwise("person"),
        case_number=pl.when(~stray).then("agency_case"),
        assessed_on="assessed",
    ).hstack(answers.with_columns(col("employed_or_student", "substance_problem").fill_null("No Data")))
    again = (col("fate") == "fine") & (col("jail_case") == col("agency_case")) & (col("assessed") < AS_OF)
    repeats = table.filter(assessed.select(again & _chance(assessed, 0.03, rng)).to_series()).with_columns(
        assessment_id=col("assessment_id") + "R", assessed_on=col("assessed_on") + pl.duration(days=1)
    )
    return pl.concat([table, repeats]), repeats.select("assessment_id", reason=pl.lit("repeat"))


def _bookings(arrests: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    def rows(some: pl.DataFrame, suffix: str, kind: str, booked: pl.Expr, left: pl.Expr) -> pl.DataFrame:
        return some.select(
            booking_id=col("booking") + suffix,
            person_id="person",
            case_number="jail_case",
            date_of_birth="born",
            booking_type=pl.lit(kind),
            booked_on=booked,
            released_on=left,
        ).filter(col("booked_on") <= AS_OF)

    left = pl.when(col("fate") == "left_before_booked").then(col("booked") - pl.duration(days=30)).otherwise("left")
    caught, moved = col("fta_day") + pl.duration(days=9), col("left") + pl.duration(days=20)
    table = pl.concat(
        [
            rows(arrests, "", "New Arrest", col("booked"), left),
            rows(arrests.filter(fate="twin_booking"), "T", "New Arrest", col("booked"), left),
            rows(arrests.filter(_chance(arrests, 0.6, rng)), "W", "Warrant", caught, caught),
            rows(arrests.filter(_chance(arrests, 0.02, rng)), "X", "Transfer", moved, moved),
            rows(arrests.filter(col("sentence_days") > 14), "S", "Sentence", col("disposed"), col("disposed")),
        ]
    )
    return table.with_columns(
        col("booked_on", "released_on").dt.to_string("%m/%d/%Y"),
        person_id=pl.when(_chance(table, 0.02, rng)).then(col("person_id") + " ").otherwise("person_id"),
    )


def _disposition() -> pl.Expr:
    return pl.when("convicted").then(pl.lit("Guilty")).when(col("disposed").is_not_null()).then(pl.lit("Dismissed"))


def _court(arrests: pl.DataFrame) -> pl.DataFrame:
    return arrests.filter(col("filed").is_not_null()).select(
        case_number="case",
        person_id="person",
        filed_on="filed",
        disposed_on="disposed",
        disposition=_disposition(),
        jail_days=pl.when("convicted").then("sentence_days"),
    )


def _charges(arrests: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    twins = arrests.filter(fate="twin_booking").with_columns(booking=col("booking") + "T")
    arrests = pl.concat([arrests, twins])
    has_case = col("filed").is_not_null() & ((col("fate") == "twin_booking") | _chance(arrests, 0.7, rng))
    each = arrests.select("booking", "first_charge", "second_charge", case=pl.when(has_case).then("case"))
    seconds = each.filter(col("second_charge") != col("first_charge")).with_columns(first_charge="second_charge")
    return pl.concat([each, seconds]).select(
        booking_id="booking",
        case_number="case",
        charge=_named("first_charge", [charge.code for charge in CHARGES]),
        level=_named("first_charge", ["F" if charge.felony else "M" for charge in CHARGES]),
    )


def _warrants(arrests: pl.DataFrame, rng: np.random.Generator) -> dict[str, pl.DataFrame]:
    """A failure to appear is in the sheriff's warrants, the clerk's hearings, or both."""
    filed = arrests.filter(col("filed").is_not_null())
    missed = filed.filter(col("fta_day").is_not_null())
    draw = pl.Series(rng.random(missed.height))
    other = (col("filed") + pl.duration(days=12)).clip(upper_bound=AS_OF)

    def rows(some: pl.DataFrame, day: pl.Expr, kind: str) -> pl.DataFrame:
        return some.select(case_number="case", person_id="person", date=day, kind=pl.lit(kind))

    warrants = [rows(missed.filter(draw < 0.8), col("fta_day"), "FTA")]
    hearings = [rows(missed.filter(draw > 0.5), col("fta_day"), "Failed to appear")]
    warrants.append(rows(filed.filter(_chance(filed, 0.04, rng)), other, "Bond violation"))
    hearings.append(rows(filed.filter(_chance(filed, 0.1, rng)), other, "Appeared"))
    return {
        "warrants": pl.concat(warrants).rename({"date": "issued_on", "kind": "warrant_type"}),
        "hearings": pl.concat(hearings).drop("person_id").rename({"date": "heard_on", "kind": "result"}),
    }


def _untidy(table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Shuffled, with some rows exported twice."""
    rows = np.arange(table.height)
    return table[rng.permutation(np.concatenate([rows, rows[rng.random(table.height) < 0.01]]))]


def _true_cases(assessed: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    released = col("released")
    assessed = assessed.with_columns(
        fta_or_new_arrest_day=pl.min_horizontal("fta_day", "new_arrest_day"),
        top=pl.min_horizontal("first_charge", "second_charge"),
    )
    outcomes = {}
    for name in _OUTCOMES:
        outcomes[name] = pl.when(released).then(col(f"{name}_day").is_not_null())
        outcomes[f"{name}_days"] = pl.when(released).then(
            (pl.coalesce(f"{name}_day", "end") - col("left")).dt.total_days()
        )
    return assessed.select(
        "case",
        "person",
        "booking",
        "assessed",
        "booked",
        "filed",
        "disposed",
        "released",
        "age",
        "age_at_first_arrest",
        col("^history_.*$"),
        assessment="assessment_id",
        year=col("assessed").dt.year(),
        birth_year=col("born").dt.year(),
        released_on=pl.when(released).then("left"),
        disposition=_disposition(),
        open=col("disposed").is_null(),
        top_charge=_named("top", [charge.code for charge in CHARGES]),
        charge_violent="violent",
        charge_felony="felony",
        days_at_risk=pl.when(released).then((col("end") - col("left")).dt.total_days()),
        **outcomes,
    ).hstack(answers)
