"""The options of `individual`."""

from typing import Literal, Self

from pydantic import model_validator

from fairweigh.studies.options import Column, Columns, Labels, Moment, Numbers, Options, option


class IndividualOptions(Options):
    outcome: Column = option("The column that says whether the event happened.")
    person: Column | None = option("The column that identifies each person. Required unless tau is stated.", None)
    predictors: Columns = option("What was known when each case began; a:b is an interaction.", min_length=1)
    date: Column = option("The column with the date on which each case began, or its year or visit number.")
    holdout_from: Moment | None = option(
        "Cases from this date on (2018-01-01, or 2018) test the model. By default, about the last 15%.", None
    )
    category: Column | None = option("The column with the risk tool's own category for each case.", None)
    ended: Column | None = option(
        "The column with the date on which each case ended, before which its outcome was not known.", None
    )
    by: Columns = option("Columns such as race or sex: results are repeated for each of their groups.", ())
    event: Labels = option("The outcome's label for the event, where it is not 0/1 or yes/no.", ())
    threshold: float = option("The risk at which a decision would change.", 0.25, gt=0, lt=1)
    tau: float | None = option(
        "For a what-if: how much people with the same record differ, stated instead of estimated.", None, ge=0, le=10
    )
    certainty: Numbers = option(
        "How sure the flag rule must be that a risk exceeds the cut.", (0.75, 0.9, 0.95, 0.99), advanced=True
    )
    categorical: Columns = option("Predictors whose numbers are codes for categories.", (), advanced=True)
    allow: Columns = option("Predictors to keep although they seem to give the outcome away.", (), advanced=True)
    groups: int = option("How many risk groups to form from the model's predictions.", 6, advanced=True, ge=2, le=20)
    effects: Literal["normal", "mixture"] = option("The distribution of people's effects.", "normal", advanced=True)
    compare: bool = option("Also fit the other distribution, and compare them on later cases.", True, advanced=True)
    priors: Literal["guarded", "paper"] = option(
        "The paper's priors put the risk at 0 or 1 in a category that has only one outcome.", "guarded", advanced=True
    )
    sampler: Literal["auto", "gibbs"] = option("Gibbs is the paper's far slower sampler.", "auto", advanced=True)
    draws: int | None = option("Posterior draws; by default 5,000.", None, advanced=True, ge=100, le=1_000_000)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        used = {column for term in self.predictors for column in term.split(":")}
        self.require(
            self.person or self.tau is not None,
            "Name the column that identifies each person. If there is none, state tau for a what-if, such as 0.45.",
            "person",
        )
        for role in ("outcome", "person", "ended"):
            name = getattr(self, role)
            clash = name is not None and name.casefold() in {column.casefold() for column in used}
            self.require(not clash, f'"{name}" is the {role} column, and cannot also be a predictor.', "predictors")
        for role, names in (("by", self.by), ("category", [self.category or ""])):
            clash = self.person is not None and self.person.casefold() in {name.casefold() for name in names}
            self.require(not clash, f'"{self.person}" identifies people, so it cannot be used for {role}.', role)
        self.require(used >= set(self.categorical), "Every categorical column must be a predictor.", "categorical")
        fit = 0 < len(self.certainty) <= 8 and all(0.5 <= sure <= 0.999 for sure in self.certainty)
        self.require(fit, "certainty takes one to eight values from 0.5 to 0.999.", "certainty")
        normal = self.tau is None or self.effects == "normal"
        self.require(normal, "A stated tau describes normal effects. Leave out tau, or the mixture.", "tau")
        return self
