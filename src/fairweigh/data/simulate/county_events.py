"""What really happened in a simulated group of counties. `county` writes it down badly.

People are followed one arrest at a time, so each assessment sees the history that the earlier cases left behind.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

AS_OF = date(2023, 12, 31)
FIRST_ASSESSMENT = date(2016, 1, 1)
COUNTIES = {"Alder": 0.40, "Birch": 0.27, "Cedar": 0.20, "Dogwood": 0.13}
RACES = {"White": 0.48, "Black": 0.27, "Hispanic": 0.20, "Other": 0.05}
DECISIONS = ("release", "supervise", "detain")


@dataclass(frozen=True)
class Charge:
    code: str
    felony: bool
    violent: bool
    share: float


# Most serious first. The last is left out of the county's ranking, as some always are.
CHARGES = (
    Charge("ROBBERY", True, True, 0.03),
    Charge("AGGRAVATED ASSAULT", True, True, 0.06),
    Charge("BURGLARY", True, False, 0.08),
    Charge("DRUG SALE", True, False, 0.09),
    Charge("SIMPLE ASSAULT", False, True, 0.10),
    Charge("DUI", False, False, 0.17),
    Charge("THEFT", False, False, 0.21),
    Charge("DRUG POSSESSION", False, False, 0.18),
    Charge("ORDINANCE", False, False, 0.08),
)

NEVER = 10**6  # A day after every other.

_END, _START = ((day - date(1970, 1, 1)).days for day in (AS_OF, FIRST_ASSESSMENT))
_MOST_ARRESTS = 30
_FELONY, _VIOLENT = np.array([(charge.felony, charge.violent) for charge in CHARGES]).T

Columns = dict[str, np.ndarray]


def true_arrests(people: int, rng: np.random.Generator) -> pl.DataFrame:
    """A row for each arrest, with its case, history and outcomes. Days count from 1970."""
    traits = _people(people, rng)
    active, booked = np.arange(people), traits["first_arrest"]
    rounds: list[Columns] = []
    while len(active) and len(rounds) < _MOST_ARRESTS:
        case = {name: values[active] for name, values in traits.items()} | {"person": active, "booked": booked}
        case |= _court_case(booked, rng)
        case |= _history(case, [_of(earlier, active) for earlier in rounds])
        case |= _assessment(case, rng)
        case |= _release(case, rng)
        rounds.append(case)
        booked = _next_arrest(case, rng)
        active, booked = active[booked <= _END - 3], booked[booked <= _END - 3]
    for number, case in enumerate(rounds):
        case |= _new_arrests(case, rounds[number + 1 :])
    return pl.concat(pl.DataFrame(case) for case in rounds).sort("booked", "person")


def _of(case: Columns, people: np.ndarray) -> Columns:
    rows = np.searchsorted(case["person"], people)
    needed = ("booked", "filed", "disposed", "convicted", "felony", "violent", "sentence_days", "fta_day")
    return {name: case[name][rows] for name in needed}


def _people(people: int, rng: np.random.Generator) -> Columns:
    first = rng.integers(_START - 3650, _END - 3, people)
    race = rng.choice(len(RACES), people, p=list(RACES.values()))
    sex = (rng.random(people) < 0.76).astype(int)
    return {
        "first_arrest": first,
        "born": first - (365.25 * (18.01 + np.minimum(rng.gamma(1.3, 7, people), 55))).astype(int),
        "county": rng.choice(len(COUNTIES), people, p=list(COUNTIES.values())),
        "race": race,
        "sex": sex,
        # Base rates differ by group, so a fairness report has something to weigh.
        "propensity": rng.normal(0, 0.6, people) + 0.25 * (race == 1) + 0.2 * (sex - 0.76),
    }


def _court_case(booked: np.ndarray, rng: np.random.Generator) -> Columns:
    n = len(booked)
    first, second = rng.choice(len(CHARGES), (2, n), p=[charge.share for charge in CHARGES])
    second = np.where(rng.random(n) < 0.35, second, first)
    prosecuted = rng.random(n) > 0.03
    disposed = booked + 3 + rng.lognormal(4.9, 0.7, n).astype(int)
    disposed = np.where(prosecuted & (disposed <= _END), disposed, NEVER)
    convicted = (disposed < NEVER) & (rng.random(n) < 0.62)
    return {
        "assessed": booked + rng.choice(3, n, p=[0.55, 0.35, 0.1]),
        "filed": np.where(prosecuted, booked + rng.integers(0, 3, n), NEVER),
        "disposed": disposed,
        "convicted": convicted,
        "sentence_days": convicted * rng.choice([0, 3, 13, 14, 30, 90], n, p=[0.4, 0.15, 0.05, 0.1, 0.2, 0.1]),
        "first_charge": first,
        "second_charge": second,
        "felony": _FELONY[first] | _FELONY[second],
        "violent": _VIOLENT[first] | _VIOLENT[second],
    }


def _calendar(days: np.ndarray) -> np.ndarray:
    """Days as numbers like 20240229, from which a year is 10000."""
    day = pl.Series(days, dtype=pl.Int32).cast(pl.Date).dt
    return (day.year() * 10000 + day.month().cast(pl.Int32) * 100 + day.day()).to_numpy()


def _history(case: Columns, earlier: list[Columns]) -> Columns:
    today = _calendar(case["assessed"])
    # February 29 has no anniversary, and looks back to the 28th.
    anniversary = today - (today % 10000 == 229)
    past = {name: np.array([one[name] for one in earlier]) for name in (earlier[0] if earlier else ())}
    if not earlier:
        past = dict.fromkeys(
            ("booked", "filed", "disposed", "sentence_days", "fta_day"), np.zeros((0, len(today)), int)
        )
        past |= dict.fromkeys(("convicted", "felony", "violent"), np.zeros((0, len(today)), bool))

    def within(days: np.ndarray, years: int) -> np.ndarray:
        return _calendar(days.ravel()).reshape(days.shape) >= anniversary - 10000 * years

    convicted = past["convicted"] & (past["disposed"] < case["assessed"])
    pending = (past["filed"] < case["booked"]) & (past["disposed"] >= case["booked"])
    fta_days = np.sort(past["fta_day"], axis=0)
    # Two cases missed on one day are one failure to appear.
    missed = (fta_days < case["assessed"]) & (np.diff(fta_days, axis=0, prepend=-1) > 0)
    counted = {
        "history_arrests": np.ones(past["booked"].shape, bool),
        "history_arrests_last_year": within(past["booked"], 1),
        "history_violent_arrests": past["violent"],
        "history_felony_arrests": past["felony"],
        "history_convictions": convicted,
        "history_violent_convictions": convicted & past["violent"],
        "history_felony_convictions": convicted & past["felony"],
        "history_incarcerations": convicted & (past["sentence_days"] >= 14),
        "history_ftas": missed,
        "history_ftas_last_year": missed & within(fta_days, 1),
        "history_ftas_last_two_years": missed & within(fta_days, 2),
        "history_older_ftas": missed & ~within(fta_days, 2),
        "history_pending_cases": pending,
        "history_violent_pending_cases": pending & past["violent"],
        "history_felony_pending_cases": pending & past["felony"],
    }
    born = _calendar(case["born"])
    return {name: marks.sum(axis=0) for name, marks in counted.items()} | {
        "age": (_calendar(case["booked"]) - born) // 10000,
        "age_at_first_arrest": (_calendar(case["first_arrest"]) - born) // 10000,
    }


def _assessment(case: Columns, rng: np.random.Generator) -> Columns:
    """The CPAT-R answers that are not history, and the total."""
    n, propensity = len(case["booked"]), case["propensity"]
    employed = rng.random(n) > _logistic(propensity - 0.4)
    substance = rng.random(n) < _logistic(propensity - 0.8)
    warrant = rng.random(n) < 0.05 + 0.3 * (case["history_ftas_last_year"] > 0)
    pending = np.minimum(case["history_pending_cases"], 1) + np.minimum(case["history_felony_pending_cases"], 1)
    threes = [
        case["history_arrests"] >= 2,
        *(case[f"history_{x}"] > 0 for x in ("arrests_last_year", "ftas", "ftas_last_year")),
    ]
    points = 2 * ~employed + substance + 3 * np.sum(threes, axis=0) + pending + 2 * warrant
    points += case["age_at_first_arrest"] <= 20
    return {"employed": employed, "substance": substance, "warrant": warrant, "pending": pending, "points": points}


def _release(case: Columns, rng: np.random.Generator) -> Columns:
    n = len(case["booked"])
    recommendation = np.digitize(case["points"], [8, 15])
    # Judges depart upward on violent charges, and more in some counties.
    lean = 0.7 * case["violent"] + 0.3 * case["felony"] + 0.08 * case["county"] + rng.normal(0, 0.45, n)
    decision = np.clip(np.round(0.8 * recommendation + lean - 0.1), 0, 2).astype(int)
    held = (decision == 2) & (rng.random(n) < 0.75) & (case["filed"] < NEVER)
    left = np.where(held, case["disposed"], case["assessed"] + rng.geometric(1 / (1.5 + 3 * decision**2)) - 1)
    left = np.where(np.minimum(left, case["disposed"]) <= _END, np.minimum(left, case["disposed"]), NEVER)
    released = left < case["disposed"]
    end = np.minimum(case["disposed"], _END)
    days = np.where(released, end - left, 0)
    risk = _logistic(-2.15 + 0.07 * case["points"] + 0.8 * case["propensity"] + 0.3 * np.log((days + 1) / 140))
    fta = (days > 0) & (case["filed"] < left + 2) & (rng.random(n) < risk)
    return {
        "recommendation": recommendation,
        "decision": decision,
        "left": left,
        "released": released,
        "end": end,
        "fta_day": np.where(fta, _day_between(left + 1, end, rng), NEVER),
    }


def _next_arrest(case: Columns, rng: np.random.Generator) -> np.ndarray:
    n = len(case["booked"])
    # Later birth cohorts are rearrested less at the same score, so an old model drifts.
    cohort = (case["born"] / 365.25 - 18) / 10
    odds = 0.06 * case["points"] + 0.9 * case["propensity"] - 0.03 * (case["age"] - 30) - 0.3 * cohort
    soon = case["released"] & (rng.random(n) < _logistic(odds - 1.85))
    during = _day_between(case["left"], np.where(case["filed"] < NEVER, case["end"], case["left"] + 150), rng)
    free = np.where(case["filed"] < NEVER, case["disposed"] + case["sentence_days"], case["left"])
    later = np.where(rng.random(n) < _logistic(odds - 0.1), free + rng.geometric(1 / 600, n), NEVER)
    # Six days apart, two bookings never compete for one assessment.
    return np.maximum(np.where(soon, during, later), case["booked"] + 6)


def _new_arrests(case: Columns, later: list[Columns]) -> Columns:
    first = {name: np.full(len(case["person"]), NEVER) for name in ("new_arrest_day", "new_violent_arrest_day")}
    for arrest in reversed(later):
        rows = np.searchsorted(case["person"], arrest["person"])
        inside = (case["left"][rows] < arrest["booked"]) & (arrest["booked"] <= case["end"][rows])
        for name, marks in (("new_arrest_day", inside), ("new_violent_arrest_day", inside & arrest["violent"])):
            first[name][rows[marks]] = arrest["booked"][marks]
    return first


def _day_between(first: np.ndarray, last: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A day in each range, often its very first or last: that is where mistakes are made."""
    share = np.clip(rng.uniform(-0.04, 1.04, len(first)), 0, 1)
    return np.round(first + share * (last - first)).astype(int)


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))
