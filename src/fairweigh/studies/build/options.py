"""The options of `build`."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from fairweigh.studies.options import Column, Columns, File, Labels, Options, Several, option

Names = Annotated[tuple[str, ...], Several]


class BuildOptions(Options):
    """Build a point scale from predictors, or revise an instrument."""

    outcome: Column | None = option("What the scale should predict, such as a failure to appear.", None)
    event: Labels = option("The outcome's value that counts as the event, unless it is 1, true or yes.", ())
    predictors: Columns = option("Columns that may become items.", (), max_length=150)
    by: Columns = option("Group columns, such as race and sex, whose error rates are compared.", ())
    person: Column | None = option("The person's id, where people have several cases.", None)
    max_items: int | None = option("Most questions on the scale: 8, or the old instrument's.", None, ge=1, le=30)
    method: Literal["search", "rounded", "burgess", "keep"] = option(
        "How points are set: search for the best whole numbers, round a logistic regression, give one point each "
        "(Burgess), or keep the old instrument's.",
        "search",
    )
    directions: dict[str, Literal["up", "down", "free"]] = option(
        "For a number, whether its points may only go up, or only down, as it rises.", {}
    )
    include: Names = option("Items that must be on the scale.", ())
    exclude: Names = option("Items that must not be on the scale.", ())
    instrument: File = option("The instrument to revise: a built-in name or a .toml file.", None)
    score: Column | None = option("With no instrument, the old tool's score to compare with. Higher is riskier.", None)
    category: Column | None = option("The old tool's category, to go with score.", None)
    choose: int | None = option("The number of the frontier's option to adopt. 1 is the plain fit.", None, ge=1)
    confirm: bool = option("Use the test sample. Turn this off while you are still trying options.", True)

    any_of: Columns = option("In place of outcome, several to combine into one: any of them.", (), advanced=True)
    max_gap: float | None = option(
        "Adopt the most accurate option whose largest error gap is at most this, such as 0.1.",
        None,
        advanced=True,
        ge=0,
        le=1,
    )
    allow: Names = option("Group columns, or near copies of one, that may become items.", (), advanced=True)
    categorical: Names = option("Predictors whose numbers are only codes.", (), advanced=True)
    max_bands: int | None = option(
        "Most bands in one item: 4, or the old instrument's.", None, advanced=True, ge=2, le=12
    )
    max_points: int | None = option(
        "Most points from one item: 5, or the old instrument's.", None, advanced=True, ge=1, le=20
    )
    min_band: int | None = option(
        "Fewest training cases in a band: 1% of them, and at least 20.", None, advanced=True, ge=1
    )
    max_categories: int | None = option(
        "Most risk categories: 4, or as many as the old tool has.", None, advanced=True, ge=1, le=12
    )
    min_category: float = option("Least share of cases in a category.", 0.05, advanced=True, gt=0, le=0.5)
    match_categories: bool = option(
        "Size the categories like the old tool's, as far as their rates allow.", True, advanced=True
    )
    scale: str | None = option("Which scale to revise, where the instrument has several.", None, advanced=True)
    columns: dict[str, Columns] = option(
        "The column that answers each of the instrument's questions, where the names differ.", {}, advanced=True
    )
    threshold: float | None = option(
        "The old tool flags this score or any riskier one. Youden's best by default.", None, advanced=True
    )
    flag_share: float | None = option(
        "The share of cases flagged when scales are compared, such as 0.3.", None, advanced=True, gt=0, lt=1
    )
    validation_share: float = option("Share of people in the validation sample.", 0.25, advanced=True, gt=0, lt=1)
    test_share: float = option("Share of people in the test sample.", 0.25, advanced=True, gt=0, lt=1)
    sample: Column | None = option(
        "A column that says train, validation or test, in place of a random split.", None, advanced=True
    )
    resamples: int = option("Resamples behind an interval.", 1000, advanced=True, ge=100, le=20_000)
    refits: int = option("Refits that show how often each item is chosen.", 100, advanced=True, ge=0, le=10_000)
    name: str = option(
        "The new scale's name, which is also its column when scored.",
        "points",
        advanced=True,
        pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,59}$",
    )

    @model_validator(mode="after")
    def _hang_together(self) -> Self:
        revising, old = self.instrument is not None, self.instrument is not None or self.score
        self.require(bool(self.outcome) != bool(self.any_of), "Name either an outcome or any_of.", "outcome")
        self.require(self.predictors or revising, "Name the predictors, or an instrument to revise.", "predictors")
        self.require(not (revising and self.score), "Give the old tool as an instrument or a score, not both.", "score")
        self.require(self.score or not self.category, "category goes with score.", "category")
        self.require(revising or self.method != "keep", 'The method "keep" needs an instrument.', "method")
        self.require(
            revising or not (self.scale or self.columns), "scale and columns need an instrument.", "instrument"
        )
        self.require(old or self.threshold is None, "threshold is the old tool's, and needs one.", "threshold")
        self.require(self.by or not (self.choose or self.max_gap is not None), "The frontier needs by.", "by")
        self.require(not self.choose or self.max_gap is None, "Give choose or max_gap, not both.", "choose")
        self.require(
            self.validation_share + self.test_share <= 0.9,
            "Leave at least a tenth of people to train on.",
            "test_share",
        )
        for name in self.include:
            self.require(name not in self.exclude, f'"{name}" is both included and excluded.', "include")
        roles = {name.strip().casefold() for name in (*self.outcomes, self.person, self.sample) if name}
        for name in self.predictors:
            message = f'"{name}" is the outcome, the person or the sample, so it cannot be a predictor.'
            self.require(name.strip().casefold() not in roles, message, "predictors")
        read = {name.casefold() for name in (*self.outcomes, *self.by, self.person or "", "row", "sample", "position")}
        self.require(self.name.casefold() not in read, f'A column is named "{self.name}". Give another name.', "name")
        for name in self.categorical:
            self.require(name in self.predictors, f'"{name}" is not one of the predictors.', "categorical")
        return self

    def columns_needed(self) -> list[str] | None:
        asked: list[str] = []
        if self.instrument is not None:
            from fairweigh.instruments import load_instrument

            for question in load_instrument(self.instrument).questions:
                asked += self.columns.get(question.name, [question.name])
        named = (
            *asked,
            *self.outcomes,
            *self.predictors,
            *self.by,
            self.person,
            self.score,
            self.category,
            self.sample,
        )
        return list(dict.fromkeys(filter(None, named)))

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The columns in which an event counts."""
        return (self.outcome,) if self.outcome else self.any_of

    @property
    def outcome_name(self) -> str:
        """What the report calls the outcome."""
        return " or ".join(map(self.label, self.outcomes))
