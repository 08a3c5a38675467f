"""What an instrument file may say. `plan` checks that it hangs together; docs/formats/instrument.md is the guide."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from fairweigh.errors import InputError, refused

FORMAT = 1
LARGEST = 1e12


def _as_text(value: Any) -> Any:
    """People write `name = 1` and `is = true`, and mean the words."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Name = Annotated[str, StringConstraints(min_length=1, max_length=300), BeforeValidator(_as_text)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST, le=LARGEST)]
Points = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-1e6, le=1e6)]


class Part(BaseModel):
    """Any table of an instrument file."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True, serialize_by_alias=True)


P = TypeVar("P", bound=Part)


def parse_file(
    kind: type[P], content: Mapping[str, Any], where: str, *, newest: int, keys: Sequence[str], option: str
) -> P:
    """What a file of a format up to `newest` holds. A misspelled key is refused with the nearest of `keys`."""
    if isinstance(version := content.get("format"), int) and version > newest:
        raise InputError(f"{where} was written for a later fairweigh (format {version}). Upgrade to open it.")
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise InputError(str(refused(error, where, keys)), option=option) from None


class Match(Part):
    """A set of answers: those listed in `is`, or the numbers between limits. `from` and `to` include their limit."""

    is_: Names = Field((), alias="is")
    from_: Number | None = Field(None, alias="from")
    above: Number | None = None
    to: Number | None = None
    below: Number | None = None

    @property
    def has_limits(self) -> bool:
        return any(limit is not None for limit in (self.from_, self.above, self.to, self.below))

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.is_ and self.has_limits:
            raise ValueError('give either "is" or limits, not both')
        if None not in (self.from_, self.above) or None not in (self.to, self.below):
            raise ValueError('give one lower limit ("from" or "above") and one upper limit ("to" or "below")')
        return self


Condition = dict[str, Annotated[Match, BeforeValidator(lambda x: x if isinstance(x, Mapping | Match) else {"is": x})]]


class Conditional(Part):
    """Applies where everything in `when` holds, and at least one thing in `when_any`."""

    when: Condition = {}
    when_any: Condition = {}


class Question(Part):
    """One fact about a person. `also` holds other spellings of an answer; `if_blank` is the instrument's own rule."""

    name: Name
    label: str = ""
    kind: Literal["yes/no", "choice", "whole", "number"] = "yes/no"
    choices: Names = Field((), max_length=2000)
    also: dict[str, Names] = {}
    min: Number | None = None
    max: Number | None = None
    if_blank: Name | None = None
    help: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def numeric(self) -> bool:
        return self.kind in ("whole", "number")

    @property
    def options(self) -> tuple[str, ...]:
        """The answers to offer, for a question that is not a number."""
        return ("no", "yes") if self.kind == "yes/no" else self.choices

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        if (self.kind == "choice") != bool(self.choices):
            raise ValueError('kind = "choice" and a list of "choices" go together')
        if len(set(self.choices)) < len(self.choices):
            raise ValueError("a choice is listed twice")
        if not self.numeric and (self.min is not None or self.max is not None):
            raise ValueError('"min" and "max" need kind = "whole" or "number"')
        if unknown := [answer for answer in self.also if answer not in self.options]:
            raise ValueError(f'"also" names "{unknown[0]}", which is not one of the answers')
        return self


class Band(Conditional, Match):
    """The points for some answers to an item's question."""

    points: Points


class Item(Conditional):
    """One line of a scoring sheet.

    Either `points` go to a yes on `question` (or wherever `when` holds), or each of `bands` has its own.
    `otherwise` gives the points of the answers that no band covers.
    """

    name: str = ""
    label: str = ""
    question: Name | None = None
    points: Points | None = None
    bands: tuple[Band, ...] = Field((), max_length=1000)
    otherwise: Points | None = None

    @property
    def key(self) -> str:
        return self.name or self.question or ""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        conditional = bool(self.when or self.when_any)
        if not self.key:
            raise ValueError('an item needs a "question", or else a "name"')
        if (self.points is None) == (not self.bands):
            raise ValueError('an item needs either "points" or "bands"')
        if self.bands and conditional:
            raise ValueError('an item with "bands" takes "when" inside each band')
        if not (self.bands or self.question or conditional):
            raise ValueError('"points" need a "question", "when" or "when_any"')
        return self


class Step(Conditional, Match):
    """The scaled score for some raw totals."""

    score: Points


class Category(Conditional, Match):
    """The name for some scores: scaled ones, where the scale has them."""

    name: Name


class Scale(Part):
    """A sum of points, and what is made of it."""

    name: Name
    label: str = ""
    outcome: str = ""
    higher: Literal["riskier", "safer"] = "riskier"
    start: Points = 0
    scaled: tuple[Step, ...] = Field((), max_length=1000)
    categories: tuple[Category, ...] = Field((), max_length=1000)
    items: tuple[Item, ...] = Field((), max_length=200)

    @property
    def title(self) -> str:
        return self.label or self.name


class Rule(Conditional):
    """A combination of answers that cannot be true, or that calls for a caution."""

    text: Name

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if not (self.when or self.when_any):
            raise ValueError('a rule needs "when" or "when_any"')
        return self


class Overall(Part):
    """A level that is the riskiest of several scales' levels."""

    name: Name = "overall"
    label: str = ""
    highest_of: Names = Field(min_length=2)


class Matrix(Part):
    """A recommendation for each pair of levels of two scales. An empty cell recommends nothing."""

    name: Name = "recommendation"
    label: str = ""
    rows: Name
    columns: Name
    header: Names
    cells: dict[str, tuple[Annotated[str, BeforeValidator(_as_text)], ...]]


class Instrument(Part):
    """A risk assessment instrument. Make one with `load_instrument` or `parse_instrument`, which check it."""

    format: int = Field(strict=True, ge=1)
    name: Name
    title: str = ""
    source: str = ""
    checked: str = ""
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = Field((), max_length=200)
    scales: tuple[Scale, ...] = Field(min_length=1, max_length=20)
    overall: Overall | None = None
    matrix: Matrix | None = None
    impossible: tuple[Rule, ...] = Field((), max_length=100)
    cautions: tuple[Rule, ...] = Field((), max_length=100)

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def joint(self) -> dict[str, str]:
        """The name and title of each result that joins several scales."""
        parts: list[Overall | Matrix | None] = [self.overall, self.matrix]
        return {part.name: part.label or part.name for part in parts if part}


KEYS = sorted(
    {
        field.alias or name
        for part in (Question, Band, Item, Step, Category, Scale, Rule, Overall, Matrix, Instrument)
        for name, field in part.model_fields.items()
    }
)
