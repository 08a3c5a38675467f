"""The report of `drift`: findings, body, limits and methods."""

from collections.abc import Mapping

import polars as pl

from fairweigh.report.words import listed, percent, plain
from fairweigh.studies.drift.cases import LATER, TRAINING
from fairweigh.studies.drift.findings import findings
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.sections import body
from fairweigh.studies.drift.view import METHOD_NAMES, View
from fairweigh.studies.story import Story


def tell(tables: Mapping[str, pl.DataFrame], options: DriftOptions) -> Story:
    view = View(tables, options)
    subject = f"{view.name(view.lead)} with a baseline of" if view.monitoring else "Models trained on"
    return Story(
        title="Has the tool gone stale?",
        subtitle=f"{subject} {view.span(TRAINING)}, checked against {view.outcome} in {view.span(LATER)}",
        findings=findings(view),
        body=list(body(view)),
        limits=_limits(view),
        methods=[*(_monitoring if view.monitoring else _training)(view), *_shared(view)],
    )


def _limits(view: View) -> list[str]:
    limits = [
        f"Why the outcome changed. {view.outcome} is what was recorded. Changes in policing, supervision, law or "
        "record keeping move it as much as changes in conduct do.",
        "What happened to people who are not in the file. If the tool or a new policy changed who was released or how "
        "they were supervised, later cohorts differ for that reason too.",
        "What comes next. A trend can stop or reverse, and the update that did best in the past may not do best again.",
        (
            "Which individuals were misjudged. Counts of cases wrongly placed are estimates about groups with like "
            "ratings."
        ),
    ]
    if not view.monitoring:
        limits.append(
            "How a tool in use has fared. These models were trained for this report, on the predictors named."
        )
    return limits


def _training(view: View) -> list[str]:
    options = view.options
    sets = [
        listed(view.term(term) for term in terms) + (f' (the set "{name}")' if len(options.sets()) > 1 else "")
        for name, terms in options.sets().items()
    ]
    noise = (
        f" The range from noise alone repeats that comparison on {options.resamples} sets of outcomes simulated for "
        "the same people, with one set of weights for all cohorts and each cohort's own rate."
    )
    return [
        "The design follows Montana, Nagin, Neil and Sampson (2023). "
        f"{listed(METHOD_NAMES[one].lower() for one in options.methods()).capitalize()} learned from "
        f"{'; and from '.join(sets)}. Figures for the training cohorts come from {options.folds}-fold "
        f"cross-validation. Blanks were filled from the {options.neighbors} nearest training cases, and filling, "
        "scaling and penalties were learned anew within each fold.",
        f"Rankings were compared with those of the same method trained on each later cohort by {options.folds} folds."
        + noise * bool(options.resamples),
        "Drift is reported when a cohort's calibration slope differs from the training period's, or when a score test "
        "finds that logistic coefficients differ. Both allow for the luck of the training sample. All tests share one "
        f"{percent(1 - options.level)} chance of a false alarm.",
    ]


def _monitoring(view: View) -> list[str]:
    options = view.options
    horizon = f"the {options.looks} periods planned" if options.looks else "any number of periods"
    return [
        "The tool was not refitted. Unless the score is itself a probability, its predicted risk is the outcome rate "
        "that the score had in the baseline, smoothed by logistic regression and cross-validated for the baseline.",
        "Each period is compared with the baseline on calibration, the rate in each category, the AUC and the average "
        f"score. One {percent(1 - options.level)} chance of a false alarm is spread in advance over {horizon}, so the "
        "check can be repeated as data arrive and no earlier alert will change.",
    ]


def _shared(view: View) -> list[str]:
    options = view.options
    unit = "people, so that a person's cases count together" if options.person else "cases, taken as independent"
    methods = [
        "The calibration slope is the least-squares slope of the outcome on the predicted risk, through the origin. "
        f"Risks are too high by one over the slope, less one. Intervals are at the {view.level} level and go by "
        f"{unit}. Where risks were learned from the {view.earlier} period, later slopes allow for the luck of "
        "that sample too."
    ]
    if "remedies" in view.tables:
        refits = (
            f" The recent window is {options.window} cohorts, and the half-life of recency weights, in cohorts, is "
            f"{plain(options.half_life)}."
        )
        methods.append(
            "The back-test makes each update from the outcomes that were complete when a cohort began. It recommends "
            "the simplest and least frequent update that clearly beats doing nothing and keeps four fifths of the best "
            "gain. Since it was picked from several, its gain is somewhat flattered." + refits * (not view.monitoring)
        )
    return methods
