"""The program study's options."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from fairweigh.studies.options import Column, Columns, File, Label, Options, option

Method = Literal["doubly_robust", "nearest", "nearest_corrected", "weighted", "entropy_balanced", "regression"]
Distance = Literal["auto", "paper", "standardized", "mahalanobis", "propensity", "importance"]


class ProgramOptions(Options):
    """Give `population` to carry a pilot's result to a wider group, or `treatment` to estimate an effect."""

    outcome: Column = option("The outcome: yes/no, or a number.")
    predictors: Columns = option(
        "What was known before the program, to adjust for. Write a:b for an interaction.", min_length=1
    )
    population: File = option("A second file: the people who did not take part, with the same predictors.", None)
    treatment: Column | None = option("The column that says who took part, if both groups are in one file.", None)
    event: Label | None = option("The outcome's label for the event, unless it is 1, true or yes.", None)
    treated: Label | None = option("The treatment's label for taking part, unless it is 1, true or yes.", None)
    effect_on: Literal["treated", "everyone"] = option("With treatment: whose effect to estimate.", "treated")
    scale: int | None = option("With treatment: count events averted among this many people (1,000).", None, ge=1)
    benchmark: float | None = option("With population: an outside rate to compare with, such as 0.6.", None)
    benchmark_months: float | None = option("How long the benchmark followed people, in months.", None, gt=0)
    follow_up_months: float | None = option("How long this study followed people, in months.", None, gt=0)
    by: Columns = option("Repeat the analysis within each group of these columns.", ())
    person: Column | None = option("Who each row is about, if a person can have several rows.", None)
    categorical: Columns = option("Predictors whose numbers are codes for categories.", ())
    describe: Columns = option("Further columns to compare between the groups, without adjusting.", (), advanced=True)
    allow: Columns = option("Predictors to keep though they seem to give the outcome away.", (), advanced=True)
    outcome_type: Literal["auto", "binary", "continuous"] = option(
        "Auto takes a number with five or more values as continuous.", "auto", advanced=True
    )
    headline: Method = option("The method that the findings quote.", "doubly_robust", advanced=True)
    distance: Distance = option(
        "How matching measures likeness. Auto uses the paper's unit-length scaling, or standardized where that "
        "scaling would all but ignore a predictor.",
        "auto",
        advanced=True,
    )
    importance: dict[str, NonNegativeFloat] = option(
        "Weights of predictors in the importance distance; others weigh 1. Without any, an outcome model sets them.",
        {},
        advanced=True,
    )
    neighbors: int = option("How many matches each person gets, before ties.", 1, advanced=True, ge=1, le=100)
    caliper: float | None = option(
        "The greatest distance at which to match; for propensity, in standard deviations of the log odds.",
        None,
        advanced=True,
        gt=0,
    )
    calipers: dict[Column, PositiveFloat] = option(
        "The most that matches may differ on a numeric predictor, in its own units.", {}, advanced=True
    )
    exact: Columns = option("Columns on which matches must be equal.", (), advanced=True)
    trim: float = option(
        "Leave out people whose chance of being in the other group is below this.", 0.0, advanced=True, ge=0, lt=0.5
    )
    learner: Literal["regression", "boosting"] = option(
        "The doubly robust method's models. Boosting finds curves and interactions.", "regression", advanced=True
    )
    folds: int = option("Folds for cross-fitting.", 5, advanced=True, ge=2, le=20)
    population_sheet: str | None = option("The Excel sheet to read in the population's file.", None, advanced=True)

    @property
    def pilot(self) -> bool:
        """Whether this is the population design, in which only participants have outcomes."""
        return self.population is not None

    @property
    def terms(self) -> list[str]:
        """Everything adjusted for. What matching holds equal, the other methods must allow for too."""
        return list(dict.fromkeys([*self.predictors, *self.exact]))

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        self.require(
            self.pilot != (self.treatment is not None),
            "Give either population (a file of the people who did not take part) or treatment (the column that says "
            "who took part), but not both.",
            "treatment",
        )
        for name in ("scale", "treated") if self.pilot else ("benchmark", "benchmark_months", "population_sheet"):
            design = "treatment" if self.pilot else "population"
            self.require(getattr(self, name) is None, f"{name} applies only with {design}. Leave it out.", name)
        self.require(
            not self.pilot or self.effect_on == "treated",
            "With no comparison group there is no effect to estimate. Leave effect_on out: the report gives the rate "
            "for everyone too.",
            "effect_on",
        )
        self.require(
            self.benchmark is not None or self.benchmark_months is None,
            "benchmark_months needs a benchmark.",
            "benchmark",
        )
        return self

    @model_validator(mode="after")
    def _columns_fit(self) -> Self:
        columns = [column for term in self.terms for column in term.split(":")]
        before = {column.casefold() for column in (*columns, *self.by)}
        for name in ("outcome", "treatment", "person"):
            column = getattr(self, name)
            message = f'"{column}" is the {name}, so it cannot also be a predictor or a group.'
            self.require(column is None or column.casefold() not in before, message, name)
        same = (self.treatment or "").casefold() == self.outcome.casefold()
        self.require(not same, "The outcome and the treatment must be different columns.", "treatment")
        known = {"calipers": columns, "importance": self.terms, "categorical": [*columns, *self.describe]}
        for name, choices in known.items():
            for column in getattr(self, name):
                self.require(column in choices, f'{name} names "{column}", which is not among the predictors.', name)
        self.require(
            not self.importance or self.distance in ("auto", "importance"),
            f"Importance weights do not apply to the {self.distance} distance. Leave one of the two out.",
            "importance",
        )
        return self
