"""A tool in use: what its scores meant in the baseline, and how its categories and scores have moved since."""

import numpy as np
import polars as pl

from fairweigh.data.source import MISSING
from fairweigh.errors import InputError
from fairweigh.notes import Note
from fairweigh.report.words import plain
from fairweigh.stats.calibration import NEAREST_CERTAINTY, mean_and_error, mean_interval
from fairweigh.stats.rates import rates_by_cell
from fairweigh.stats.roc import auc
from fairweigh.stats.shift import LEAST_EXPECTED, independent_change, origin_slope, shares_test
from fairweigh.studies.drift.alerts import AUC, CATEGORY, RUNNING, SCORES, SHARES, Check, calibration_checks
from fairweigh.studies.drift.cases import LATER, Cases, Period
from fairweigh.studies.drift.learners import Model, trained_risks
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.performance import records
from fairweigh.studies.drift.profiles import Profiles, Sample
from fairweigh.studies.grouping import Grouping, stacked

MOST_POINTS = 12  # A score with more distinct values than this is cut into fifths.
MOST_MISFIT = 1.25  # Of the baseline's slope, either way, for a score to be taken unasked as a probability.
LEAST_FOR_AUC = 30  # Of each outcome; with fewer, DeLong's test is too bold far out in its tail.


def scored_model(cases: Cases, options: DriftOptions) -> tuple[Model, list[Note]]:
    """The tool as a model. A point score's risk is the outcome rate that it had in the baseline, smoothed."""
    assert options.score
    given = cases.frame["score"].to_numpy()
    score, baseline = given if options.higher == "riskier" else -given, given[cases.training.rows]
    as_risk = given if options.higher == "riskier" else 1 - given
    stated, notes = _states_risk(as_risk, cases, options)
    if stated:
        risk = as_risk.clip(NEAREST_CERTAINTY, 1 - NEAREST_CERTAINTY)
    else:
        # Bends keep a straight line's misfit from being taken for drift when the mix of scores changes.
        events = cases.event[cases.training.rows]
        pieces = int(np.clip(min(events.sum(), (~events).sum()) // 100, 1, 6))
        knots = np.unique(np.quantile(baseline, np.arange(1, pieces) / pieces, method="lower"))
        knots = knots[(knots > baseline.min()) & (knots < baseline.max())]
        basis = pl.DataFrame([given, *(np.maximum(given - knot, 0) for knot in knots)], orient="col")
        training = Sample(Profiles(basis, basis.columns, cases.training.rows, options), cases.training.rows)
        risk = trained_risks(training, cases, ("logistic",), options)["logistic"]
    if auc(score[cases.training.rows], cases.event[cases.training.rows]).estimate < 0.5:
        text = (
            "In the baseline the score ranks backward: people scored as riskier had the outcome less often. Check what "
            "a higher score means, and which label is the event."
        )
        notes.append(Note("ranks_backward", text))
    return Model(options.score, None, risk, score, () if stated else (options.score,)), notes


def _states_risk(score: np.ndarray, cases: Cases, options: DriftOptions) -> tuple[bool, list[Note]]:
    """Whether the score is a probability. Unless the user says, it must have behaved like one in the baseline."""
    fractions, baseline = bool(score.min() >= 0 and score.max() <= 1), score[cases.training.rows]
    if options.score_is == "risk" and not fractions:
        raise InputError(f'"{options.score}" holds values outside 0 to 1, so it is not a risk.', option="score_is")
    if options.score_is == "points" or not (options.score_is or (fractions and (baseline % 1).any())):
        return False, []
    slope = origin_slope(baseline, cases.event[cases.training.rows], cases.people(cases.training.rows))
    limits = slope.interval(options.level)
    # It may be a percentile or a bad probability, and either guess could reverse the finding on calibration.
    if not (options.score_is or 1 / MOST_MISFIT <= slope.estimate <= MOST_MISFIT or limits.low <= 1 <= limits.high):
        raise InputError(
            f'"{options.score}" lies between 0 and 1, but is far from the outcome rates even in the baseline. Give '
            "--score-is risk if the tool offers it as a probability, or --score-is points if it only ranks people.",
            option="score_is",
        )
    text = "Scores lie between 0 and 1, and are read as the tool's own statement of each person's risk."
    return True, [Note("score_is_risk", text)]


def risk_categories(cases: Cases, options: DriftOptions) -> Grouping:
    """The tool's categories in the order of their scores; failing those, its points, or the baseline's fifths."""
    score = cases.frame["score"].to_numpy()
    if options.category:
        given = Grouping.of("category", cases.frame["category"])
        means = np.bincount(given.codes, score) / np.bincount(given.codes)
        order = np.argsort(np.where([group == MISSING for group in given.groups], np.inf, means), kind="stable")
        return Grouping("category", [given.groups[place] for place in order], np.argsort(order)[given.codes])
    baseline = score[cases.training.rows]
    points = np.unique(baseline)
    if len(points) > MOST_POINTS:
        cuts = np.unique(np.quantile(baseline, [0.2, 0.4, 0.6, 0.8], method="lower"))
        if (baseline % 1).any():
            cuts = np.unique([float(f"{cut:.3g}") for cut in cuts])
        names = [f"up to {plain(cuts[0])}", *(f"over {plain(cut)}" for cut in cuts)]
        names[1:-1] = [f"{name} to {plain(cut)}" for name, cut in zip(names[1:-1], cuts[1:], strict=True)]
    else:
        cuts = points[:-1]
        names = [plain(point) for point in points]
    codes = np.searchsorted(cuts, score)
    for place in range(len(names) if len(points) <= MOST_POINTS else 0):  # Later scores that the baseline lacked.
        low, high = score[codes == place].min(), score[codes == place].max()
        names[place] = names[place] if low == high else f"{plain(low)} to {plain(high)}"
    return Grouping("category", names, codes)


def category_table(cases: Cases, categories: Grouping, level: float) -> pl.DataFrame:
    """Each category's outcome rate, and its share of the cases, in each period."""
    tables = []
    for period in cases.periods:
        codes, person = categories.codes[period.rows], cases.people(period.rows)
        rates = rates_by_cell(cases.event[period.rows], codes, len(categories), person)
        one = np.zeros(len(codes), int)
        shares = [rates_by_cell(codes == code, one, 1, person).interval(level).row() for code in range(len(categories))]
        share = pl.DataFrame(shares).rename({"estimate": "share", "low": "share_low", "high": "share_high"})
        tables.append(
            pl.DataFrame({**period.keys(), "category": categories.groups, **rates.columns(level)}).hstack(share)
        )
    return stacked(tables)


def score_table(cases: Cases, categories: Grouping, level: float) -> pl.DataFrame:
    """The mean score in each period, with the population stability index of its categories against the baseline."""
    score = cases.frame["score"].to_numpy()

    def shares(period: Period) -> np.ndarray:
        counts = np.bincount(categories.codes[period.rows], minlength=len(categories)) + 0.5
        return counts / counts.sum()

    before, rows = shares(cases.training), []
    for period in cases.periods:
        mean, now = mean_interval(score[period.rows], cases.people(period.rows), level=level), shares(period)
        index = float((now - before) @ np.log(now / before))
        rows.append({**period.keys(), **cases.size(period.rows), **mean.row(), "stability_index": index})
    return records(rows)


def score_checks(model: Model, cases: Cases, categories: Grouping, level: float) -> list[Check]:
    """Each period against the baseline: category rates, calibration so far, the AUC and the scores."""
    periods = cases.later_cohorts
    # With one risk for everyone, a ratio of slopes is a ratio of rates.
    rates = calibration_checks(model.name, np.full(len(cases.event), 0.5), cases, periods, [categories], level)
    checks = [{**one, "by": None, "group": None, "category": one["group"], "check": CATEGORY} for one in rates]
    so_far = [Period(LATER, one.cohort, slice(cases.later.rows.start, one.rows.stop)) for one in periods[1:]]
    running = calibration_checks(model.name, model.risk, cases, so_far, cases.groupings[:1], level)
    checks += [{**one, "check": RUNNING} for one in running]
    before = _summaries(model, cases, cases.training)
    for period in periods:
        for name, now in _summaries(model, cases, period).items():
            change, p = independent_change(*before[name], *now, level=level)
            checks.append({"model": model.name, **period.keys(), "check": name, **change.row(), "p": float(p)})
        samples = [(categories.codes[one.rows], cases.people(one.rows)) for one in (cases.training, period)]
        checks.append({"model": model.name, **period.keys(), "check": SHARES, "p": shares_test(*samples)})
    return checks


def _summaries(model: Model, cases: Cases, period: Period) -> dict[str, tuple[float, float]]:
    """The AUC and the mean score with their standard errors, which are NaN where there are too few to test."""
    event, person = cases.event[period.rows], cases.people(period.rows)
    area = auc(model.score[period.rows], event, person)
    mean, mean_se = mean_and_error(cases.frame["score"].to_numpy()[period.rows], person)
    return {
        AUC: (area.estimate, area.se if min(event.sum(), (~event).sum()) >= LEAST_FOR_AUC else np.nan),
        SCORES: (mean, mean_se if len(event) >= 10 * LEAST_EXPECTED else np.nan),
    }
