"""One client's facts, as typed, turned into the values that a saved model knows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from fairweigh.data.source import MISSING
from fairweigh.data.spellings import NO, YES
from fairweigh.data.table import folded
from fairweigh.errors import InputError, nearest
from fairweigh.studies.fields import Field
from fairweigh.studies.sentences import federal_codes as codes
from fairweigh.studies.sentences.federal import named
from fairweigh.studies.sentences.model import SentenceModel

Value = str | float | None
YES_NO = ("yes", "no")
UNKNOWN = ("", MISSING, "unknown")


@dataclass(frozen=True)
class Client:
    """Every relevant factor, the irrelevant ones that were given, and the sentence if there is one."""

    values: dict[str, Value]
    sentence: float | None


def fields_for(model: SentenceModel) -> tuple[Field, ...]:
    """The relevant factors, which are required, then the irrelevant ones, then the sentence."""
    about, design = model.about, model.instrument.terms.design

    def field(name: str, levels: tuple[str, ...] | None, *, required: bool = False) -> Field:
        levels = YES_NO if name in about.yes_no else levels
        kind = "choice" if levels else "text" if _takes_life(model, name) else "number"
        meaning = about.labels.get(name, name) + (" (months, or life)" if kind == "text" else "")
        return Field(name, meaning, kind, levels or (), required=required)  # type: ignore[arg-type]

    found = [field(one.name, one.levels, required=True) for one in model.posterior.rules.predictors]
    found += [field(name, tuple(sorted(design.levels.get(name, ())))) for name in design.columns]
    names = [one.name for one in found]
    if about.statutory_minimum and about.statutory_minimum not in names:
        found.append(field(about.statutory_minimum, None, required=True))
    taken = "sentence" in map(folded, names)
    meaning = "The sentence, if there is one: months of prison, probation or life"
    return (*found, Field(about.sentence if taken else "sentence", meaning))


def read_client(model: SentenceModel, answers: Mapping[str, object]) -> Client:
    """Refuse an unknown name, a value that does not fit, or a relevant factor that is left out."""
    *factors, sentence = fields = fields_for(model)
    known = {folded(model.about.sentence): sentence} | {folded(one.name): one for one in fields}
    given: dict[str, str] = {}
    for name, value in answers.items():
        if folded(name) not in known:
            choices = [one.name for one in fields]
            raise InputError(f'The model has no factor "{name}". {nearest(name, choices)}', option=name)
        if known[folded(name)].name in given:
            raise InputError(f'"{name}" is given twice. Give it once.', option=name)
        blank = value is None or (isinstance(value, float) and math.isnan(value))
        given[known[folded(name)].name] = MISSING if blank else str(value).strip()
    if absent := [one.name for one in factors if one.required and not given.get(one.name)]:
        raise InputError(f"The relevant factors are all needed. Give {', '.join(absent)}.", option=absent[0])
    values = {
        one.name: _category(model, one, given[one.name])
        if one.choices and one.name not in model.about.yes_no
        else _number(model, one.name, given[one.name])
        for one in factors
        if one.required or given.get(one.name, "") not in ("", MISSING)
    }
    limits = [values.get(name) for name in model.about.guideline]
    if limits and isinstance(limits[0], float) and isinstance(limits[1], float) and limits[0] > limits[1]:
        raise InputError(
            "The guideline minimum is above the maximum. Check the range.", option=model.about.guideline[0]
        )
    coded = model.about.federal and folded(model.about.sentence) in set(map(folded, answers)) - {"sentence"}
    return Client(values, _sentence(model, sentence.name, given.get(sentence.name, "").lower(), coded))


def _takes_life(model: SentenceModel, name: str) -> bool:
    return model.about.federal and name.upper() in codes.MONTHS


def _category(model: SentenceModel, field: Field, text: str) -> str:
    """A label in any letter case, or the code that stands for it."""
    code = text.removesuffix(".0")
    meanings = [text, code, model.about.value_labels.get(field.name, {}).get(code, text)]
    if model.about.federal:
        meanings.append(named(text, codes.CODES.get(field.name.upper(), {})))
    levels = {folded(level): level for level in field.choices}
    for meaning in (*meanings, *[MISSING] * (text.lower() in UNKNOWN)):
        if folded(meaning) in levels:
            return levels[folded(meaning)]
    raise InputError(f'{field.name}: the model never saw "{text}". {nearest(text, field.choices)}', option=field.name)


def _number(model: SentenceModel, name: str, text: str) -> float | None:
    words: dict[str, float | None] = {
        **dict.fromkeys(UNKNOWN),
        **({"life": float(codes.LIFE)} if _takes_life(model, name) else {}),
    }
    if name in model.about.yes_no:
        words |= dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
        if text.lower().removesuffix(".0") not in words:
            raise InputError(f'{name}: "{text}" is neither yes nor no.', option=name)
    return _parsed(name, text, words)


def _sentence(model: SentenceModel, name: str, text: str, coded: bool) -> float | None:
    cap = model.about.cap
    if text == "life" and not cap:
        raise InputError("This model has no cap to count a life sentence as. Give the months.", option=name)
    months = _parsed(name, text, {**dict.fromkeys(UNKNOWN), "probation": 0.0, "life": cap})
    if months is not None and months < 0:
        raise InputError(f"{name}: a sentence cannot be negative.", option=name)
    return cap if coded and months == codes.LIFE_AS_MONTHS else months


def _parsed(name: str, text: str, words: Mapping[str, float | None]) -> float | None:
    if text.lower() in words:
        return words[text.lower()]
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f'{name}: "{text}" is not a number. Give one, such as 24.', option=name)
