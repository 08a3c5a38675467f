"""One page on one client, before or after sentencing, from a saved model."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from fairweigh import __version__
from fairweigh.files import FilePath
from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.report.blocks import Block, Document, Finding, Table, Text
from fairweigh.studies.fields import Field
from fairweigh.studies.sentences.answers import Client, Value, fields_for, read_client
from fairweigh.studies.sentences.federal_codes import LIFE
from fairweigh.studies.sentences.like_cases import Forecast
from fairweigh.studies.sentences.model import About, SentenceModel

MOST_FACTORS = 5


@dataclass(frozen=True)
class Assessment:
    """The numbers on the sheet. `low` to `high` holds the middle 80% of like cases."""

    expected: float
    sd: float
    low: float
    median: float
    high: float
    threshold: float
    stratum: int
    risk: float
    risk_group: str
    sentence: float | None = None
    flagged: bool | None = None
    share_shorter: float | None = None
    share_longer: float | None = None


def case_fields(path: FilePath) -> tuple[Field, ...]:
    """What a saved model can be told about a client."""
    return fields_for(SentenceModel.load(path))


def case_sheet(path: FilePath, answers: Mapping[str, object]) -> Document:
    """The sheet. Its numbers are in the tables `case`, `factors` and `comparable`."""
    model = SentenceModel.load(path)
    client, about = read_client(model, answers), model.about
    shifts = _shifts(model, client)
    found = _assess(model, client, sum(shifts.values()))
    factors = pl.DataFrame({"term": shifts.keys(), "odds_ratio": np.exp(list(shifts.values()))})
    comparable = _comparable(model, client, found.stratum)
    given = "; ".join(f"{_label(about, name)}: {_worded(about, name, value)}" for name, value in client.values.items())
    blocks: tuple[Block, ...] = (
        *_placement(about, found),
        _range(about, found),
        _risk(model, found),
        _comparable_table(about, comparable),
        *_factor_table(about, client, shifts),
        *_notes(model, client),
        Text(f"Facts given. {given}."),
        Text(
            "A flag marks a sentence as unusual among like cases, not as unlawful. A relevant fact that the data omit, "
            "such as cooperation, may explain it, and can look like disparity. The risk describes how people with "
            "these characteristics have been sentenced, and does not show why."
        ),
    )
    subtitle = f"Measured against {words.counted(about.cases, 'sentence')}"
    subtitle += "" if about.source == "The data" else f" in {about.source}"
    tables = {"case": pl.DataFrame([asdict(found)]), "factors": factors, "comparable": comparable}
    provenance = {"study": "case", "version": __version__, "answers": client.values}
    return Document(
        "This sentence among like cases" if found.sentence is not None else "What like cases have received",
        subtitle,
        blocks,
        tables,
        provenance,
    )


def _assess(model: SentenceModel, client: Client, shift: float) -> Assessment:
    about, rules, like, instrument = model.about, model.posterior.rules, model.yardstick.like, model.instrument
    schema = {one.name: pl.String if one.levels else pl.Float64 for one in rules.predictors}
    codes = rules.codes(pl.DataFrame([{name: client.values[name] for name in schema}], schema=schema))
    expected, sd, _ = model.posterior.moments(codes).T
    if about.rule != "normal":
        expected = expected.clip(like.sentences.min(), like.sentences.max())
    forecast, cap = Forecast(model.strata.of(codes), expected, sd), about.cap or np.inf
    least = np.maximum(model.yardstick.usual.of(codes), float(client.values.get(about.statutory_minimum or "") or 0))
    threshold = float(model.yardstick.threshold(forecast, least, about.alpha)[0])
    low, median, high = (min(float(like.quantile(forecast, share)[0]), cap) for share in (0.1, 0.5, 0.9))
    risk = float(expit(instrument.intercept + np.dot(instrument.coefficients, instrument.means) + shift))
    placed: tuple = ()
    if client.sentence is not None:
        months = np.array([min(client.sentence, cap)])
        at_least, longer = (float(like.share_above(forecast, months, or_equal=equal)[0]) for equal in (True, False))
        placed = (
            client.sentence,
            bool(months[0] > threshold),
            (1 - at_least) * (months[0] > 0),
            longer * (months[0] < cap),
        )
    group = instrument.groups[instrument.group(np.array([risk]))[0]]
    stratum = int(forecast.stratum[0]) + 1
    return Assessment(float(expected[0]), float(sd[0]), low, median, high, threshold, stratum, risk, group, *placed)


def _shifts(model: SentenceModel, client: Client) -> dict[str, float]:
    """What each term adds to the log odds, against the average training case. A term not fully given adds nothing."""
    instrument, terms = model.instrument, model.instrument.terms
    row: dict[str, Value] = {**{name: levels[0] for name, levels in terms.design.levels.items()}, **terms.medians}
    for name in row.keys() & client.values.keys():
        value = client.values[name]
        row[name] = float(np.clip(value, *model.about.ranges[name])) if isinstance(value, float) else value
    x = terms.matrix(pl.DataFrame([row])).toarray()[0]
    shifts: dict[str, float] = {}
    for parts, shift in zip(terms.parts, (x - instrument.means) * instrument.coefficients, strict=True):
        if all(client.values.get(name) is not None for name, _ in parts):
            term = ":".join(name for name, _ in parts)
            shifts[term] = shifts.get(term, 0.0) + float(shift)
    return shifts


def _comparable(model: SentenceModel, client: Client, stratum: int) -> pl.DataFrame:
    about, months = model.about, model.yardstick.like.sentences_in(stratum - 1)
    values = tuple(client.values[name] for name in about.comparable)
    same = next((one.model_dump(exclude={"values"}) for one in about.comparables if one.values == values), {})
    wider = {"n": len(months), "mean": months.mean(), "median": np.median(months), "imprisoned": np.mean(months > 0)}
    return pl.DataFrame([{"cases": "same", **dict.fromkeys(wider), **same}, {"cases": "stratum", **wider}])


def _label(about: About, name: str) -> str:
    return about.labels.get(name, name)


def _worded(about: About, name: str, value: Value) -> str:
    if name in about.yes_no and value is not None:
        return "yes" if value else "no"
    if isinstance(value, float):
        return "life" if about.federal and value == LIFE else words.plain(value)
    return "unknown" if value is None else value


def _months(value: float) -> str:
    """To two decimals where they are the sentence's own, as in a year and a day."""
    return words.plain(round(value, 2 if abs(value - round(value, 2)) < 1e-9 else 1))


def _placement(about: About, found: Assessment) -> Iterator[Finding]:
    if found.sentence is None or found.share_shorter is None or found.share_longer is None:
        return
    counted = min(found.sentence, about.cap or np.inf)
    subject = f"{_months(counted)} months" + (
        " (the cap, at which life and longer terms count)" if counted == about.cap else ""
    )
    verdict = "No."
    if found.flagged:
        verdict = f"Yes, by {_months(counted - found.threshold)} months."
    shorter = f", and shorter than about {words.percent(found.share_longer)}" if found.share_longer else ""
    yield Finding(
        "Is this sentence especially lengthy?",
        f"{verdict} A sentence of {subject} is longer than about {words.percent(found.share_shorter)} of like cases' "
        f"sentences{shorter}.",
    )


def _range(about: About, found: Assessment) -> Finding:
    meaning = (
        f"longer than {words.level_name(1 - about.alpha)} of like cases"
        if about.rule != "normal"
        else "by the normal rule"
    )
    flag = f"More than {_months(found.threshold)} months is especially lengthy: {meaning}."
    if found.threshold >= (about.cap or np.inf):
        flag = "So many like cases get life or its equal that no sentence counts as especially lengthy."
    return Finding(
        "What do like cases receive?",
        f"About {words.count(max(found.expected, 0))} months on average. At least eight in ten receive from "
        f"{_months(found.low)} to {_months(found.high)} months, and the median is {_months(found.median)}. {flag}",
    )


def _risk(model: SentenceModel, found: Assessment) -> Finding:
    about, groups = model.about, model.instrument.groups
    question = "What is the risk of an especially lengthy sentence?"
    overall = words.percent(about.flagged)
    if len(groups) == 1:
        return Finding(
            question, f"{overall}, as for everyone. No legally irrelevant factor predicted it in these data."
        )
    place = groups.index(found.risk_group)
    text = (
        f"{words.percent(found.risk)}, from legally irrelevant factors alone, against {overall} for all cases. "
        f'That is risk group {place + 1} of {len(groups)} ("{found.risk_group}").'
    )
    if (seen := about.groups[place]).estimate is not None:
        limits = words.span(seen.model_dump(), words.percent)
        text += f" Of the test cases in that group, {words.percent(seen.estimate)} got one (interval {limits})."
    if about.auc.estimate is not None and about.baseline is not None:
        text += f" The model's test AUC is {words.number(about.auc.estimate)},"
        text += f" where chance would give {words.number(about.baseline)}."
    return Finding(
        question, text + " It does no better than chance, so do not rely on this risk." * (not about.beats_baseline)
    )


def _comparable_table(about: About, comparable: pl.DataFrame) -> Table:
    same = "Same " + words.listed(
        _label(about, name).lower() if about.federal else _label(about, name) for name in about.comparable
    )
    rows = []
    for title, row in zip(
        (same, "The pool of like cases behind the threshold"), comparable.iter_rows(named=True), strict=True
    ):
        if row["n"] is None:
            rows.append((title, f"fewer than {about.min_cell}" if about.min_cell > 1 else "0", *[words.UNDEFINED] * 3))
        else:
            months = (words.number(row[name], 1) for name in ("mean", "median"))
            rows.append((title, words.count(row["n"]), *months, words.percent(row["imprisoned"])))
    header = ("Cases", "Count", "Mean months", "Median months", "Sent to prison")
    caption = "Probation is 0 months. Unlike the figures above, these are not adjusted to the client's other factors."
    return Table("Comparable cases", header, tuple(rows), (False, *[True] * 4), caption)


def _factor_table(about: About, client: Client, shifts: dict[str, float]) -> Iterator[Table]:
    rows = []
    for term, shift in sorted(shifts.items(), key=lambda item: -abs(item[1]))[:MOST_FACTORS]:
        if abs(shift) >= 0.01:
            facts = (f"{_label(about, name)}: {_worded(about, name, client.values[name])}" for name in term.split(":"))
            effect = f"{'raises' if shift > 0 else 'lowers'} them by {words.percent(abs(np.expm1(shift)))}"
            rows.append((" with ".join(facts), effect))
    if rows:
        yield Table(
            "The factors behind the risk", ("Factor", "Odds, against the average case"), tuple(rows), (False, False)
        )


def _notes(model: SentenceModel, client: Client) -> Iterator[Note]:
    about, terms = model.about, model.instrument.terms
    if absent := [_label(about, name) for name in terms.design.columns if client.values.get(name) is None]:
        yield Note("not_given", f"Not given, and so taken as average for the risk: {words.listed(absent)}.")
    for name, value in client.values.items():
        if (
            isinstance(value, float)
            and name in about.ranges
            and value != (nearest := np.clip(value, *about.ranges[name]))
        ):
            text = (
                f"{_label(about, name)} is outside the data, and is treated as {_worded(about, name, float(nearest))}."
            )
            yield Note("out_of_range", text)
        if value in terms.rare(name):
            text = f'{_label(about, name)}: too few cases are "{value}" for it to have a weight of its own.'
            yield Note("rare_category", text)
