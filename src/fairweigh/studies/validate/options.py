"""The options of `validate`."""

from typing import Literal, Self

from pydantic import model_validator

from fairweigh.studies.options import Column, Columns, File, Labels, Numbers, Options, option


class ValidateOptions(Options):
    score: Columns = option("The score to validate. Higher means riskier.", ())
    outcome: Columns = option("What the score should predict, such as a failure to appear.", ())
    by: Columns = option("Groups to compare, such as race or sex.", ())
    person: Column | None = option("The person's id, where people can appear more than once.", None)
    category: Columns = option("The risk category that goes with each score, in the scores' order.", ())
    threshold: Numbers | dict[str, Numbers] = option(
        "Flag this score or higher; may be given per score. By default it is chosen from the data.", ()
    )
    event: Labels = option("The outcome's label that counts as the event, if not 1, true or yes.", ())

    instrument: File = option(
        "Score the rows with this instrument, built in or a file, in place of a score.", None, advanced=True
    )
    columns: dict[str, Columns] = option(
        "The column that answers each of the instrument's questions.", {}, advanced=True
    )
    unanswered: Labels = option("The instrument's questions that the file does not answer.", (), advanced=True)
    own_outcome: dict[str, str] = option("Check a score or scale against this outcome only.", {}, advanced=True)
    any_of: Columns | dict[str, Columns] = option("Outcomes to combine into one: any of them.", (), advanced=True)
    lower_is_riskier: Columns = option("Scores on which a lower value means more risk.", (), advanced=True)
    probability: bool | None = option(
        "Whether the scores are probabilities. By default, fractions from 0 to 1 are taken to be.", None, advanced=True
    )
    intersections: bool = option("Also compare the groups that each two `by` columns make.", False, advanced=True)
    reference: Labels = option("The group that others are compared with. By default, the largest.", (), advanced=True)
    margin: float = option(
        "The largest gap in a rate or an AUC that is too small to matter.", 0.05, advanced=True, gt=0, lt=1
    )
    adjust: Columns = option("Further predictors for the logistic models, such as days on release.", (), advanced=True)
    characteristics: Columns = option("Further columns that describe the sample.", (), advanced=True)
    items: Columns = option("The instrument's items, each to be checked against the outcome.", (), advanced=True)
    agreement: dict[Column, Column] = option(
        "Two columns that should agree: two sources, or two raters.", {}, advanced=True
    )
    time: Columns = option(
        "Days until the event or the end of follow-up: one column, or one per outcome.", (), advanced=True
    )
    follow_up: float | None = option("Count only events within this many days.", None, advanced=True, gt=0)
    followed: Column | None = option("Days for which each case could be observed, event or not.", None, advanced=True)
    ended_early: Literal["success", "drop"] | None = option(
        "Without followed: whether a case that ended inside the window with no event is a success, or is left out.",
        None,
        advanced=True,
    )
    released: Column | None = option(
        "Whether the person was released. The others have no outcome.", None, advanced=True
    )
    recommendation: Column | None = option("What was recommended, to compare with the decision.", None, advanced=True)
    decision: Column | None = option("What was decided, in the recommendation's terms.", None, advanced=True)
    order: Labels = option(
        "Labels of decisions or ratings, from lowest or least restrictive to highest.", (), advanced=True
    )
    interval: Literal["delong", "bootstrap"] = option("The AUC interval to show.", "delong", advanced=True)
    resamples: int = option("Bootstrap resamples; 0 for none.", 1000, advanced=True, ge=0, le=100_000)
    folds: int = option("Folds for cross-validation.", 10, advanced=True, ge=2, le=100)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        self.require(self.score or self.instrument is not None, "name a score, or an instrument.", "score")
        self.require(self.outcome or self.any_of or self.instrument is not None, "name an outcome.", "outcome")
        self.require(len(self.category) <= len(self.score), "name at most one category for each score.", "category")
        self.require(len(self.time) in (0, 1, len(self.outcome)), "name one time, or one for each outcome.", "time")
        self.require(self.time or not self.follow_up, "follow_up needs time: the days until each event.", "time")
        self.require(self.follow_up or not self.followed, "followed needs follow_up: the window's length.", "follow_up")
        self.require(
            bool(self.decision) == bool(self.recommendation), "name both recommendation and decision.", "decision"
        )
        self.require(len(self.by) > 1 or not self.intersections, "intersections need two by columns.", "intersections")
        self.require(
            self.resamples >= 100 or self.interval == "delong", "a bootstrap needs 100 resamples or more.", "resamples"
        )
        self.require(
            set(self.lower_is_riskier) <= set(self.score), "lower_is_riskier must name a score.", "lower_is_riskier"
        )
        self.require(self.instrument is not None or not self.columns, "columns needs an instrument.", "instrument")
        return self

    def columns_needed(self) -> list[str] | None:
        # An instrument finds its own columns by its questions' names.
        return None if self.instrument is not None else [*(super().columns_needed() or ()), *self.agreement]

    def combined_outcomes(self) -> dict[str, tuple[str, ...]]:
        """Each "any of" outcome's name, with its parts."""
        if isinstance(self.any_of, dict):
            return self.any_of
        return {" or ".join(map(self.label, self.any_of)): self.any_of} if self.any_of else {}

    def thresholds(self, score: str) -> tuple[float, ...]:
        """The user's thresholds for one score."""
        given = self.threshold.get(score, ()) if isinstance(self.threshold, dict) else self.threshold
        return tuple(sorted(set(given)))
