"""One sheet for one person, from a saved `individual` model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fairweigh.data.spellings import NO, YES
from fairweigh.errors import InputError, nearest
from fairweigh.files import FilePath
from fairweigh.models.probit.fitting import MOST_ROWS_A_PERSON
from fairweigh.models.probit.prediction import Histories, predict
from fairweigh.models.probit.risks import Risks
from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.report.blocks import Block, Bullets, Chart, Document, Finding, Heading, Table
from fairweigh.studies.fields import Field
from fairweigh.studies.individual.saved import SavedModel
from fairweigh.studies.individual.view import risk

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEN, HAD = "earlier_cases", "earlier_events"
UNUSUAL = 3  # Standard deviations from the training mean.


def case_fields(path: FilePath) -> tuple[Field, ...]:
    """The model's predictors, then the person's history."""
    return _fields(SavedModel.load(path))


def case_sheet(path: FilePath, answers: Mapping[str, object]) -> Document:
    """What the model says about a person with this record and this many earlier cases and events."""
    model = SavedModel.load(path)
    fields = _fields(model)
    values = _read(fields, answers)
    seen, had = (int(values[field.name]) for field in fields[-2:])
    if not 0 <= had <= seen <= MOST_ROWS_A_PERSON:
        raise InputError(f"{HAD} must be from 0 to {SEEN}, which is at most {MOST_ROWS_A_PERSON:,}.", option=HAD)
    row = model.fitted.scaling(pl.DataFrame([values]))
    history = Histories(row.repeat(seen, axis=0), np.arange(seen) < had, np.zeros(1, np.int64), np.array([seen]))
    risks, about = predict(model.fitted.draws, row, history), model.about
    limits = risks.interval(about.level).row()
    numbers = pl.DataFrame([limits | {"threshold": about.threshold, "chance_above": risks.above(about.threshold)[0]}])
    blocks = (
        *_findings(model, risks, seen, had),
        *_cautions(model, row[0]),
        _chart(model, risks),
        Table(
            "The record used",
            ("Fact", "Answer"),
            tuple((one.help, _said(one, values[one.name])) for one in fields),
            (False, False),
        ),
        Heading("What this sheet cannot show", 2),
        Bullets(tuple(_limits(seen))),
    )
    subtitle = f'The risk of "{about.outcome}", from a model fitted to cases before {about.holdout_from}.'
    return Document("How sure can we be about this person?", subtitle, blocks, {"risk": numbers})


def _fields(model: SavedModel) -> tuple[Field, ...]:
    design, about = model.fitted.scaling.design, model.about

    def asked(column: str) -> Field:
        choices = ("yes", "no") if column in about.yes_no else tuple(sorted(design.levels.get(column, ())))
        return Field(
            column, about.labels.get(column, column), "choice" if choices else "number", choices, required=True
        )

    def free(name: str) -> str:
        return free(f"{name}_") if name in design.columns else name

    return (
        *map(asked, design.columns),
        Field(free(SEEN), "Earlier cases whose outcome is known", "integer", default=0),
        Field(free(HAD), f'Earlier cases with the outcome "{about.outcome}"', "integer", default=0),
    )


def _read(fields: Sequence[Field], answers: Mapping[str, object]) -> dict[str, float | str]:
    names = [field.name for field in fields]
    if unknown := [name for name in answers if name not in names]:
        raise InputError(
            f'The model does not use "{unknown[0]}". {nearest(str(unknown[0]), names)}', option=str(unknown[0])
        )
    texts = {name: "" if answers.get(name) is None else str(answers[name]).strip() for name in names}
    if blank := [field.name for field in fields if field.required and not texts[field.name]]:
        raise InputError(f"The model needs an answer for {words.listed(blank)}.", option=blank[0])
    seen, had = fields[-2:]
    if texts[seen.name] not in ("", "0") and not texts[had.name]:
        raise InputError(f"Say how many of the earlier cases had the outcome, with {had.name}.", option=had.name)
    return {field.name: _value(field, texts[field.name] or "0") for field in fields}


def _value(field: Field, text: str) -> float | str:
    folded = text.casefold()
    if field.choices == ("yes", "no") and folded.removesuffix(".0") in (*YES, *NO):
        return float(folded.removesuffix(".0") in YES)
    if field.choices:
        for choice in field.choices:
            if choice.casefold() in (folded, folded.removesuffix(".0")):
                return choice
        raise InputError(
            f'{field.name}: the model never saw "{text}". {nearest(text, field.choices)}', option=field.name
        )
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (field.kind == "integer" and not number.is_integer()):
        wanted = "a whole number" if field.kind == "integer" else "a number"
        raise InputError(f'{field.name} must be {wanted}, not "{text}".', option=field.name)
    return number


def _said(field: Field, value: float | str) -> str:
    if isinstance(value, str):
        return value
    return ("yes" if value else "no") if field.choices else words.plain(value)


def _of_100(share: float) -> str:
    return "fewer than 1" if share < 0.005 else "more than 99" if share > 0.995 else f"about {100 * share:.0f}"


def _findings(model: SavedModel, risks: Risks, seen: int, had: int) -> Iterator[Block]:
    about, mean = model.about, float(risks.mean[0])
    history = (
        f"This counts the {words.counted(seen, 'earlier case')} entered, of which {had or 'none'} had that outcome."
        if seen
        else "No earlier cases were entered, so this rests on the record alone."
    )
    yield Finding(
        "What happens to people with this record?",
        f'Of 100 people with this record, {_of_100(mean)} would have the outcome "{about.outcome}" and '
        f"{_of_100(1 - mean)} would not. {history}",
    )
    limits, threshold = risks.interval(about.level).row(), words.level_name(about.threshold)
    yield Finding(
        "What is this person's own risk?",
        "People with the same record differ, so this person's own chance of the outcome may be lower or higher than "
        f"that average. If the model is right, we can be {words.level_name(about.level)} sure only that it is "
        f"between {risk(limits['low'])} and {risk(limits['high'])}. The middle half of such people have a risk "
        f"between {risk(risks.quantile(0.25)[0])} and {risk(risks.quantile(0.75)[0])}.",
    )
    side = "It could be above or below"
    if limits["low"] > about.threshold:
        side = "Very likely, but not certainly" if about.level >= 0.8 else "Probably"
    elif limits["high"] < about.threshold:
        side = "Very unlikely" if about.level >= 0.8 else "Probably not"
    above = float(risks.above(about.threshold)[0])
    yield Finding(
        f"Is this person's own risk above {threshold}?",
        f"{side}. Of 100 such people, {_of_100(above)} would have an own risk above {threshold}, and "
        f"{_of_100(1 - above)} below it. That is not the number who would have the outcome. The {threshold} line is "
        "a setting of the study, not a legal standard.",
    )


def _cautions(model: SavedModel, row: np.ndarray) -> Iterator[Note]:
    yield from (Note(code, text) for code, text in model.about.cautions)
    design = model.fitted.scaling.design
    measured = set(design.columns) - set(design.levels) - set(model.about.yes_no)
    for term, score in zip(design.sources, row[1:], strict=True):
        if term in measured and abs(score) > UNUSUAL:
            text = f'The value of "{model.about.labels.get(term, term)}" is far from most that the model learned from.'
            yield Note("unusual_value", f"{text} Check it, and treat the result with more doubt than its range shows.")


def _limits(seen: int) -> Iterator[str]:
    yield "It does not say what this person will do, why, or what any condition of release would change."
    yield "It knows only the facts listed, and assumes that this person is like those whose cases it learned from."
    yield "It learned only from cases with a recorded outcome. People who were detained may differ."
    if seen:
        yield "It treats the earlier cases as having had the same record as this one, and the person as unchanged."


def _chart(model: SavedModel, risks: Risks) -> Chart:
    threshold = model.about.threshold

    def draw() -> "Figure":
        from fairweigh.report import theme

        people = np.array([risks.quantile((place + 0.5) / 100)[0] for place in range(100)])
        top = min(1, 1.1 * max(people[-1], threshold))
        step = threshold / max(round(40 * threshold / top), 1)  # The threshold falls between two columns.
        column = (people // step).astype(int)
        places, heights = (column + 0.5) * step, np.arange(100) - np.searchsorted(column, column) + 1
        figure, (axes,) = theme.canvas(height=2.2)
        for style, side, shown in ((0, "below", people < threshold), (1, "above", people >= threshold)):
            label = f"Own risk {side} {words.level_name(threshold)}"
            axes.plot(places[shown], heights[shown], linestyle="", markersize=5.5, label=label, **theme.series(style))
        axes.axvline(threshold, color=theme.GRAY, linestyle="--", linewidth=1)
        axes.set(xlim=(0, top), ylim=(0, max(heights.max() + 1, 10)), xlabel="Own risk", yticks=[])
        axes.spines["left"].set_visible(False)
        theme.as_percent(axes.xaxis)
        theme.legend(figure, columns=2)
        return figure

    caption = "Each mark is one of 100 people with this record. The record does not say which of them this person is."
    return Chart("people", "100 people with this record", caption, draw, caption)
