"""The options of `drift`."""

import re
from typing import Annotated, Literal, Self

from pydantic import model_validator

from fairweigh.studies.options import Column, Columns, Label, Labels, Moment, Options, Several, option

Method = Literal["logistic", "lasso", "ridge", "forest"]

_LENGTH = re.compile(r"(\d{1,4}(?:\.\d+)?)\s*(y|years?|m|months?|d|days?)?")


class DriftOptions(Options):
    """Give `predictors` to train models on the earlier cohorts, or `score` to monitor a tool already in use."""

    outcome: Column = option("Whether the event happened, such as rearrest.")
    cohort: Column = option("An ordered column, such as birth year or release year, or a date.")
    train_until: Moment = option("The last cohort of the training or baseline period, such as 2011 or 2019Q2.")
    predictors: Annotated[tuple[Column, ...] | dict[str, Columns], Several] = option(
        "Columns to train models on, or several named sets of them.", ()
    )
    score: Column | None = option("The score of a tool in use, to monitor without refitting it.", None)
    by: Columns = option("Groups to check separately, such as race or sex.", ())
    person: Column | None = option("Identifies people, where one may have several rows.", None)
    event: Labels = option("The outcome's label for the event, unless it is 1, true or yes.", ())
    follow_up: Label | None = option(
        "How long each outcome takes to be known, such as 3 years or 18 months. Unfinished cases are kept out, and "
        "updates are back-tested.",
        None,
    )
    as_of: Moment | None = option(
        "The last day or year that the outcome records cover. By default, the end of the latest cohort.", None
    )
    period: Literal["year", "quarter", "month"] = option("How a date is cut into cohorts.", "year")
    category: Column | None = option("The tool's risk category. By default, its score or fifths of it.", None)
    high_risk: Column | None = option("A yes/no column that marks a high-risk group of your own.", None)
    threshold: float | None = option(
        "The risk, between 0 and 1, at which people count as high risk. By default, the training top quartile's.",
        None,
        gt=0,
        lt=1,
    )
    models: Annotated[tuple[Method, ...], Several] = option(
        "The methods to train. The report leads with the first.",
        ("logistic", "lasso", "ridge", "forest"),
        advanced=True,
        min_length=1,
    )
    higher: Literal["riskier", "safer"] = option("What a higher score means.", "riskier", advanced=True)
    score_is: Literal["points", "risk"] | None = option(
        "Whether the score is itself a probability. By default, a fraction near the baseline's rates is.",
        None,
        advanced=True,
    )
    categorical: Columns = option("Predictors whose numbers are codes of categories.", (), advanced=True)
    allow: Columns = option("Predictors to keep though they seem to give the outcome away.", (), advanced=True)
    folds: int = option("Folds of each cross-validation.", 10, advanced=True, ge=3, le=20)
    neighbors: int = option("Nearest training rows from which a blank is filled.", 5, advanced=True, ge=1, le=50)
    resamples: int = option(
        "Simulations of how far rankings would differ from sampling noise alone.", 10, advanced=True, ge=0, le=1000
    )
    window: int = option("Cohorts in the back-test's recent window.", 2, advanced=True, ge=1)
    half_life: float = option("Cohorts over which the back-test's recency weights halve.", 1.0, advanced=True, ge=0.25)
    looks: int | None = option(
        "How many periods a score will ever be monitored for. By default, there is no end.", None, advanced=True, ge=1
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.require(
            bool(self.predictors) != (self.score is not None),
            "Give either predictors, to train models, or score, to monitor a tool in use.",
            "predictors",
        )
        self.require(all(self.sets().values()), "Each set of predictors needs at least one column.", "predictors")
        used = {part for terms in self.sets().values() for term in terms for part in term.split(":")} | {self.score}
        for role in ("outcome", "cohort", "person"):
            column = getattr(self, role)
            message = f'"{column}" is the {role}, so it cannot also be used to predict. Leave it out.'
            self.require(column is None or column not in used, message, "score" if self.score else "predictors")
        for name in ("category", "looks", "score_is"):
            self.require(self.score or getattr(self, name) is None, f"{name} goes with score, not predictors.", name)
        self.require(self.follow_up or not self.as_of, "as_of needs follow_up, the length of follow-up.", "follow_up")
        self.require(
            self.follow_up is None or _LENGTH.fullmatch(self.follow_up.strip().lower()),
            f'Write follow_up as "3 years", "18 months" or "90 days", not "{self.follow_up}".',
            "follow_up",
        )
        return self

    def sets(self) -> dict[str, tuple[str, ...]]:
        """Each set of predictors by name, without repeats. A plain list is the one set "all"."""
        named = self.predictors if isinstance(self.predictors, dict) else {"all": self.predictors}
        return {name: tuple(dict.fromkeys(terms)) for name, terms in named.items()} if self.predictors else {}

    def methods(self) -> tuple[Method, ...]:
        return tuple(dict.fromkeys(self.models))

    def model_name(self, predictors: str, method: str) -> str:
        """As `lasso`, or `lasso (classic)` where there are several sets of predictors."""
        return f"{method} ({predictors})" if len(self.sets()) > 1 else method

    def follow_up_length(self) -> tuple[float, str]:
        """The length and its unit: "y", "m" or "d". A bare number is in years."""
        found = _LENGTH.fullmatch((self.follow_up or "0").strip().lower())
        assert found
        return float(found[1]), (found[2] or "y")[0]
